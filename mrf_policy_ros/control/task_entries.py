"""Words the change from one task to another as lines of a task file."""

import math
from typing import Any

import yaml

from mrf_policy_ros.control.rig.fault import rounded
from mrf_policy_ros.control.task import Task


def changed_entries(task: Task, mended: Task) -> str:
    old, new = _entries(task), _entries(mended)
    changed = {key: new[key] for key in new if repr(new[key]) != repr(old[key])}
    if not changed:
        return ""
    text = yaml.safe_dump(changed, default_flow_style=True, sort_keys=False, width=math.inf)
    return f"`{text.strip()[1:-1]}` in the task file"


def _entries(task: Task) -> dict[str, Any]:
    """The keys of a task file that a fault may change. Each is whole, so that it can be pasted."""
    wiring, plain = task.wiring, {"sign": 1, "offset": 0, "scale": 1}
    joints: dict[str, Any] = {
        name: {key: value for key in plain if (value := _at(wiring, key, joint)) != plain[key]}
        for joint, name in enumerate(task.joints)
    }
    for name, source in zip(task.joints, wiring.sources, strict=True):
        if task.joints[source] != name:
            joints[name]["reads"] = task.joints[source]
    signs = zip(task.actuators, wiring.actuator_sign, strict=True)
    joints["actuators"] = {name: {"sign": -1} for name, sign in signs if sign < 0}
    mapped = {name: entry for name, entry in joints.items() if entry}
    ends = [
        [rounded(end) if math.isfinite(end) else None for end in row]
        for row in task.limits.tolist()
    ]
    return {
        "actuators": {name: _typed(actuator.entry) for name, actuator in task.actuators.items()},
        "limits": {
            name: row for name, row in zip(task.joints, ends, strict=True) if row != [None] * 2
        },
        "wiring": mapped if wiring.use_velocities else mapped | {"use_velocities": False},
    }


def _typed(entry: Any) -> Any:
    return (
        {key: rounded(each) for key, each in entry.items()}
        if isinstance(entry, dict)
        else rounded(entry)
    )


def _at(wiring: Any, key: str, joint: int) -> float:
    return rounded(getattr(wiring, key)[joint].item())
