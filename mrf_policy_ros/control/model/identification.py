"""Fits a mechanism's model to positions alone: regression, then the likelihood, then the maps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.conversion import effort_model, heaviness
from mrf_policy_ros.control.model.drive_unknowns import DriveUnknown, stated_unknowns
from mrf_policy_ros.control.model.likelihood import LikelihoodFit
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
_NEGLIGIBLE = 0.005  # of its limit, as a dead band
_SATURATIONS = (0.85, 0.6, 0.35)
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

    @cached_property
    def by_effort(self) -> "Identification":
        """As planners and feedback take it."""
        return replace(self, model=effort_model(self.model), noise=self.noise * self._heaviness)

    def observed_with(self, noise: Floats) -> "Identification":
        """With the `noise` that was chosen for `by_effort`."""
        return replace(self, noise=noise / self._heaviness)

    @property
    def _heaviness(self) -> Floats:
        return heaviness(self.model.task) ** np.array([[0], [1]])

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
    fits = [
        LikelihoodFit(segments, start.unknowns, each, noise) for each in (start.vector, only_delay)
    ]
    guess = start.unknowns.guess
    fits = [
        reduce(LikelihoodFit.with_map, expected, each.with_drives(guess, stated_unknowns(guess)))
        for each in fits
    ]
    fit = min((each.descended(2) for each in fits), key=lambda each: each.cost).descended(8)
    fit = _with_saturations(fit)
    if maps != "none":
        fit = _with_maps(_with_dead_bands(fit), maps)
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


def _with_dead_bands(fit: LikelihoodFit) -> LikelihoodFit:
    """A calibrated effort should have none, so it gets one only if the data call for it."""
    guess = fit.unknowns.guess
    plain = [a for a, kind in enumerate(guess.task.actuators.values()) if not kind.unknowns]
    if not plain:
        return fit
    trial = fit.with_drives(
        guess, [DriveUnknown.of(guess, a, "dead_band") for a in plain]
    ).stepped()
    widest = max(trial.model.drives[a].dead_band / guess.task.command_bounds[a, 1] for a in plain)
    trial = trial.descended(6) if widest > _NEGLIGIBLE else fit
    return trial if trial.cost < fit.cost - _EVIDENCE else fit


def _with_saturations(fit: LikelihoodFit) -> LikelihoodFit:
    """Tries some levels below each servo's greatest effort, where the likelihood has no slope.

    Either its whole loop saturates, or its proportional part does, against back-EMF.
    """
    for actuator, kind in enumerate(fit.model.task.actuators.values()):
        if "saturation" in kind.unknowns:
            trials = [
                *_saturated(fit, actuator),
                *_saturated(_against_back_emf(fit, actuator), actuator),
            ]
            best = min(trials, key=lambda each: each.cost).descended(2)
            fit = fit.descended(2)
            fit = best.descended(4) if best.cost < fit.cost - _EVIDENCE else fit
    return fit


def _saturated(fit: LikelihoodFit, actuator: int) -> Iterator[LikelihoodFit]:
    peak, guess = fit.peak_efforts()[actuator], fit.unknowns.guess
    for share in _SATURATIONS:
        drives = list(guess.drives)
        drives[actuator] = drives[actuator]._replace(saturation=share * peak)
        limited = replace(guess, drives=tuple(drives))
        yield fit.with_drives(limited, [DriveUnknown.of(limited, actuator, "saturation")])


def _against_back_emf(fit: LikelihoodFit, actuator: int) -> LikelihoodFit:
    """The same model, with that drive's speed gain as its joint's damping."""
    guess, moved = fit.unknowns.guess, fit.model.drives[actuator].speed_gain
    drives, damping = list(guess.drives), guess.damping.copy()
    drives[actuator] = drives[actuator]._replace(speed_gain=drives[actuator].speed_gain - moved)
    damping[guess.task.driven[actuator]] += moved
    return fit.with_drives(replace(guess, drives=tuple(drives), damping=damping), [])


def _with_maps(fit: LikelihoodFit, prior: MapPrior) -> LikelihoodFit:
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


def _through_slow_filter(fit: LikelihoodFit) -> LikelihoodFit:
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
