"""Reads the policies and episodes that the first release saved for the cart-pole and Gymnasium.

Its planners rebuilt their objectives from constants in the code. Those constants are frozen here.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mrf_policy_ros.storage.archive import Archive, damage_named

_SWING_UP = {
    "alive": 0.2,
    "height": 0.1,
    "above_horizon": 0.3,
    "at_rest": 0.7,
    "tilt_sharpness": 20.0,
    "speed_sharpness": 0.1,
    "off_centre": 0.3,
    "usable_track": 0.9,
    "free_track": 0.2,
    "spring": 0.8,
    "damper": 0.7,
    "max_lean": 0.05,
}
_EFFORT_WEIGHT = 0.1  # which was discounted like the next step's value
_LABEL_WEIGHT = 10  # times the action field
_HEUN_SUBSTEPS = 3
_PESSIMISTIC = {"reward": 1.0, "reward_error": 1.0, "uncertainty": 0.25, "unvisited": 0.05}
_BALANCED_FROM = 3.0  # s
_UNRECORDED = {
    "environment": "",
    "wiring": "",
    "checked": False,
    "fault": "",
    "run": "",
    "token": "",
}


def _renamed(arrays: Mapping[str, Any], prefixes: Mapping[str, str]) -> dict[str, Any]:
    def rename(name: str) -> str:
        head = name.partition("_")[0]
        return prefixes.get(head, head) + name.removeprefix(head)

    return {rename(name): array for name, array in arrays.items()}


def _cartpole_planner(old: Archive) -> Archive:
    meta, step = old.meta, old.arrays["step"].item()
    shaping = _SWING_UP | {
        "frequency": old.array("tempo").item(),
        "label_weight": _LABEL_WEIGHT * meta["settings"]["action_field"],
    }
    weights = {"swing_up": 1.0, "effort": _EFFORT_WEIGHT * old.array("discount").item()}
    rates = {name: f"rate_{axis}" for axis, name in enumerate(("x", "v", "theta", "omega"))}
    arrays = _renamed(old.arrays, rates | {"wariness": "uncertainty_weight"})
    forces = meta["task"]["max_force"] * old.array("labels", None, dtype=np.float32)
    arrays |= {"dt": np.array(step), "labels": forces[:, None]}
    if meta["dynamics"] == "learned":
        unbounded = np.nan_to_num(np.outer([-np.inf, np.inf], np.ones(4)))
        arrays |= {"substep": np.array(step / _HEUN_SUBSTEPS), "bounds": unbounded}
    meta = {**meta, "shaping": shaping, "weights": weights}
    return replace(old, kind="cartpole_lookahead", meta=meta, arrays=arrays)


def _gym_policy(old: Archive) -> Archive:
    prefixes = {
        "chart": "coordinate",
        "change": "rate",
        "ending": "termination",
        "loyalty": "label_weights",
        "stops": "bounds",
        "stride": "dt",
    }
    arrays = _renamed(old.arrays, prefixes) | {
        "discount": old.array("discount") ** old.array("stride"),
        "labels": old.array("labels", None)[:, None],
        "substep": np.array(0.0),
        "delay": np.array(0.0),
        "uncertainty_weight": np.array(1.0),
    }
    progress = {"episodes": old.meta["episodes"]}
    meta = {**old.meta, "environment": old.meta["task"], "progress": progress}
    return Archive("gym_lookahead", meta | {"weights": _PESSIMISTIC}, arrays, old.name)


def _cartpole_episode(old: Archive) -> Archive:
    rig, end = old.meta["task"], old.meta["task"]["track_half_length"]
    task = {
        "joints": ["slider_to_cart", "cart_to_pole"],
        "actuators": {"slider_to_cart": rig["max_force"]},
        "sliders": [True, False],
        "start": [0, math.pi],
        "goal": [math.nan, 0],
        "limits": [[-end, end], [-math.inf, math.inf]],
        "speed_limits": [rig["max_speed"], math.inf],
        "control_period": rig["control_period"],
        "episode_duration": rig["episode_duration"],
        "hold_from": min(_BALANCED_FROM, rig["episode_duration"]),
        "wiring": {"sign": [1, 1], "offset": [0, 0], "scale": [1, 1], "actuator_sign": [1]},
    }
    meta = {**_UNRECORDED, **old.meta, "task": task, "terminated": old.meta["crashed"]}
    arrays = {**old.arrays, "actions": old.array("forces", None)[:, None]}
    return Archive("episode", meta, arrays, old.name)


def _gym_episode(old: Archive) -> Archive:
    meta = {"number": 0, **_UNRECORDED, **old.meta, "task": None, "environment": old.meta["task"]}
    actions = old.array("actions", None)[:, None]
    duration = old.meta.get("outcome", {}).get("duration", len(actions))
    times, states = np.linspace(0, duration, len(actions) + 1), old.arrays["observations"]
    arrays = {**old.arrays, "times": times, "states": states, "actions": actions}
    return Archive("episode", meta, arrays, old.name)


_UPGRADES: dict[str, Callable[[Archive], Archive]] = {
    "cartpole_planner": _cartpole_planner,
    "cartpole_search": lambda old: replace(old, kind="cartpole_basis"),
    "cartpole_episode": _cartpole_episode,
    "gym_policy": _gym_policy,
    "gym_episode": _gym_episode,
}


def upgraded(archive: Archive) -> Archive:
    """The same content, as the kind that has taken its place. Any other is left as it is."""
    with damage_named(archive):
        return _UPGRADES.get(archive.kind, lambda same: same)(archive)
