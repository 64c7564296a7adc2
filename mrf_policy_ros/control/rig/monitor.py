"""Watches a running rig for readings that cannot be true, and for efforts that do nothing."""

import math
from collections import deque

import numpy as np

from mrf_policy_ros.arrays import Bools
from mrf_policy_ros.control.model.local import LocalModel
from mrf_policy_ros.control.rig.collision import MOST_FRICTION, collision
from mrf_policy_ros.control.rig.fault import Cause, Fault, unit
from mrf_policy_ros.control.rig.residuals import Accelerations
from mrf_policy_ros.control.rig.trace import Trace
from mrf_policy_ros.control.task import states_at

_EVERY = 0.02  # s between looks
_STILL_WITHIN = 0.006  # of a joint's travel
_STRAINING = 0.3  # s of effort that must show
_FOLLOWING, _SENT_FAR = 0.25, 0.04  # s; of a joint's travel
_DEAD_BAND = 0.12  # of the limit: a smaller effort may rightly do nothing
_THROWN = 0.08  # rad within a span: that takes a sixth of gravity, more than a bearing holds
_GUESSED_WITHIN = 0.6  # of a passive joint's acceleration, by a model that has not been fitted
_AT_ODDS_FOR, _AT_ODDS_SHARE = 1.5, 0.6  # s, and the share of it; a knock spoils far less


def frozen_reading(name: str) -> Fault:
    causes = Cause("its encoder is frozen"), Cause("the joint has seized")
    return Fault(f"the reading of '{name}' stands still where it must move", causes)


class Monitor:
    """Call `fault` whenever the trace has grown. Each of its tests is one that a knock passes."""

    def __init__(self, trace: Trace, model: LocalModel) -> None:
        task = model.task
        self._trace, self._model, self._task = trace, model, task
        self._span = min(model.short_time, 0.2)  # s
        self._reach = model.drive(states_at(task.start)) * model.effort_limits
        self._least_throw = _THROWN * np.where(task.sliders, task.travel / (2 * math.pi), 1)
        self._looked_at = self._compared_at = -math.inf
        # For each actuator: where and since when its joint has stood, and the evidence against it.
        self._anchors, self.still_since = np.full((2, len(task.driven)), math.inf)
        self._strain, self._unseen, self._unheeded = np.zeros((3, len(task.driven)))
        self._at_odds: deque[Bools] = deque(maxlen=round(2 * _AT_ODDS_FOR / self._span))

    def fault(self) -> Fault | None:
        trace = self._trace
        elapsed = min(trace.now - self._looked_at, 5 * _EVERY)
        if elapsed < _EVERY - 1e-3 or trace.now - trace.times[0] < self._span:
            return None
        self._looked_at = trace.now
        return (
            collision(trace, self._model, self._span / 3, elapsed)
            or self._not_following()
            or self._frozen_passive()
            or self._frozen_driven(elapsed)
            or self._straining(elapsed)
            or self._lastingly_at_odds()
        )

    def _not_following(self) -> Fault | None:
        """A stepper or a servo that has been sent far, and has hardly moved."""
        trace, task = self._trace, self._task
        if not task.following.any():
            return None
        times = trace.now - _EVERY * np.arange(_FOLLOWING / _EVERY)[::-1]
        commands = trace.held(
            (times - self._model.delay - _FOLLOWING / 4).clip(trace.times[0]), trace.commands
        )
        positions = trace.positions[trace.since(times[0] - _FOLLOWING / 4)]
        for joint, (name, actuator), sent in zip(
            task.driven, task.actuators.items(), commands.T, strict=True
        ):
            path = actuator.commanded_path(sent, _EVERY)
            if path is not None and np.ptp(path) > max(
                _SENT_FAR * task.travel[joint], 5 * np.ptp(positions[:, joint])
            ):
                causes = (
                    "it is blocked, or has stalled",
                    "its drive is off",
                    "its encoder is frozen",
                )
                return Fault(
                    f"'{name}' does not follow its command", tuple(map(Cause, causes)), blind=True
                )
        return None

    def _frozen_passive(self) -> Fault | None:
        """Its reading stands still while gravity and the other joints must be throwing it."""
        trace, span = self._trace, self._span
        still = self._task.passive & (trace.changed_at <= trace.now - 2 * span)
        if not still.any():
            return None
        seen = Accelerations.of(trace, self._model, span)
        thrown = np.abs(seen.carried - seen.measured) * span**2
        frozen = still & (thrown > np.maximum(self._least_throw, 4 * trace.resolution))
        return frozen_reading(self._task.joints[frozen.argmax()]) if frozen.any() else None

    def _frozen_driven(self, elapsed: float) -> Fault | None:
        """Its reading stands still, but the passive joints move as if it obeyed its motor."""
        trace, task, span = self._trace, self._task, self._span / 2
        still = trace.changed_at <= trace.now - 2 * span
        blind, witnesses = still[task.driven], task.passive & ~still
        self._unseen[~blind] = 0
        if not (blind.any() and witnesses.any()):
            return None
        seen = Accelerations.of(trace, self._model, span)
        scale = np.maximum(self._least_throw / 6, 3 * trace.resolution) / span**2
        doubt = 0.0 if self._model.fitted else _GUESSED_WITHIN * np.abs(seen.carried)
        unexplained = np.maximum(np.abs(seen.measured - seen.carried) - doubt, 0)
        if_still, if_obeying = (
            ((each / scale)[witnesses] ** 2).sum()
            for each in (unexplained, seen.measured - seen.modelled)
        )
        evidence = (if_still - 4 * if_obeying) * elapsed / span
        self._unseen[blind] = np.maximum(self._unseen[blind] + evidence, 0)
        if self._unseen.max() < 1:
            return None
        joint = int(task.driven[self._unseen.argmax()])
        return Fault(
            f"the reading of '{task.joints[joint]}' stands still while the rig moves",
            (Cause("its encoder is frozen"),),
            reckoned=joint,
            crash=True,
        )

    def _straining(self, elapsed: float) -> Fault | None:
        """Effort without motion."""
        trace, task = self._trace, self._task
        positions, efforts = trace.positions[-1], trace.efforts[-1]
        own = positions[task.driven]
        moved = np.abs(own - self._anchors) > _STILL_WITHIN * task.travel[task.driven]
        self._anchors[moved] = own[moved]
        self.still_since[moved] = trace.now
        self._strain[moved] = 0
        hard = ~moved & (np.abs(efforts) > MOST_FRICTION * self._model.effort_limits)
        if not hard.any():
            return None
        falling = self._model.accelerations(states_at(positions)[None], 0 * efforts[None])[0]
        bears_a_weight = falling[task.driven] * np.sign(efforts) < -0.4 * self._reach
        self._strain += elapsed * (hard & ~bears_a_weight)
        actuator = int(self._strain.argmax())
        if self._strain[actuator] < _STRAINING + self._model.delay:
            return None
        return self.motionless(actuator)

    def motionless(self, actuator: int) -> Fault:
        joint = self._task.driven[actuator]
        where = f"{self._trace.positions[-1, joint]:.3g} {unit(self._task, joint)}"
        causes = "its motor is off", "its encoder is frozen", "it is jammed, or against a stop"
        seen = f"'{self._task.joints[joint]}' stays at {where} under nearly its largest effort"
        return Fault(seen, tuple(map(Cause, causes)), blind=True)

    def _lastingly_at_odds(self) -> Fault | None:
        """Accelerations so far from a fitted model's that no friction or load explains them."""
        trace, task, span = self._trace, self._task, self._span
        if not self._model.fitted or trace.now < self._compared_at + span / 2:
            return None
        self._compared_at = trace.now
        seen = Accelerations.of(trace, self._model, span)
        expected = np.where(task.passive, seen.carried, seen.modelled)
        floor = 2 * (self._least_throw + trace.resolution) / span**2
        floor[task.driven] = np.maximum(MOST_FRICTION * self._reach, floor[task.driven])
        larger = np.maximum(np.abs(seen.measured), np.abs(expected))
        self._at_odds.append(np.abs(seen.measured - expected) > np.maximum(floor, 0.7 * larger))
        shares = np.sum(self._at_odds, axis=0) / (self._at_odds.maxlen or 1)
        if shares.max() < _AT_ODDS_SHARE:
            return self._unbraked(seen)
        joint = int(shares.argmax())
        causes = "an encoder has slipped", "a motor has failed", "the rig or its wiring has changed"
        odd = f"'{task.joints[joint]}' has long moved unlike the fitted model"
        return Fault(odd, tuple(map(Cause, causes)), blind=not task.passive[joint])

    def _unbraked(self, seen: Accelerations) -> Fault | None:
        """Efforts against a joint's motion that do not slow it. Friction could only help them."""
        driven = self._task.driven
        unforced, forced = seen.unforced[driven], (seen.modelled - seen.unforced)[driven]
        telling = np.abs(forced) > np.maximum(_DEAD_BAND * self._reach, 0.7 * np.abs(unforced))
        telling &= np.abs(forced) * self._span**2 > self._least_throw[driven] / 2
        telling &= forced * seen.velocities[driven] < 0
        unheeded = (seen.measured[driven] - unforced) * forced < 0.25 * forced**2
        change = telling * np.where(unheeded, 1, -2)
        self._unheeded = np.maximum(self._unheeded + change, 0)
        if self._unheeded.max() <= 5:  # a knock spoils four windows
            return None
        name = self._task.joints[driven[self._unheeded.argmax()]]
        causes = Cause("its motor is off"), Cause("its motor or its encoder is reversed")
        return Fault(f"'{name}' moves as if its motor did not obey", causes, blind=True)
