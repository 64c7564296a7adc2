"""Fits a mechanism's model to positions alone: regression, then the likelihood, then the maps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.likelihood import Fit
from mrf_policy_ros.control.model.maps import JointMap, MapPrior, possible_maps
from mrf_policy_ros.control.model.regression import regress
from mrf_policy_ros.control.model.rigid_body import STEP, RigidBodyModel
from mrf_policy_ros.control.model.segments import Segment, reading_noise, velocity_noise
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.storage.archive import Archive

_PER_JOINT = ("noise", "prediction_error")
_MAX_MAPS = 3
# A map is kept above this log Bayes factor. A model's errors are not independent, so plants with
# nothing to map reach half of it.
_EVIDENCE = 20.0
_POOR = 0.003  # of a joint's travel: a prediction error that encoders alone do not explain
# The slow filter's time constant in s, and the share of its travel by which it doubts a reading.
# On the real double pendulum, anything from 0.1 to 0.4 s does as well.
_SLOW, _PLAY = 0.1, 0.0016


@dataclass(frozen=True, eq=False)
class Identification:
    model: RigidBodyModel
    noise: Floats  # (2, joints) as the Kalman filter takes it
    prediction_error: Floats  # (2, joints) mean, HORIZON ahead: of the model, and of the URDF's
    duration: float  # s of experience that it was fitted to

    def to_arrays(self) -> dict[str, Floats]:
        own = {"noise": self.noise, "prediction_error": self.prediction_error}
        return self.model.to_arrays() | own | {"duration": np.array(self.duration)}

    @classmethod
    def from_archive(cls, archive: Archive, task: Task) -> "Identification":
        noise, errors = (archive.array(name, 2, len(task.joints)) for name in _PER_JOINT)
        model = RigidBodyModel.from_archive(archive, task)
        return cls(model, noise, errors, archive.array("duration").item())


def identify(
    urdf: RigidBodyModel,
    segments: Sequence[Segment],
    maps: MapPrior = "field",
    expected: Sequence[JointMap] = (),
) -> Identification:
    """The `expected` maps are always fitted, and those of `maps` if the data call for them."""
    task, start = urdf.task, regress(urdf, segments)
    has_velocities = segments[0].has_velocities
    readings = (velocity_noise if has_velocities else reading_noise)(task, segments)
    noise = np.insert(np.atleast_2d(readings), 1, start.errors * np.sqrt(STEP), axis=0)
    # With little motion or coarse encoders, the URDF may be the better start.
    only_delay = start.vector * (np.arange(len(start.vector)) == start.unknowns.delay_index)
    only_delay *= not has_velocities  # slow readings of a smooth push may fake a delay
    fits = [Fit(segments, start.unknowns, each, noise) for each in (start.vector, only_delay)]
    fits = [reduce(Fit.with_map, expected, each) for each in fits]
    fit = min((each.descended(2) for each in fits), key=lambda each: each.cost).descended(8)
    fit = _with_maps(fit, maps)
    for joint in np.eye(len(task.joints)):
        fit = fit.with_likelier_noise(joint)
    noise, error = fit.noise[:2], fit.prediction_error(fit.model)
    if (error > _POOR * task.travel).any() and not has_velocities:
        slow = _through_slow_filter(fits[1])
        slow_error = slow.prediction_error(slow.model)
        if (slow_error / task.travel).sum() < (error / task.travel).sum():
            fit, error = slow, slow_error
    duration = sum(float(np.ptp(segment.stamps)) for segment in segments)
    return Identification(fit.model, noise, np.array([error, fit.prediction_error(urdf)]), duration)


def _with_maps(fit: Fit, prior: MapPrior) -> Fit:
    """Adds the best supported, one at a time."""
    candidates = possible_maps(fit.model, prior)
    for _ in range(min(_MAX_MAPS, len(candidates))):
        rated = fit.evidence(candidates)
        best = int(np.argmax([evidence for evidence, _ in rated]))
        if rated[best][0] < _EVIDENCE:
            break
        del candidates[best]
        fit = fit.with_map(rated[best][1]).descended(4)
    return fit


def _through_slow_filter(fit: Fit) -> Fit:
    """For a rig with backlash or flex, where a motor meets only its own inertia for a moment.

    The likeliest filter sees nothing but such moments. This one leans on the model for longer.
    """
    play = np.maximum(_PLAY * fit.model.task.travel, fit.noise[0])
    for _ in range(12):
        before = replace(fit, noise=np.array([play, play * fit.model.least_inertia / _SLOW**1.5]))
        fit = before.stepped()
        if not before.cost - fit.cost > 0.1:
            break
    return fit
