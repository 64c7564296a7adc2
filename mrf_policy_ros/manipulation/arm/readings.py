"""True joint positions from a driver's reports, and the commands that give them."""

import math
from collections.abc import Mapping

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.arm import Arm


class JointReadings:
    """Merges reports by name, adds `joint_offsets`, and unwraps the joints that are endless."""

    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self._endless = {name for name, it in zip(arm.joints, arm.is_endless, strict=True) if it}
        self.by_name: dict[str, float] = {}

    def update(self, readings: Mapping[str, float]) -> None:
        for name, reading in readings.items():
            position = reading + self._arm.joint_offsets.get(name, 0.0)
            if name in self._endless and name in self.by_name:
                position -= math.tau * round((position - self.by_name[name]) / math.tau)
            self.by_name[name] = position

    @property
    def positions(self) -> Floats:
        return np.array([self.by_name[name] for name in self._arm.joints])

    @property
    def fingers(self) -> Floats:
        """A joint that is not reported, as one that mimics often is not, follows the others."""
        gripper = self._arm.gripper
        fingers = np.array([self.by_name.get(name, np.nan) for name in gripper.joints])
        travel = gripper.shut - gripper.opened
        known = np.isfinite(fingers) & (travel != 0)
        share = np.mean((fingers - gripper.opened)[known] / travel[known]) if known.any() else 0
        return np.where(np.isfinite(fingers), fingers, gripper.opened + share * travel)

    @property
    def others(self) -> dict[str, float]:
        """Those of the URDF's joints that are neither the arm's nor the gripper's."""
        names = (joint.name for joint in self._arm.other_joints)
        return {name: self.by_name[name] for name in names if name in self.by_name}
