"""How well a model explains some episodes and, if badly, which mistake would explain them.

Wrong data shows in two ways. Either no model predicts it, or only one that contradicts the URDF
does: a pendulum whose encoder was zeroed upright fits perfectly, with its mass on the other side.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.model.identification import Identification
from mrf_policy_ros.control.model.misfit import (
    frozen_joints,
    halted_joints,
    hanging_joints,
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

Fitter = Callable[[Sequence[Episode]], Identification | None]

# Relative errors. Real rigs with backlash reach 0.1, and simulated ones that stick 0.26.
SUSPECT, _GOOD, UNEXPLAINED = 0.06, 0.2, 0.35
_ASKEW = 0.25  # rad from where the URDF says that a hinge hangs
_ABRUPT = 0.1  # travels a second, from which friction stops no joint at once
_STUCK = 0.08  # of its travel
_MOST_MISTAKES = 3
_FINALISTS = 14  # of the mistakes, to be fitted in full


@dataclass(frozen=True, eq=False)
class Explanation:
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

    @property
    def is_too_faint(self) -> bool:
        """Whether the model fails where too little has moved to tell why."""
        spans = np.ptp(np.concatenate([each.positions for each in self.segments]), axis=0)
        return bool((self.errors[(spans == 0) | self.is_faint] > UNEXPLAINED).any())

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
        askew = np.abs(rest_offsets(model, urdf)).max() / _ASKEW
        # A map of loads can also turn gravity round, over the angles that were seen.
        bent = np.ptp(model.load_map, axis=1) > np.maximum(urdf.weights, 1e-9) / 2
        return float(askew + 10 * in_other_units + 2 * (bent & hanging_joints(urdf)).any())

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

    def without(self, mistake: Mistake) -> "Explanation":
        return replace(self, episodes=[*map(mistake.undone, self.episodes)])

    def is_bettered_by(self, other: "Explanation", mistake: Mistake) -> bool:
        # Motion that is scaled down sinks below the errors that do not count.
        shrinkage = min([1.0, *map(abs, mistake.gains.values())])
        if self.error > SUSPECT and other.error / shrinkage < min(self.error / 3, _GOOD):
            return True
        if other.error > 1.5 * self.error + 0.01 or other.error > UNEXPLAINED:
            return False
        is_plainer = other.rough_error < self.rough_error - 1 and other.surprise < 1
        return is_plainer or (self.surprise > 1 and other.surprise < self.surprise / 2)


def diagnose(data: Explanation) -> Fault | None:
    """What is wrong with the data, and the task that mends it; None if it is sound."""
    task = data.task
    if data.fitted is None:
        return None
    if frozen := frozen_joints(data.urdf, data.segments):
        return _dead_encoder(task, frozen[0], "never changes")
    if data.error > SUSPECT and (fault := _halt(data, _ABRUPT)):
        return fault
    mistakes: list[Mistake] = []
    mended = data
    while len(mistakes) < _MOST_MISTAKES and (found := _likeliest_mistake(mended)):
        mistakes.append(found[0])
        mended = found[1]
    if mistakes and mended.error < UNEXPLAINED:
        for mistake in mistakes:
            task = mistake.mended(task)
        text = ", and ".join(mistake.text for mistake in mistakes)
        return Fault("the model does not fit the motion", (Cause(text, task),))
    if data.error < UNEXPLAINED or data.is_faint:
        return None
    worst = task.joints[(data.errors * data.lively).argmax()]
    return _halt(data, 0.0) or Fault(
        f"the model does not fit the motion: it predicts {worst} "
        f"with {data.error:.0%} of the error of assuming a constant speed, and no everyday "
        "mistake explains that. Check the URDF's axes and lengths, that the efforts are those "
        "that were sent, on the positions' clock, and that nothing touches the rig"
    )


def _likeliest_mistake(data: Explanation) -> tuple[Mistake, Explanation] | None:
    task, is_lost = data.task, data.error > UNEXPLAINED
    if data.errors.max() > _GOOD or max(data.surprise, data.rough_surprise) > 1:
        mistakes = everyday_mistakes(task, data.episodes)
    elif data.error > SUSPECT and not data.velocities:  # slow readings err more
        mistakes = subtle_mistakes(task, np.argsort(-data.errors)[:2].tolist())
    else:
        return None
    # A wrong scale shows in its own joint, and the right one cannot be told from little motion.
    blameless = ~data.lively | data.is_faint | (data.errors < data.errors.max() / 3)
    mistakes = [each for each in mistakes if not blameless[each.scaled_joints].any()]
    trials = [(mistake, data.without(mistake)) for mistake in mistakes]
    # The slope keeps the list's order among those that explain it alike.
    scores = np.array([trial.score for _, trial in trials]) + np.linspace(0, 0.2, len(trials))
    for best in np.argsort(scores)[:_FINALISTS]:
        mistake, trial = trials[best]
        if (is_lost or scores[best] < data.score) and data.is_bettered_by(trial, mistake):
            return mistake, trial
    return None


def _halt(data: Explanation, speed: float) -> Fault | None:
    for episode in data.episodes:
        for joint in halted_joints(data.task, episode, speed):
            return _dead_encoder(data.task, joint, "stops changing")
    return None


def _dead_encoder(task: Task, joint: int, symptom: str) -> Fault:
    name = task.joints[joint]
    cause = f"the encoder of {name} is dead or unplugged, or else the joint is stuck"
    if not task.passive[joint]:
        cause += " or its motor has no power"
    seen = f"the model does not fit the motion: the position of {name} {symptom}"
    return Fault(seen, (Cause(cause),))
