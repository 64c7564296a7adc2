"""Refuses a model that does not explain its data, or leaves out the logs that it does not."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.model.explanation import (
    SUSPECT,
    UNEXPLAINED,
    Explanation,
    Fitter,
    diagnose,
)
from mrf_policy_ros.control.model.identification import Identification
from mrf_policy_ros.control.rig.fault import Fault
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.control.task_entries import changed_entries
from mrf_policy_ros.errors import InputError

Logs = Mapping[str, Sequence[Episode]]  # each one's unbroken pieces, by its name


class Misfit(InputError):
    """The model does not explain the data, and must not be run."""

    def __init__(self, task: Task, fault: Fault) -> None:
        super().__init__(fault.message(lambda mended: changed_entries(task, mended)))
        self.fault = fault


def by_name(episodes: Sequence[Episode]) -> Logs:
    """A run's own episodes are numbered, and the pieces of its recording are not."""
    logs: dict[str, list[Episode]] = {}
    for each in episodes:
        logs.setdefault(f"episode {each.number}" if each.number else "the bag", []).append(each)
    return logs


@np.errstate(all="ignore")  # a fit to wrong data may diverge, which its error then tells
def validated(
    task: Task, logs: Logs, fit: Fitter, velocities: bool = False
) -> tuple[Identification | None, list[str]]:
    """The fit to `logs` and to the task's demonstrations, and a line for each that is left out.

    Raises Misfit if no log is explained. The fit is None if too little has moved.
    `velocities` says whether `fit` reads those of the episodes.
    """
    if not task.demonstrated:
        return _validated(task, logs, fit, velocities)
    try:
        return _validated(task, {**task.demonstrated, **logs}, fit, velocities)
    except Misfit:
        fitted, lines = _validated(task, logs, fit, velocities)
        helped = "the demonstrations' commands do not explain their motion, as if a hand had helped"
        return fitted, [f"{helped}, so they teach only the task", *lines]


def _validated(
    task: Task, logs: Logs, fit: Fitter, velocities: bool
) -> tuple[Identification | None, list[str]]:
    parts = {name: Explanation(task, pieces, fit, velocities) for name, pieces in logs.items()}
    parts = {name: part for name, part in parts.items() if part.segments}
    if not parts:
        return None, []
    whole = _joined(parts)
    if whole.fitted is None:
        return None, []
    errors = {name: part.error_of(whole.fitted) for name, part in parts.items() if len(parts) > 1}
    suspects = {name for name, error in errors.items() if error > SUSPECT}
    if max(errors.values(), default=0) < UNEXPLAINED:
        if not (shared := diagnose(whole)):
            return _unless_faint(whole, [])
        suspects = set(errors)
    else:
        shared = None
    faults = {
        name: fault for name in parts if name in suspects and (fault := diagnose(parts[name]))
    }
    kept = {name: part for name, part in parts.items() if name not in faults}
    if shared and not faults:
        raise _refusal(task, [*parts], shared)
    # A log in which little moves is explained by anything, and vouches for nothing.
    if max((part.motion for part in kept.values()), default=0) < 0.2 * whole.motion:
        telling = max([*faults.values()][::-1], key=lambda fault: len(fault.causes))
        alike = [name for name, fault in faults.items() if fault.message() == telling.message()]
        raise _refusal(task, alike, telling)
    whole = _joined(kept) if faults else whole
    if any(part.error_of(whole.fitted) > UNEXPLAINED for part in kept.values()):
        faults |= _dissenters(kept)
        whole = _joined({name: part for name, part in kept.items() if name not in faults})
    if fault := diagnose(whole):  # which a worse log had hidden
        raise _refusal(task, [name for name in parts if name not in faults], fault)
    lines = [f"{name} is left out: {Misfit(task, fault)}" for name, fault in faults.items()]
    return _unless_faint(whole, lines)


def _unless_faint(whole: Explanation, lines: list[str]) -> tuple[Identification | None, list[str]]:
    """Faint motion that no model explains shows no mistake, but is nothing to plan by either."""
    if whole.is_too_faint:
        return None, [*lines, "too little has moved to fit a model, so it goes on exploring"]
    return whole.fitted, lines


def _joined(parts: Mapping[str, Explanation]) -> Explanation:
    first, *others = parts.values()
    episodes = [episode for part in parts.values() for episode in part.episodes]
    return replace(first, episodes=episodes) if others else first


def _dissenters(parts: Mapping[str, Explanation]) -> dict[str, Fault]:
    """Of logs that are each sound but not of one rig, those outside the largest, newest group."""
    groups = [
        [name for name, other in parts.items() if other.error_of(part.fitted) < UNEXPLAINED]
        for part in [*parts.values()][::-1]
    ]
    group = max(groups, key=lambda names: sum(parts[name].motion for name in names))
    seen = f"the model that fits {', '.join(group)} does not fit it, as if the rig had changed"
    return {name: Fault(seen) for name in parts if group and name not in group}


def _refusal(task: Task, names: Sequence[str], fault: Fault) -> Misfit:
    return Misfit(task, replace(fault, seen=f"{', '.join(names)}: {fault.seen}"))
