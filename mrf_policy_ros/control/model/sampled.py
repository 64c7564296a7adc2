"""A segment of motion on an even grid, with its derivatives, as the regressions take it."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.integration import inverse_dynamics
from mrf_policy_ros.control.model.rigid_body import MAX_DELAY, RigidBodyModel
from mrf_policy_ros.control.model.segments import Segment
from mrf_policy_ros.control.task import states_at

DELAYS = np.arange(0, MAX_DELAY, 0.005)  # s
BLUR = 2.0  # rows
EDGE = 5  # rows at each end, which blurring spoils


@dataclass(frozen=True, eq=False)
class SampledMotion:
    states: Floats  # (rows, 2 * joints)
    accelerations: Floats  # (rows, joints)
    commands: Floats  # (rows, delays, actuators) acting on each row, at each of DELAYS

    @classmethod
    def of(cls, segment: Segment) -> "SampledMotion":
        stamps = segment.stamps
        times, dt = np.linspace(stamps[0], stamps[-1], len(stamps), retstep=True)
        positions = CubicSpline(stamps, segment.positions)(times)
        speeds = gaussian_filter1d(np.gradient(positions, dt, axis=0), 1.0, axis=0)
        accelerations = np.diff(positions, 2, axis=0)[[0, *range(len(times) - 2), -1]] / dt**2
        if segment.has_velocities:  # which need differentiating only once
            read = np.isfinite(segment.readings[:, 0])
            spline = CubicSpline(segment.stamps[read], segment.readings[read, positions.shape[1] :])
            speeds, accelerations = spline(times), spline(times, 1)
        when = times[:, None] - DELAYS
        acting = [segment.command_at(when + share * dt) for share in (-0.4, -0.1, 0.1, 0.4)]
        return cls(states_at(positions, speeds), accelerations, np.mean(acting, axis=0))

    def link_efforts(self, model: RigidBodyModel) -> Floats:
        """(rows, joints) what the links alone need."""
        efforts = np.empty_like(self.accelerations)
        inverse_dynamics(model.bodies, self.states, self.accelerations, efforts)
        return efforts


def blurred(rows: Floats) -> Floats:
    return gaussian_filter1d(rows, BLUR, axis=0)[EDGE:-EDGE]
