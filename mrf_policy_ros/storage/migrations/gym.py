"""The kinds `gym_policy` and `gym_episode`."""

import numpy as np

from mrf_policy_ros.storage.archive import Archive
from mrf_policy_ros.storage.migrations.entries import UNRECORDED, renamed

_PESSIMISTIC = {"reward": 1.0, "reward_error": 1.0, "uncertainty": 0.25, "unvisited": 0.05}


def policy(old: Archive) -> Archive:
    prefixes = {
        "chart": "coordinate",
        "change": "rate",
        "ending": "termination",
        "loyalty": "label_weights",
        "stops": "bounds",
        "stride": "dt",
    }
    arrays = renamed(old.arrays, prefixes) | {
        "discount": old.array("discount") ** old.array("stride"),
        "labels": old.array("labels", None)[:, None],
        "substep": np.array(0.0),
        "delay": np.array(0.0),
        "uncertainty_weight": np.array(1.0),
    }
    progress = {"episodes": old.meta["episodes"]}
    meta = {**old.meta, "environment": old.meta["task"], "progress": progress}
    return Archive("gym_lookahead", meta | {"weights": _PESSIMISTIC}, arrays, old.name)


def episode(old: Archive) -> Archive:
    meta = {"number": 0, **UNRECORDED, **old.meta, "task": None, "environment": old.meta["task"]}
    actions = old.array("actions", None)[:, None]
    duration = old.meta.get("outcome", {}).get("duration", len(actions))
    times, states = np.linspace(0, duration, len(actions) + 1), old.arrays["observations"]
    arrays = {**old.arrays, "times": times, "states": states, "actions": actions}
    return Archive("episode", meta, arrays, old.name)
