"""A hand's geometry, as data. The defaults describe the Barrett hand at zero spread."""

from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.settings import Settings, setting

_BARRETT_JOINTS = ("bh_j12_joint", "bh_j22_joint", "bh_j32_joint")


@dataclass(frozen=True)
class Hand(Settings):
    """Two-link fingers that one joint each closes along y. Metres and radians, in the base's frame.

    The base has the grasp frame's axes. A link's angle is 0 pointing outwards, pi/2 along +z.
    """

    finger_offsets: tuple[float, ...] = setting((0.025, -0.025, 0.0), "each finger's x, in m")
    finger_sides: tuple[int, ...] = setting((1, 1, -1), "each finger's side in y", choices=(-1, 1))
    finger_radius: float = setting(0.008, "half a finger's thickness, in m", low=0.001, high=0.05)
    finger_width: float = setting(0.02, "a finger's extent along x, in m", low=0.002, high=0.2)
    palm_height: float = setting(0.08, "z of the palm's surface, in m", low=0, high=0.5)
    palm_radius: float = setting(0.045, "radius of the palm and wrist, in m", low=0, high=0.3)
    knuckle_reach: float = setting(0.05, "|y| of a knuckle at joint 0, in m", low=0, high=0.3)
    knuckle_height: float = setting(0.0754, "z of a knuckle, in m", low=0, high=0.5)
    inner_length: float = setting(0.0699, "the inner link, in m", low=0.001, high=0.3)
    outer_length: float = setting(0.056, "the outer link, in m", low=0.001, high=0.3)
    inner_rest: float = setting(0.0, "the inner link's angle at joint 0, in rad")
    inner_coupling: float = setting(1.0, "the inner link's turn per unit of the joint")
    outer_rest: float = setting(0.733, "the angle between the links at joint 0, in rad")
    outer_coupling: float = setting(0.344, "that angle's growth per unit of the joint")
    knuckle_slide: float = setting(0.0, "a parallel jaw's inward travel per unit of the joint")
    joint_limit: float = setting(2.44, "the joint's upper limit; its lower is 0", low=0)
    sweep_start: float = setting(0.524, "the joint where closing starts", low=0)
    sweep_end: float = setting(1.649, "the joint where the fingertips meet", low=0)
    preshape: float = setting(0.873, "the joint during the approach, unless adjusted", low=0)
    standoff: float = setting(0.15, "from the base to the grasp point, in m", low=0, high=1)
    approach_distance: float = setting(0.08, "from the pregrasp to the hand's pose, in m", low=0)
    joint_names: tuple[str, ...] = setting((), "the real joints that close the fingers")
    joints_open: tuple[float, ...] = setting((), "their positions at joint 0; empty is 0")
    joints_closed: tuple[float, ...] = setting((), "and at joint_limit; empty is joint_limit")
    fixed_finger: int = setting(0, "the side in y of one that never moves", choices=(-1, 0, 1))

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.finger_offsets) != len(self.finger_sides) or len(set(self.finger_sides)) < 2:
            raise InputError(
                f"finger_offsets is {self.finger_offsets} and finger_sides is {self.finger_sides}, "
                "but each needs one item for every finger, with a finger on either side"
            )
        if not self.sweep_start < self.sweep_end <= self.joint_limit:
            raise InputError(
                f"sweep_start, sweep_end and joint_limit are {self.sweep_start}, {self.sweep_end} "
                f"and {self.joint_limit}, but must rise in that order"
            )
        if {len(self.joints_open), len(self.joints_closed)} - {0, len(self.joint_names)}:
            raise InputError("joints_open and joints_closed need a number for each of joint_names")

    @property
    def is_symmetric(self) -> bool:
        """Whether half a turn of the wrist changes nothing, as with a parallel jaw."""
        fingers = set(zip(self.finger_offsets, self.finger_sides, strict=True))
        return fingers == {(-offset, -side) for offset, side in fingers}

    @property
    def is_jaw(self) -> bool:
        """Whether its fingers slide together without turning."""
        return self.inner_coupling == self.outer_coupling == 0

    def joint_positions(self, joint: float) -> dict[str, float]:
        """The real joints' positions by name, where the one joint of this model is at `joint`."""
        is_barrett = np.array_equal(self.finger_profile(1.0), Hand().finger_profile(1.0))
        names = self.joint_names or (_BARRETT_JOINTS if is_barrett else ("fingers",))
        opened = self.joints_open or (0.0,) * len(names)
        closed = self.joints_closed or (self.joint_limit,) * len(names)
        return {
            name: start + (end - start) / self.joint_limit * joint
            for name, start, end in zip(names, opened, closed, strict=True)
        }

    def finger_profile(self, joint: float | Floats, count: int = 10) -> Floats:
        """(..., count, 2): outward reach and z of equidistant points on a finger, the tip last."""
        q = np.asarray(joint, dtype=float)[..., None]
        along = np.arange(1, count + 1) * (self.inner_length + self.outer_length) / count
        on_inner = np.minimum(along, self.inner_length)
        on_outer = along - on_inner
        inner = self.inner_rest + self.inner_coupling * q
        outer = inner + self.outer_rest + self.outer_coupling * q
        knuckle = self.knuckle_reach - self.knuckle_slide * q
        reach = knuckle + on_inner * np.cos(inner) + on_outer * np.cos(outer)
        height = self.knuckle_height + on_inner * np.sin(inner) + on_outer * np.sin(outer)
        return np.stack([reach, height], axis=-1)
