"""What calibration is given: clouds of an arm that stood still, with its joints' positions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.readings import JointReadings
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.perception.voxels import sensor_position

FEWEST, MOST = 5, 24
"""The postures that a fit needs, and those that it uses."""
DISTINCT = 0.1
"""In rad, by which some joint must differ between two postures."""
STILL = 0.004
"""In rad, within which a joint is at rest: two steps of a hobby servo's encoder."""
_FARTHEST, _IMPLAUSIBLE = 4.0, 30.0  # m: the range that is used; a median range that no camera has


class Refusal(InputError):
    """The postures do not give a calibration that can be trusted. The text says what would."""


@dataclass(frozen=True, eq=False)
class Posture:
    """`joints` has each reported joint's position, by name, with the arm file's offsets added.

    `points`, (n, 3), are finite, and in m from the `sensor`, (3,) in the cloud's `frame`.
    """

    joints: Mapping[str, float]
    points: Floats
    sensor: Floats
    frame: str = ""

    @classmethod
    def of(
        cls, joints: Mapping[str, float], cloud: Floats, settings: SceneSettings, frame: str = ""
    ) -> "Posture":
        """From a raw `cloud`, (..., 3), in which NaN, infinity and zero are no readings."""
        return cls.seen_from(joints, settings.scale * cloud, sensor_position(None, settings), frame)

    @classmethod
    def seen_from(
        cls, joints: Mapping[str, float], cloud: Floats, sensor: Floats, frame: str = ""
    ) -> "Posture":
        """As `of`, for a `cloud` in m."""
        with np.errstate(over="ignore", invalid="ignore"):
            points = (cloud.reshape(-1, 3) - sensor).astype(np.float32)
            ranges = np.sqrt(np.einsum("ij,ij->i", points, points))
        is_read = np.isfinite(ranges) & (ranges > 0)
        if is_read.any() and (typical := np.median(ranges[is_read][::7])) > _IMPLAUSIBLE:
            raise Refusal(
                f"the cloud's range, {typical:,.0f} m, is implausible. "
                "If it is in millimetres, set scale to 0.001"
            )
        return cls(dict(joints), points[is_read & (ranges < _FARTHEST)], sensor, frame)

    @property
    def is_empty(self) -> bool:
        return len(self.points) < 100

    def positions(self, arm: Arm) -> Floats:
        """Those of `arm.joints`."""
        return np.array([self.joints[name] for name in arm.joints])

    def readings(self, arm: Arm) -> JointReadings:
        readings = JointReadings(arm)
        readings.by_name = dict(self.joints)
        return readings

    def all_positions(self, arm: Arm) -> Floats:
        """Those of `arm.robot.movable`."""
        readings = self.readings(arm)
        full = arm.all_positions(readings.positions, readings.fingers)
        others = readings.others
        return np.array(
            [others.get(j.name, q) for j, q in zip(arm.robot.movable, full, strict=True)]
        )


def is_new(positions: Floats, taken: Sequence[Floats]) -> bool:
    return all(np.abs(positions - each).max() > DISTINCT for each in taken)


def usable(postures: Sequence[Posture], arm: Arm) -> list[Posture]:
    """At most `MOST` of those that differ from each other. Too few are a Refusal."""
    if len(frames := sorted({each.frame for each in postures})) > 1:
        raise Refusal(f"the clouds are in several frames, {', '.join(frames)}; one camera has one")
    seen = [each for each in postures if not each.is_empty]
    distinct: list[Posture] = []
    for posture in seen:
        if is_new(posture.positions(arm), [each.positions(arm) for each in distinct]):
            distinct.append(posture)
    if len(seen) < FEWEST:
        empty = f" and {len(postures) - len(seen)} with an empty cloud" * (
            len(seen) < len(postures)
        )
        raise Refusal(
            f"too few postures: the arm stands still in {len(seen)}{empty}. {FEWEST} are needed, "
            "and 10 are better"
        )
    if len(distinct) < FEWEST:
        raise Refusal(
            f"the postures are too alike: of the {len(seen)}, only {len(distinct)} differ by "
            f"{DISTINCT:g} rad. {FEWEST} are needed; move every joint"
        )
    kept = np.linspace(0, len(distinct) - 1, min(len(distinct), MOST)).round().astype(int)
    return [distinct[index] for index in kept]
