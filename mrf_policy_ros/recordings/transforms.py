"""A bag's /tf and /tf_static, as homogeneous matrices (4, 4)."""

import bisect
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.decoding import decode_pose
from mrf_policy_ros.recordings.schemas import (
    OLD_TRANSFORMS,
    SECOND,
    TRANSFORMS,
    frame_name,
    stamp_of,
)

HOLD = SECOND // 2
"""How long before its first sample and after its last a moving frame is taken to stand still."""


class _Sample(NamedTuple):
    stamp: int
    pose: Pose


@dataclass
class _Link:
    """A frame's pose in its parent: the first and last sample between the times of interest."""

    parent: str
    is_static: bool
    ends: dict[int, tuple[_Sample, _Sample]] = field(default_factory=dict)

    def add(self, interval: int, sample: _Sample) -> None:
        first, last = self.ends.get(interval, (sample, sample))
        self.ends[interval] = (
            sample if sample.stamp <= first.stamp else first,
            sample if sample.stamp >= last.stamp else last,
        )

    def samples(self) -> list[_Sample]:
        return [sample for interval in sorted(self.ends) for sample in self.ends[interval]]


class TransformTree:
    """Answers for the `times` that it was made for, so that it need not keep a long recording."""

    def __init__(self, times: Iterable[int]) -> None:
        self._times = sorted(set(times))
        self._links: dict[str, _Link] = {}

    def read(self, bag: Bag) -> None:
        """Adds the transforms of every split, since /tf_static is only in the first."""
        topics = [
            topic
            for topic in bag.topics(TRANSFORMS, OLD_TRANSFORMS)
            if topic.rpartition("/")[2] in ("tf", "tf_static")
        ]
        for topic, _, content in bag.messages(topics):
            for each in content.transforms:
                motion = (each.transform.translation, each.transform.rotation)
                self.add(each, frame_name(each.child_frame_id), *motion, topic.endswith("static"))

    def add(
        self, stamped: Any, child: str, position: Any, orientation: Any, is_static: bool = False
    ) -> None:
        """Adds the pose of `child` in the frame of `stamped`. Like tf2, it ignores a bad one."""
        parent, stamp = frame_name(stamped.header.frame_id), stamp_of(stamped)
        with suppress(InputError):
            sample = _Sample(stamp, decode_pose(position, orientation))
            link = self._links.setdefault(child, _Link(parent, is_static))
            if link.parent == parent:
                link.add(bisect.bisect_left(self._times, stamp), sample)

    def ancestors(self, frame: str) -> list[str]:
        """`frame`, its parent, and so on up to the root."""
        chain = [frame]
        while (link := self._links.get(chain[-1])) and link.parent not in chain:
            chain.append(link.parent)
        return chain

    def lookup(self, target: str, source: str, time: int) -> Floats:
        """The matrix that takes points from `source` to `target`, interpolated at `time`."""
        up, down = self.ancestors(source), self.ancestors(target)
        shared = next((frame for frame in up if frame in down), None)
        if shared is None:
            frames = sorted({*self._links, *(link.parent for link in self._links.values())})
            known = f"its frames are {', '.join(frames)}" if frames else "it has none"
            raise InputError(
                f"no transform joins the frames '{source}' and '{target}' in the bag's /tf and "
                f"/tf_static; {known}"
            )
        source_in_shared = self._compose(up[: up.index(shared)], time)
        return np.linalg.solve(self._compose(down[: down.index(shared)], time), source_in_shared)

    def _compose(self, frames: list[str], time: int) -> Floats:
        matrix: Floats = np.eye(4)
        for frame in frames:
            matrix = as_matrix(self._pose_at(frame, time)) @ matrix
        return matrix

    def _pose_at(self, frame: str, time: int) -> Pose:
        link = self._links[frame]
        samples = link.samples()
        later = bisect.bisect_right(samples, time, key=lambda sample: sample.stamp)
        nearest = samples[max(later - 1, 0)]
        if link.is_static or _never_moves(samples):
            return nearest.pose
        if 0 < later < len(samples):
            return _interpolate(nearest, samples[later], time)
        if abs(time - nearest.stamp) > HOLD:
            raise InputError(
                f"no transform from '{frame}' to '{link.parent}' at {time / SECOND:.3f} s: it is "
                f"known from {samples[0].stamp / SECOND:.3f} to {samples[-1].stamp / SECOND:.3f} s"
            )
        return nearest.pose


def as_matrix(pose: Pose) -> Floats:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = pose.axes, pose.position
    return matrix


def as_pose(matrix: Floats) -> Pose:
    return Pose.from_axes(matrix[:3, 3], matrix[:3, :3])


def _never_moves(samples: list[_Sample]) -> bool:
    """A fixed camera is often published on /tf, once or now and then."""
    return len({(*pose.position, *pose.orientation) for _, pose in samples}) == 1


def _interpolate(before: _Sample, after: _Sample, time: int) -> Pose:
    share = (time - before.stamp) / (after.stamp - before.stamp)
    turn = Slerp([0, 1], Rotation.from_quat([before.pose.orientation, after.pose.orientation]))
    position = (1 - share) * before.pose.position + share * after.pose.position
    return Pose(position, turn(share).as_quat())
