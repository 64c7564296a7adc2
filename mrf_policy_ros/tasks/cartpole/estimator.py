"""Turns joint readings, however they are split over messages, into the cart-pole's state."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.tasks.cartpole.episode import wrapped
from mrf_policy_ros.tasks.cartpole.settings import Joints

_WINDOW = 0.045  # s of positions behind a velocity estimate
_MIN_SAMPLES = 4
_MAX_NAMES = 50


class _Joint:
    """One joint's recent readings."""

    def __init__(self, zero: float, sign: int, turns: bool) -> None:
        self._zero, self._sign, self._turns = zero, sign, turns
        self._samples: deque[tuple[float, float]] = deque()
        self._velocity = math.nan

    @property
    def time(self) -> float:
        return self._samples[-1][0] if self._samples else -math.inf

    @property
    def position(self) -> float:
        return self._samples[-1][1]

    @property
    def ready(self) -> bool:
        return math.isfinite(self._velocity) or len(self._samples) >= _MIN_SAMPLES

    def add(self, time: float, reading: float, rate: float) -> None:
        if not math.isfinite(reading) or time <= self.time:
            return
        position = self._sign * (reading - self._zero)
        if self._turns and self._samples:
            position = self.position + wrapped(position - self.position)
        self._samples.append((time, position))
        self._velocity = self._sign * rate
        while len(self._samples) > _MIN_SAMPLES and self._samples[0][0] < time - _WINDOW - 1e-6:
            self._samples.popleft()

    def at(self, time: float) -> tuple[float, float]:
        """Position and velocity. Without a measured velocity, from a parabola through the samples."""
        if math.isfinite(self._velocity):
            return self.position + (time - self.time) * self._velocity, self._velocity
        times, positions = np.array(self._samples).T
        span = time - times[0]
        powers = np.vander((times - time) / span, 3)
        _, slope, position = np.linalg.solve(powers.T @ powers, powers.T @ positions)
        return position, slope / span


class StateEstimator:
    """Merges readings by joint name. NaN is missing, and a reading that is not newer is ignored."""

    def __init__(self, joints: Joints) -> None:
        self._cart = _Joint(joints.cart_centre, joints.cart_sign, turns=False)
        self._pole = _Joint(joints.pole_upright, joints.pole_sign, turns=True)
        self._by_name = {joints.cart_joint: self._cart, joints.pole_joint: self._pole}
        self.names_heard: set[str] = set()

    def add(
        self,
        time: float,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float],
    ) -> bool:
        """Takes one message, and says whether it made a newer state of both joints available."""
        before = self.time
        if len(self.names_heard) < _MAX_NAMES:
            self.names_heard.update(names)
        for index, name in enumerate(names[: len(positions)]):
            if name in self._by_name:
                velocity = velocities[index] if index < len(velocities) else math.nan
                self._by_name[name].add(time, positions[index], velocity)
        return self.time > before and self._cart.ready and self._pole.ready

    @property
    def time(self) -> float:
        """s. Both joints have been heard at or after it."""
        return min(self._cart.time, self._pole.time)

    @property
    def cart_position(self) -> float:
        return self._cart.position

    def state(self) -> Floats:
        """(x, v, theta, omega) at `time`."""
        theta, omega = self._pole.at(self.time)
        return np.array([*self._cart.at(self.time), wrapped(theta), omega])
