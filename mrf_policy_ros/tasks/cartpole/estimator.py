"""Turns joint readings, however they are split over messages, into the cart-pole's state."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.tasks.cartpole.episode import wrapped
from mrf_policy_ros.tasks.cartpole.joint_track import JointTrack
from mrf_policy_ros.tasks.cartpole.settings import Joints

Forecast = Callable[[Floats], Floats]  # offsets in s (n,) -> the states (n, 4) that a model expects

_MAX_NAMES = 50


class StateEstimator:
    """Merges readings by joint name, in the rig's own zeros and signs."""

    def __init__(self, joints: Joints) -> None:
        self._cart = JointTrack(joints.cart_centre, joints.cart_sign, turns=False)
        self._pole = JointTrack(joints.pole_upright, joints.pole_sign, turns=True)
        self._by_name = {joints.cart_joint: self._cart, joints.pole_joint: self._pole}
        self._use_velocities = joints.use_velocities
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
                measured = self._use_velocities and index < len(velocities)
                velocity = velocities[index] if measured else math.nan
                self._by_name[name].add(time, positions[index], velocity)
        return self.time > before and self._cart.ready and self._pole.ready

    @property
    def time(self) -> float:
        """s. Both joints have been heard at or after it."""
        return min(self._cart.time, self._pole.time)

    @property
    def cart_position(self) -> float:
        return self._cart.position

    def state(self, forecast: Forecast | None = None, start: float = 0.0) -> Floats:
        """(x, v, theta, omega) at `time`. A `forecast` from `start` on sharpens the velocities."""
        if forecast is None:
            cart, pole = self._cart.at(self.time), self._pole.at(self.time)
        else:
            cart = self._cart.corrected(self.time, start, lambda times: forecast(times)[:, :2])
            pole = self._pole.corrected(self.time, start, lambda times: forecast(times)[:, 2:])
        return np.array([*cart, wrapped(pole[0]), pole[1]])
