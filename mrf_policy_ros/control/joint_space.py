"""A robot's movable joints and their limits, and how far apart two poses are."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.robots.robot import Robot

NEAR_ANGLE, NEAR_SHARE = 0.2, 0.05  # rad for a hinge; of a slider's travel


def wrapped(angle: Any) -> Any:
    """The same angle, in [-pi, pi)."""
    return (angle + np.pi) % (2 * np.pi) - np.pi


@dataclass(frozen=True, eq=False, kw_only=True)
class JointSpace:
    robot: Robot
    joints: tuple[str, ...]  # the movable ones, parents first
    sliders: Bools  # (joints,) false for a hinge
    limits: Floats  # (joints, 2) infinite where there is none

    @cached_property
    def wraps(self) -> Bools:
        """(joints,) the hinges with no limits, for which a whole turn changes nothing."""
        return ~self.sliders & np.isinf(self.limits).all(axis=1)

    @cached_property
    def travel(self) -> Floats:
        """(joints,) from limit to limit; without limits, a turn or 2 m."""
        span = self.limits[:, 1] - self.limits[:, 0]
        return np.where(np.isfinite(span), span, np.where(self.sliders, 2.0, 2 * np.pi))

    @cached_property
    def excursions(self) -> Floats:
        """(joints,) a large one: a radian, or a quarter of the travel."""
        return np.where(self.sliders, self.travel / 4, np.minimum(self.travel / 4, 1))

    @cached_property
    def tolerance(self) -> Floats:
        """(joints,) how far from a pose still counts as at it."""
        return np.where(self.sliders, NEAR_SHARE * self.travel, NEAR_ANGLE)

    def difference(self, positions: Floats, reference: Floats) -> Floats:
        """`positions - reference`, (..., joints), the short way round where a joint wraps."""
        difference = positions - reference
        with np.errstate(invalid="ignore"):  # Humble's numpy warns of a goal's NaN
            return np.where(self.wraps, wrapped(difference), difference)

    def near(
        self, positions: Floats, pose: Floats, angle: float = NEAR_ANGLE, share: float = NEAR_SHARE
    ) -> Bools:
        """(...,) whether hinges are within `angle` of `pose`, and sliders within `share` of their
        travel. A joint that is NaN in `pose` may be anywhere."""
        tolerance = np.where(self.sliders, share * self.travel, angle)
        within = np.abs(self.difference(positions, pose)) < tolerance
        return np.asarray((within | np.isnan(pose)).all(axis=-1))[()]
