"""The motors of a hand's fingers in pybullet, which behave as the Barrett hand's do."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats

DRIVE_INERTIA = 0.002  # kg m^2, felt through the gears. With the bare links', the gears slip
_CLOSING_TIME = 1.6  # s from open to shut
_EASING = 0.067  # s, the time constant with which a finger comes to rest
# Shares of the travel. With no backlash, the solver's jitter would wind the ratchet ever tighter.
_MOST_LEAD, _BACKLASH = 0.16, 0.016


class FingerMotors:
    """A closing finger waits once it is well ahead of another, so as not to flick past the object.

    Its worm gear cannot be forced back; without that ratchet, two fingers would open the thumb.
    """

    def __init__(
        self,
        client: Any,
        body: int,
        joints: Sequence[int],
        ends: tuple[Floats, Floats],
        forces: Sequence[float],
    ) -> None:
        self._client, self._body, self._joints, self._forces = client, body, joints, forces
        self._opened, self._shut = ends
        self.aim(self._shut)

    @property
    def positions(self) -> Floats:
        return np.array([row[0] for row in self._client.getJointStates(self._body, self._joints)])

    def aim(self, positions: Floats) -> None:
        self._wanted, self._ratchet = self._shares(positions), np.zeros(len(positions))

    def drive(self) -> None:
        """Call it about 30 times a second."""
        client, travel = self._client, self._shut - self._opened
        shares = self._shares(self.positions)
        rates = np.clip((self._wanted - shares) / _EASING, -1 / _CLOSING_TIME, 1 / _CLOSING_TIME)
        lead = (shares - shares[travel != 0].min()) / _MOST_LEAD
        rates *= np.where(rates > 0, np.clip(2 * (1 - lead), 0, 1), 1)
        client.setJointMotorControlArray(
            *(self._body, self._joints, client.VELOCITY_CONTROL),
            targetVelocities=(rates * travel).tolist(),
            forces=self._forces,
        )
        self._ratchet = np.maximum(self._ratchet, np.minimum(shares, self._wanted) - _BACKLASH)
        stops = np.sort([self._opened + self._ratchet * travel, self._shut], axis=0)
        for joint, low, high in zip(self._joints, *stops, strict=True):
            client.changeDynamics(self._body, joint, jointLowerLimit=low, jointUpperLimit=high)

    def _shares(self, positions: Floats) -> Floats:
        travel = self._shut - self._opened
        return (positions - self._opened) / np.where(travel != 0, travel, 1)
