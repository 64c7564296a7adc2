"""The kinds `cartpole_planner` and `cartpole_episode`.

Their planner rebuilt its objective from constants in the code. Those constants are frozen here.
"""

import math
from dataclasses import replace

import numpy as np

from mrf_policy_ros.storage.archive import Archive
from mrf_policy_ros.storage.migrations.entries import UNRECORDED, renamed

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
_BALANCED_FROM = 3.0  # s


def planner(old: Archive) -> Archive:
    meta, step = old.meta, old.arrays["step"].item()
    shaping = _SWING_UP | {
        "frequency": old.array("tempo").item(),
        "label_weight": _LABEL_WEIGHT * meta["settings"]["action_field"],
    }
    weights = {"swing_up": 1.0, "effort": _EFFORT_WEIGHT * old.array("discount").item()}
    rates = {name: f"rate_{axis}" for axis, name in enumerate(("x", "v", "theta", "omega"))}
    arrays = renamed(old.arrays, rates | {"wariness": "uncertainty_weight"})
    forces = meta["task"]["max_force"] * old.array("labels", None, dtype=np.float32)
    arrays |= {"dt": np.array(step), "labels": forces[:, None]}
    if meta["dynamics"] == "learned":
        unbounded = np.nan_to_num(np.outer([-np.inf, np.inf], np.ones(4)))
        arrays |= {"substep": np.array(step / _HEUN_SUBSTEPS), "bounds": unbounded}
    meta = {**meta, "shaping": shaping, "weights": weights}
    return replace(old, kind="cartpole_lookahead", meta=meta, arrays=arrays)


def episode(old: Archive) -> Archive:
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
    meta = {**UNRECORDED, **old.meta, "task": task, "terminated": old.meta["crashed"]}
    arrays = {**old.arrays, "actions": old.array("forces", None)[:, None]}
    return Archive("episode", meta, arrays, old.name)
