"""Refuses a model that does not explain its data, and names the mistake that would.

Wrong data shows in two ways. Either no model predicts it, or only one that contradicts the URDF
does: a pendulum whose encoder was zeroed upright fits perfectly, with its mass on the other side.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.model.identification import Identification
from mrf_policy_ros.control.model.misfit import (
    frozen_joints,
    halted_joints,
    relative_errors,
    rest_offsets,
)
from mrf_policy_ros.control.model.mistakes import (
    OVER_THE_LIMIT,
    Mistake,
    everyday_mistakes,
    excess,
    subtle_mistakes,
)
from mrf_policy_ros.control.model.regression import RidgeSolution, regress
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel
from mrf_policy_ros.control.model.segments import Segment, select_segments
from mrf_policy_ros.control.rig.fault import Cause, Fault
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.control.task_entries import changed_entries
from mrf_policy_ros.errors import InputError

Logs = Mapping[str, Sequence[Episode]]  # each one's unbroken pieces, by its name
Fitter = Callable[[Sequence[Episode]], Identification | None]

# Relative errors. Real rigs with backlash reach 0.1, and simulated ones that stick 0.26.
_SUSPECT, _GOOD, _UNEXPLAINED = 0.06, 0.2, 0.35
_ASKEW = 0.25  # rad from where the URDF says that a hinge hangs
_ABRUPT = 0.1  # travels a second, from which friction stops no joint at once
_STUCK = 0.08  # of its travel
_MOST_MISTAKES = 3
_FINALISTS = 14  # of the mistakes, to be fitted in full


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
    parts = {name: _Evidence(task, pieces, fit, velocities) for name, pieces in logs.items()}
    parts = {name: part for name, part in parts.items() if part.segments}
    if not parts:
        return None, []
    whole = _joined(parts)
    if whole.fitted is None:
        return None, []
    errors = {name: part.error_of(whole.fitted) for name, part in parts.items() if len(parts) > 1}
    suspects = {name for name, error in errors.items() if error > _SUSPECT}
    if max(errors.values(), default=0) < _UNEXPLAINED:
        if not (shared := _fault(whole)):
            return _unless_faint(whole, [])
        suspects = set(errors)
    else:
        shared = None
    faults = {name: fault for name in parts if name in suspects and (fault := _fault(parts[name]))}
    kept = {name: part for name, part in parts.items() if name not in faults}
    if shared and not faults:
        raise _refusal(task, [*parts], shared)
    # A log in which little moves is explained by anything, and vouches for nothing.
    if max((part.motion for part in kept.values()), default=0) < 0.2 * whole.motion:
        raise _refusal(task, [*faults], [*faults.values()][-1])
    whole = _joined(kept) if faults else whole
    if any(part.error_of(whole.fitted) > _UNEXPLAINED for part in kept.values()):
        faults |= _dissenters(kept)
        whole = _joined({name: part for name, part in kept.items() if name not in faults})
    lines = [f"{name} is left out: {Misfit(task, fault)}" for name, fault in faults.items()]
    return _unless_faint(whole, lines)


@dataclass(frozen=True, eq=False)
class _Evidence:
    """Some episodes, and how well a model can explain them."""

    task: Task
    episodes: Sequence[Episode]
    fit: Fitter
    velocities: bool

    @cached_property
    def segments(self) -> list[Segment]:
        return select_segments(self.task, self.episodes, self.velocities)

    @cached_property
    def motion(self) -> float:
        spans = (np.ptp(each.positions / self.task.travel, axis=0) for each in self.segments)
        return max(float(span.clip(0, 1).sum()) for span in spans)

    @cached_property
    def fitted(self) -> Identification | None:
        return self.fit(self.episodes)

    @cached_property
    def errors(self) -> Floats:
        if self.fitted is None:
            return np.full(len(self.task.joints), np.inf)
        return relative_errors(self.fitted, self.segments[:4])

    @property
    def error(self) -> float:
        return self.worst(self.errors) if self.segments else np.inf

    @cached_property
    def lively(self) -> Bools:
        """(joints,) all but the driven ones that only stick and slip, which a model smooths."""
        spans = np.ptp(np.concatenate([each.positions for each in self.segments]), axis=0)
        return self.task.passive | (spans > _STUCK * self.task.travel)

    @property
    def is_faint(self) -> bool:
        return not self.lively[self.task.driven].any()

    def worst(self, errors: Floats) -> float:
        return float(errors[self.lively | self.is_faint].max())

    def error_of(self, fitted: Identification | None) -> float:
        return self.worst(relative_errors(fitted, self.segments[:2])) if fitted else np.inf

    @cached_property
    def urdf(self) -> RigidBodyModel:
        return RigidBodyModel.from_urdf(self.task)

    @cached_property
    def regression(self) -> RidgeSolution:
        return regress(self.urdf, self.segments[:2])

    def contradiction(self, model: RigidBodyModel) -> float:
        """How far `model` is from what the URDF and the task say. Up to 1 is usual."""
        task, urdf = self.task, self.urdf
        heavy = (model.least_inertia / urdf.least_inertia)[task.driven] > 4
        in_other_units = (heavy & (excess(task, self.episodes) > OVER_THE_LIMIT)).any()
        return float(np.abs(rest_offsets(model, urdf)).max() / _ASKEW + 10 * in_other_units)

    @cached_property
    def surprise(self) -> float:
        return self.contradiction(self.fitted.model) if self.fitted else np.inf

    @cached_property
    def rough_surprise(self) -> float:
        return self.contradiction(self.regression.unknowns.model(self.regression.vector))

    @cached_property
    def rough_error(self) -> float:
        """A logarithm. It needs no full fit, so that many mistakes can be tried."""
        return float(np.log(self.regression.unexplained).mean())

    @property
    def score(self) -> float:
        return self.rough_error + np.log1p(self.rough_surprise) / 2 if self.segments else np.inf

    def without(self, mistake: Mistake) -> "_Evidence":
        return replace(self, episodes=[*map(mistake.undone, self.episodes)])

    def is_bettered_by(self, other: "_Evidence", mistake: Mistake) -> bool:
        # Motion that is scaled down sinks below the errors that do not count.
        shrinkage = min([1.0, *map(abs, mistake.gains.values())])
        if self.error > _SUSPECT and other.error / shrinkage < min(self.error / 3, _GOOD):
            return True
        if other.error > 1.5 * self.error + 0.01 or other.error > _UNEXPLAINED:
            return False
        is_plainer = other.rough_error < self.rough_error - 1 and other.surprise < 1
        return is_plainer or (self.surprise > 1 and other.surprise < self.surprise / 2)


def _unless_faint(whole: _Evidence, lines: list[str]) -> tuple[Identification | None, list[str]]:
    """Faint motion that no model explains shows no mistake, but is nothing to plan by either."""
    if whole.is_faint and whole.error > _UNEXPLAINED:
        return None, [*lines, "too little has moved to fit a model, so it goes on exploring"]
    return whole.fitted, lines


def _joined(parts: Mapping[str, _Evidence]) -> _Evidence:
    first, *others = parts.values()
    episodes = [episode for part in parts.values() for episode in part.episodes]
    return replace(first, episodes=episodes) if others else first


def _fault(evidence: _Evidence) -> Fault | None:
    task = evidence.task
    if evidence.fitted is None:
        return None
    if frozen := frozen_joints(evidence.urdf, evidence.segments):
        return _dead_encoder(task, frozen[0], "never changes")
    if evidence.error > _SUSPECT and (fault := _halt(evidence, _ABRUPT)):
        return fault
    mistakes: list[Mistake] = []
    mended = evidence
    while len(mistakes) < _MOST_MISTAKES and (found := _likeliest_mistake(mended)):
        mistakes.append(found[0])
        mended = found[1]
    if mistakes and mended.error < _UNEXPLAINED:
        for mistake in mistakes:
            task = mistake.mended(task)
        text = ", and ".join(mistake.text for mistake in mistakes)
        return Fault("the model does not fit the motion", (Cause(text, task),))
    if evidence.error < _UNEXPLAINED or evidence.is_faint:
        return None
    worst = task.joints[(evidence.errors * evidence.lively).argmax()]
    return _halt(evidence, 0.0) or Fault(
        f"the model does not fit the motion: it predicts {worst} "
        f"with {evidence.error:.0%} of the error of assuming a constant speed, and no everyday "
        "mistake explains that. Check the URDF's axes and lengths, that the efforts are those "
        "that were sent, on the positions' clock, and that nothing touches the rig"
    )


def _likeliest_mistake(evidence: _Evidence) -> tuple[Mistake, _Evidence] | None:
    task, is_lost = evidence.task, evidence.error > _UNEXPLAINED
    if evidence.errors.max() > _GOOD or max(evidence.surprise, evidence.rough_surprise) > 1:
        mistakes = everyday_mistakes(task, evidence.episodes)
    elif evidence.error > _SUSPECT and not evidence.velocities:  # slow readings err more
        mistakes = subtle_mistakes(task, np.argsort(-evidence.errors)[:2].tolist())
    else:
        return None
    # A wrong scale shows in its own joint, and the right one cannot be told from little motion.
    blameless = ~evidence.lively | evidence.is_faint | (evidence.errors < evidence.errors.max() / 3)
    mistakes = [each for each in mistakes if not blameless[each.scaled_joints].any()]
    trials = [(mistake, evidence.without(mistake)) for mistake in mistakes]
    # The slope keeps the list's order among those that explain it alike.
    scores = np.array([trial.score for _, trial in trials]) + np.linspace(0, 0.2, len(trials))
    for best in np.argsort(scores)[:_FINALISTS]:
        mistake, trial = trials[best]
        if (is_lost or scores[best] < evidence.score) and evidence.is_bettered_by(trial, mistake):
            return mistake, trial
    return None


def _halt(evidence: _Evidence, speed: float) -> Fault | None:
    for episode in evidence.episodes:
        for joint in halted_joints(evidence.task, episode, speed):
            return _dead_encoder(evidence.task, joint, "stops changing")
    return None


def _dead_encoder(task: Task, joint: int, symptom: str) -> Fault:
    name = task.joints[joint]
    cause = f"the encoder of {name} is dead or unplugged, or else the joint is stuck"
    if not task.passive[joint]:
        cause += " or its motor has no power"
    seen = f"the model does not fit the motion: the position of {name} {symptom}"
    return Fault(seen, (Cause(cause),))


def _dissenters(parts: Mapping[str, _Evidence]) -> dict[str, Fault]:
    """Of logs that are each sound but not of one rig, those outside the largest, newest group."""
    groups = [
        [name for name, other in parts.items() if other.error_of(part.fitted) < _UNEXPLAINED]
        for part in [*parts.values()][::-1]
    ]
    group = max(groups, key=lambda names: sum(parts[name].motion for name in names))
    seen = f"the model that fits {', '.join(group)} does not fit it, as if the rig had changed"
    return {name: Fault(seen) for name in parts if group and name not in group}


def _refusal(task: Task, names: Sequence[str], fault: Fault) -> Misfit:
    return Misfit(task, replace(fault, seen=f"{', '.join(names)}: {fault.seen}"))
