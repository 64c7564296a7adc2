"""An objective, as the entries of a saved task."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mrf_policy_ros.control.objectives.motion import Cycle, Path
from mrf_policy_ros.control.objectives.objective import JointDemonstration, Objective, Rest

KINDS: dict[str, Any] = {kind.kind: kind for kind in (Rest, Path, Cycle)}
_MOTION = ("times", "poses", "spreads")


def objective_entries(objective: Objective) -> dict[str, Any]:
    entries: dict[str, Any] = {"goal": objective.goal.tolist(), "kind": objective.kind}
    entries["shown"] = [[d.name, d.times.tolist(), d.positions.tolist()] for d in objective.shown]
    if objective.motion:
        entries["motion"] = {name: getattr(objective, name).tolist() for name in _MOTION}
    return entries


def saved_objective(saved: Mapping[str, Any]) -> Objective:
    goal = np.array(saved["goal"], float)
    shown = tuple(
        JointDemonstration(
            str(name), np.array(times, float), np.reshape(positions, (len(times), len(goal)))
        )
        for name, times, positions in saved.get("shown", ())
    )
    motion = {name: np.array(rows, float) for name, rows in saved.get("motion", {}).items()}
    return KINDS[saved.get("kind", Rest.kind)](goal, shown, **motion)
