"""One joint's recent readings, and its velocity where the rig measures none."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.tasks.cartpole.episode import wrapped

_HISTORY = 0.6  # s; more than any control period
_WINDOW = 0.045  # s of positions behind a velocity that no model helps with
_MIN_SAMPLES = 4
# How far off a model's forecast may be in position, velocity and acceleration, in m or rad.
_DOUBT = np.array([0.004, 0.1, 1.5])
_POLE_DOUBT = 2.5 * _DOUBT
_USUAL_NOISE = 1e-3  # m or rad, where there are too few samples to measure it


class JointTrack:
    def __init__(self, zero: float, sign: int, turns: bool) -> None:
        self._zero, self._sign, self._turns = zero, sign, turns
        self._samples: deque[tuple[float, float]] = deque()
        self._velocity = math.nan
        self.time = -math.inf
        self.position = math.nan

    @property
    def ready(self) -> bool:
        return math.isfinite(self._velocity) or len(self._samples) >= _MIN_SAMPLES

    def add(self, time: float, reading: float, rate: float) -> None:
        """NaN is missing, and a reading that is not newer than the last is ignored."""
        if not math.isfinite(reading) or time <= self.time:
            return
        position = self._sign * (reading - self._zero)
        if self._turns and self._samples:
            position = self.position + wrapped(position - self.position)
        self.time, self.position, self._velocity = time, position, self._sign * rate
        self._samples.append((time, position))
        while len(self._samples) > _MIN_SAMPLES and self._samples[0][0] < time - _HISTORY:
            self._samples.popleft()

    def at(self, time: float) -> Floats:
        """Position and velocity: as measured, or else from a parabola through the last samples."""
        if math.isfinite(self._velocity):
            return np.array([self.position + (time - self.time) * self._velocity, self._velocity])
        times, positions = self._since(min(self.time - _WINDOW, self._samples[-_MIN_SAMPLES][0]))
        span = self.time - times[0]
        powers = _powers((times - time) / span)
        position, slope, _ = np.linalg.solve(powers.T @ powers, powers.T @ positions)
        return np.array([position, slope / span])

    def corrected(self, time: float, start: float, forecast: Callable[[Floats], Floats]) -> Floats:
        """Like `at`, given the (n, 2) that a model expects at each offset from `start`.

        A parabola then has to explain only the model's error, so it can span a whole control step
        and average far more noise away. The cleaner the readings, the less the model is trusted.
        """
        if math.isfinite(self._velocity):
            return self.at(time)
        times, positions = self._since(start)
        offsets = np.append(times, time) - start
        expected, powers = forecast(offsets), _powers(offsets)
        errors, seen = positions - expected[:-1, 0], powers[:-1]
        if self._turns:
            errors = wrapped(errors)
        prior = np.diag((_noise(seen, errors) / (_POLE_DOUBT if self._turns else _DOUBT)) ** 2)
        error = np.linalg.solve(seen.T @ seen + prior, seen.T @ errors)
        return expected[-1] + [powers[-1] @ error, error[1] + error[2] * offsets[-1]]

    def _since(self, start: float) -> Floats:
        recent = []
        for sample in reversed(self._samples):
            if sample[0] < start - 1e-6:
                break
            recent.append(sample)
        return np.array(recent[::-1]).T


def _powers(times: Floats) -> Floats:
    return np.column_stack([np.ones(len(times)), times, times**2 / 2])


def _noise(powers: Floats, errors: Floats) -> float:
    """The scatter of `errors` about their best parabola."""
    if len(errors) < 2 * _MIN_SAMPLES:
        return _USUAL_NOISE
    scatter = errors - powers @ np.linalg.lstsq(powers, errors, rcond=None)[0]
    return math.sqrt(scatter @ scatter / (len(errors) - 3)) + 1e-6
