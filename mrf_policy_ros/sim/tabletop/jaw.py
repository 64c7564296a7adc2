"""A parallel jaw in pybullet, on a wrist that an unseen arm carries."""

from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.sim.tabletop.shapes import Piece, block, rigid

JAW = Hand(
    finger_offsets=(0, 0), finger_sides=(1, -1), finger_radius=0.005, palm_height=0.06,
    knuckle_reach=0.045, knuckle_height=0.06, inner_length=0.025, outer_length=0.025,
    inner_rest=np.pi / 2, inner_coupling=0, outer_rest=0, outer_coupling=0, knuckle_slide=1,
    joint_limit=0.04, sweep_start=0, sweep_end=0.04, preshape=0, standoff=0.09,
)  # fmt: skip
"""It opens to 80 mm."""

_FORCE, _CLOSING_SPEED = 40.0, 0.05  # N and m/s at each finger; a Franka hand gives up to 70 N
_ARM_FORCE, _ARM_INERTIA = 150.0, 0.02  # N, kg m^2
_PALM_MASS, _FINGER_MASS = 0.6, 0.1  # kg
_GREY = (0.6, 0.63, 0.68)


class Jaw:
    """Box fingers, which a gear keeps at equal distances from the middle."""

    def __init__(self, client: Any, pose: Pose, preshape: float) -> None:
        self._client, length = client, JAW.inner_length + JAW.outer_length
        finger = np.array([JAW.finger_width / 2, JAW.finger_radius, length / 2])
        palm = np.array([JAW.palm_radius / 2, JAW.palm_radius, JAW.palm_height / 2])
        self._solids = [block(-palm * [1, 1, 0], palm * [1, 1, 2]), *[block(-finger, finger)] * 2]
        self.body = client.createMultiBody(
            _PALM_MASS,
            client.createCollisionShape(
                client.GEOM_BOX, halfExtents=palm, collisionFramePosition=(0, 0, palm[2])
            ),
            basePosition=pose.position,
            baseOrientation=pose.orientation,
            linkMasses=[_FINGER_MASS] * 2,
            linkCollisionShapeIndices=[
                client.createCollisionShape(client.GEOM_BOX, halfExtents=finger)
            ]
            * 2,
            linkVisualShapeIndices=[-1] * 2,
            linkPositions=[
                (0, side * JAW.knuckle_reach, JAW.knuckle_height + length / 2) for side in (1, -1)
            ],
            linkOrientations=[(0, 0, 0, 1)] * 2,
            linkInertialFramePositions=[(0, 0, 0)] * 2,
            linkInertialFrameOrientations=[(0, 0, 0, 1)] * 2,
            linkParentIndices=[0] * 2,
            linkJointTypes=[client.JOINT_PRISMATIC] * 2,
            linkJointAxis=[(0, -1, 0), (0, 1, 0)],
        )
        client.changeDynamics(self.body, -1, localInertiaDiagonal=[_ARM_INERTIA] * 3)
        ends = (0, 0, 0), (0, 0, 0)
        self._wrist = client.createConstraint(
            self.body,
            -1,
            -1,
            -1,
            client.JOINT_FIXED,
            *ends,
            pose.position,
            (0, 0, 0, 1),
            pose.orientation,
        )
        gear = client.createConstraint(
            self.body, 0, self.body, 1, client.JOINT_GEAR, (1, 0, 0), *ends
        )
        client.changeConstraint(gear, gearRatio=-1, erp=0.5, maxForce=10 * _FORCE)
        for joint in range(2):
            client.resetJointState(self.body, joint, preshape)
        self._drive(preshape)
        self.move_to(pose)

    @property
    def joints(self) -> Floats:
        """(2,) each finger's travel from open, in m."""
        return np.array([state[0] for state in self._client.getJointStates(self.body, range(2))])

    @property
    def configuration(self) -> Floats:
        """(8,) the base's position and quaternion, and then the fingers' mean travel."""
        return np.hstack(
            [*self._client.getBasePositionAndOrientation(self.body), self.joints.mean()]
        )

    def pieces(self) -> list[Piece]:
        links = self._client.getLinkStates(self.body, range(2), computeForwardKinematics=True)
        poses = [
            self._client.getBasePositionAndOrientation(self.body),
            *(state[:2] for state in links),
        ]
        return [
            Piece(solid, _GREY, rigid(*pose))
            for solid, pose in zip(self._solids, poses, strict=True)
        ]

    def move_to(self, pose: Pose) -> None:
        self._client.changeConstraint(self._wrist, pose.position, pose.orientation, _ARM_FORCE)

    def squeeze(self) -> None:
        self._drive(JAW.joint_limit)

    def _drive(self, target: float) -> None:
        for joint in range(2):
            self._client.setJointMotorControl2(
                self.body,
                joint,
                self._client.POSITION_CONTROL,
                target,
                force=_FORCE,
                maxVelocity=_CLOSING_SPEED,
                positionGain=1.0,
            )
