"""The Barrett hand in pybullet, on a wrist that an unseen arm carries."""

from pathlib import Path
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.sim.tabletop.finger_motors import DRIVE_INERTIA, FingerMotors
from mrf_policy_ros.sim.tabletop.shapes import Piece, Solid, bar, block, rigid

URDF = Path(__file__).parent / "data" / "barrett.urdf"
JOINT_NAMES = tuple(f"bh_j{number}_joint" for number in (11, 12, 13, 21, 22, 23, 32, 33))

_SPREAD, _INNER, _OUTER = [0, 3], [1, 4, 6], [2, 5, 7]
_COUPLING, _JOINT_LIMIT = 0.344, 2.44
_TORQUE = 2.0  # N m, at each finger's inner joint
_ARM_FORCE, _ARM_INERTIA = 150.0, 0.02  # N, kg m^2
_RIGID = 50.0  # N m, for the gears and the spread


class Barrett:
    """One motor closes each finger; a gear turns its outer link. The spread stays at zero."""

    def __init__(self, client: Any, pose: Pose, preshape: float) -> None:
        self._client = client
        self.body = client.loadURDF(
            str(URDF), pose.position, pose.orientation, flags=client.URDF_USE_INERTIA_FROM_FILE
        )
        for link in range(-1, len(JOINT_NAMES)):
            inertia = _ARM_INERTIA if link < 0 else DRIVE_INERTIA
            client.changeDynamics(self.body, link, localInertiaDiagonal=[inertia] * 3)
        self._centre_of_mass = np.array(client.getDynamicsInfo(self.body, -1)[3])
        self._wrist = client.createConstraint(
            *(self.body, -1, -1, -1, client.JOINT_FIXED, (0, 0, 0)),
            parentFramePosition=-self._centre_of_mass,
            childFramePosition=pose.position,
            childFrameOrientation=pose.orientation,
        )
        self._visuals = [self._visual(*row) for row in client.getVisualShapeData(self.body)]
        ends = np.zeros(3), np.full(3, _JOINT_LIMIT)
        self._motors = FingerMotors(client, self.body, _INNER, ends, [_TORQUE] * 3)
        self.move_to(pose)
        self._drive(_SPREAD, client.POSITION_CONTROL, _RIGID, targetPositions=[0.0] * 2)
        self._drive(_OUTER, client.VELOCITY_CONTROL, 0.0)
        self._drive(_INNER, client.POSITION_CONTROL, _TORQUE, targetPositions=[preshape] * 3)
        for inner, outer in zip(_INNER, _OUTER, strict=True):
            client.resetJointState(self.body, inner, preshape)
            client.resetJointState(self.body, outer, _COUPLING * preshape)
            gear = client.createConstraint(
                self.body, outer, self.body, inner, client.JOINT_GEAR, (1, 0, 0), (0,) * 3, (0,) * 3
            )
            client.changeConstraint(gear, gearRatio=-_COUPLING, erp=0.5, maxForce=_RIGID)

    @property
    def joints(self) -> Floats:
        """(8,) in rad, in the order of JOINT_NAMES."""
        return np.array([state[0] for state in self._client.getJointStates(self.body, range(8))])

    @property
    def configuration(self) -> Floats:
        """(8,) the base's position and quaternion, and then the fingers' mean joint."""
        position, orientation = self._client.getBasePositionAndOrientation(self.body)
        base = rigid(position, orientation) @ rigid(-self._centre_of_mass)
        return np.array([*base[:3, 3], *orientation, self.joints[_INNER].mean()])

    def pieces(self) -> list[Piece]:
        """The URDF's primitives, where they are now."""
        base = rigid(*self._client.getBasePositionAndOrientation(self.body))
        states = self._client.getLinkStates(self.body, range(8), computeForwardKinematics=True)
        poses = [*(rigid(*state[4:6]) for state in states), base @ rigid(-self._centre_of_mass)]
        return [Piece(solid, colour, poses[link]) for link, solid, colour in self._visuals]

    def move_to(self, pose: Pose) -> None:
        """The arm pulls the base towards `pose`, with bounded force."""
        self._client.changeConstraint(self._wrist, pose.position, pose.orientation, _ARM_FORCE)

    def squeeze(self) -> None:
        """Closes the fingers further. Call it often: it also keeps them from being forced open."""
        self._motors.drive()

    def _visual(self, *row: Any) -> tuple[int, Solid, tuple[float, ...]]:
        _, link, geometry, size, _, position, orientation, colour = row
        if geometry == self._client.GEOM_BOX:
            solid = block(-np.array(size) / 2, np.array(size) / 2)
        else:
            solid = bar([(0, -size[0] / 2), (0, size[0] / 2)], 2 * size[1], 2 * size[1])
        return link, solid.transformed(rigid(position, orientation)), colour[:3]

    def _drive(self, joints: list[int], mode: int, force: float, **targets: list[float]) -> None:
        forces = [force] * len(joints)
        self._client.setJointMotorControlArray(self.body, joints, mode, forces=forces, **targets)
