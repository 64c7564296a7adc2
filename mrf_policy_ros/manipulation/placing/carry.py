"""What one demonstrated carry teaches: the object, its target, their parts, the last stretch."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.placing.completion import Shape
from mrf_policy_ros.manipulation.placing.correspondence import Part
from mrf_policy_ros.manipulation.placing.frames import (
    table_frame,
)
from mrf_policy_ros.manipulation.placing.proportions import Proportions
from mrf_policy_ros.manipulation.placing.seats import Seat, find_seats
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.storage.archive import Archive

ON, BESIDE, FIXED = "on", "beside", "fixed"
"""A release is on or in a target; on the table, beside one; or where it was for the arm."""

_THREADED = 0.6  # of enclosure


@dataclass(frozen=True, eq=False)
class Carry:
    """In the frame of the table that it was shown on.

    Attributes:
        held, target: The two objects where they stood. A `FIXED` release has no target.
        grasp: (3,) where the held one was taken.
        way: (k, 4, 4) the last stretch: poses of a frame at `held.anchor`, which had the table's
            axes before the object was taken. The last is the release.
        stands: It is set down upright, from above.
        is_centred: Over the middle of a rim, a plate or a floor.
        enclosure: From 0 to 1, how far the target surrounds it at the release, or it the target.
        fall: How far it had to fall onto whatever was seen beneath it, in m.
        frame, to_frame: The fixed frame of its demonstration, if known, and (4, 4) the way there.
    """

    relation: str
    held: Part
    target: Part | None
    grasp: Floats
    way: Floats
    stands: bool
    is_centred: bool
    enclosure: float
    fall: float
    frame: str = ""
    to_frame: Floats = field(default_factory=lambda: np.eye(4))

    @property
    def is_threaded(self) -> bool:
        """Whether one part passes through the other, as a peg does through a handle."""
        return self.enclosure > _THREADED and not self.stands

    @cached_property
    def seat(self) -> Seat:
        """The target's that is nearest to the release."""
        assert self.target is not None
        place, seats = self.target.anchor, find_seats(self.target.points)
        return min(seats, key=lambda seat: np.linalg.norm(seat.middle - place))

    @cached_property
    def held_proportions(self) -> Proportions:
        return Proportions.of_whole(self.held.points, self.held.anchor)

    @cached_property
    def target_proportions(self) -> Proportions:
        assert self.target is not None
        points = self.target.points
        if self.is_centred:
            return Proportions.of_seat(points, self.seat)
        return Proportions.of_whole(points, Shape(points).base)

    def tied_to(self, frame: str, to_frame: Floats, table: Plane) -> "Carry":
        """`to_frame`, (4, 4), leads there from the cloud that it was shown on."""
        return replace(self, frame=frame, to_frame=to_frame @ np.linalg.inv(table_frame(table)))

    def describe(self) -> str:
        length = np.linalg.norm(np.diff(self.way[:, :3, 3], axis=0), axis=1).sum()
        where = {
            ON: "on or in another object" if self.stands else "onto a part of another object",
            BESIDE: "on the table, beside another object",
            FIXED: "at a fixed place",
        }[self.relation]
        return f"puts it {where}, by a last stretch of {length:.2f} m"

    def to_parts(self, prefix: str) -> tuple[dict[str, Any], dict[str, Floats]]:
        """Its share of an archive's meta and arrays."""
        arrays = {"grasp": self.grasp, "way": self.way, "to_frame": self.to_frame}
        for role, part in (("held", self.held), ("target", self.target)):
            if part:
                arrays[role] = np.column_stack([part.points, part.relevance])
                arrays[f"{role}_anchor"] = part.anchor
        names = "relation", "stands", "is_centred", "enclosure", "fall", "frame"
        meta = {name: getattr(self, name) for name in names}
        return meta, {prefix + name: array for name, array in arrays.items()}

    @classmethod
    def from_archive(cls, archive: Archive, meta: dict[str, Any], prefix: str) -> "Carry":
        def part(role: str) -> Part:
            rows = archive.array(prefix + role, None, 4)
            if len(rows) < 2 or np.ptp(rows[:, :3], axis=0).max() > 2:
                raise ValueError(f"{prefix}{role} is no object's shape")
            return Part(rows[:, :3], rows[:, 3], archive.array(f"{prefix}{role}_anchor", 3))

        relation, way = meta["relation"], archive.array(prefix + "way", None, 4, 4)
        if relation not in (ON, BESIDE, FIXED) or len(way) < 2:
            raise ValueError(f"a carry is '{relation}', in {len(way)} poses")
        target, grasp = None if relation == FIXED else part("target"), prefix + "grasp"
        flags = bool(meta["stands"]), bool(meta["is_centred"])
        traits = *flags, float(meta["enclosure"]), float(meta["fall"])
        tie = str(meta["frame"]), archive.array(prefix + "to_frame", 4, 4)
        return cls(relation, part("held"), target, archive.array(grasp, 3), way, *traits, *tie)
