"""/tf and /tf_static by tf2's rules, as homogeneous matrices (4, 4).

Where tf2 would refuse to extrapolate, a frame is held still: briefly, or always if it never moves.
"""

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
from mrf_policy_ros.recordings.decoding import Cloud, decode_pose
from mrf_policy_ros.recordings.schemas import (
    OLD_TRANSFORMS,
    SECOND,
    TRANSFORMS,
    frame_name,
    stamp_of,
)

HOLD = SECOND // 2
"""How long before its first sample and after its last a moving frame is taken to stand still."""
MAX_GAP = 10 * SECOND
"""The longest silence that is interpolated across: as much as tf2's buffer holds by default."""


class NoTransform(InputError):
    """Nothing joins two frames at some time. Live, it may be still on its way."""


class _Sample(NamedTuple):
    stamp: int
    parent: str
    pose: Pose

    @property
    def place(self) -> tuple[Any, ...]:
        return self.parent, *self.pose.position, *self.pose.orientation


@dataclass
class _Link:
    """A frame's pose in its parent: the first and last sample between the times of interest."""

    child: str
    is_static: bool
    first: _Sample
    moves: bool = False
    ends: dict[int, tuple[_Sample, _Sample]] = field(default_factory=dict)

    def add(self, interval: int, sample: _Sample) -> None:
        self.moves = self.moves or sample.place != self.first.place
        first, last = self.ends.get(interval, (sample, sample))
        self.ends[interval] = (
            sample if sample.stamp <= first.stamp else first,
            sample if sample.stamp >= last.stamp else last,
        )

    def at(self, time: int) -> _Sample:
        if not self.moves:  # a fixed camera is often published on /tf, once or now and then
            return self.first
        samples = [sample for interval in sorted(self.ends) for sample in self.ends[interval]]
        later = bisect.bisect_right(samples, time, key=lambda sample: sample.stamp)
        before, after = samples[max(later - 1, 0)], samples[min(later, len(samples) - 1)]
        is_between = 0 < later < len(samples)
        if is_between and (after.stamp - before.stamp <= MAX_GAP or before.place == after.place):
            return _interpolate(before, after, time) if before.parent == after.parent else before
        for sample in (before, after):
            if abs(time - sample.stamp) <= HOLD:
                return sample
        first, last = (before, after) if is_between else (samples[0], samples[-1])
        raise NoTransform(
            f"no transform from '{self.child}' to '{before.parent}' at {time / SECOND:.3f} s: it "
            f"{'has a gap' if is_between else 'is known'} from {first.stamp / SECOND:.3f} to "
            f"{last.stamp / SECOND:.3f} s"
        )


class TransformTree:
    """Answers for the `times` that it was made for, so that it need not keep a long recording.

    `origin` says in messages where the transforms came from.
    """

    def __init__(self, times: Iterable[int], origin: str = "/tf and /tf_static") -> None:
        self._times, self._origin = sorted(set(times)), origin
        self._links: dict[str, _Link] = {}
        self._frames: set[str] = set()

    def read(self, bag: Bag, cloud_topic: str, tf_topic: str = "") -> None:
        """Adds the transforms that go with `cloud_topic`, or those of `tf_topic`.

        Every split is read, since /tf_static is only in the first.
        """
        found = [name for name in bag.topics(TRANSFORMS, OLD_TRANSFORMS) if _is_tf(name)]
        topics = _chosen_topics(bag, tf_topic) if tf_topic else _nearest_topics(found, cloud_topic)
        self._origin = f"the bag's {' and '.join(topics or ['/tf and /tf_static'])}"
        if others := [name for name in found if name not in topics]:
            self._origin += f" (--tf-topic chooses another of its trees: {', '.join(others)})"
        for namespace in sorted(set(map(_namespace, topics)), key=len):  # the innermost prevails
            outer, self._links = self._links, {}
            for topic, _, content in bag.messages(
                [t for t in topics if _namespace(t) == namespace]
            ):
                self.add_message(content, is_static=topic.endswith("_static"))
            self._links = outer | self._links

    def add_message(self, message: Any, is_static: bool) -> None:
        """Adds a TFMessage. Messages must be added in the order in which they arrived."""
        for each in message.transforms:
            motion = (each.transform.translation, each.transform.rotation)
            self.add(each, frame_name(each.child_frame_id), *motion, is_static)

    def add(
        self, stamped: Any, child: str, position: Any, orientation: Any, is_static: bool = False
    ) -> None:
        """Adds the pose of `child` in the frame of `stamped`. Like tf2, it ignores a bad one."""
        parent, stamp = frame_name(stamped.header.frame_id), stamp_of(stamped)
        if not parent or not child or parent == child:
            return
        with suppress(InputError):
            sample = _Sample(stamp, parent, decode_pose(position, orientation))
            self._frames.update((parent, child))
            link = self._links.get(child)
            if link is None or link.is_static or is_static:  # then the last to arrive wins
                link = self._links[child] = _Link(child, is_static, sample)
            link.add(bisect.bisect_left(self._times, stamp), sample)

    def parent(self, frame: str, time: int) -> str:
        return self._links[frame].at(time).parent

    def root(self, frame: str, time: int) -> str:
        chain, fault = self._climb(frame, time)
        if fault:
            raise fault
        return list(chain)[-1]

    def lookup(self, target: str, source: str, time: int) -> Floats:
        """The matrix that takes points from `source` to `target`, interpolated at `time`."""
        (up, up_fault), (down, down_fault) = self._climb(source, time), self._climb(target, time)
        for shared in up:
            if shared in down:
                return np.linalg.solve(down[shared], up[shared])
        fault = {source, target} <= self._frames and (up_fault or down_fault)
        raise fault or self._unjoined(source, target)

    def into_cloud(self, pose: Floats, frame: str, cloud: Cloud) -> tuple[Pose, str, Floats]:
        """Carries `pose` (4, 4) from `frame`, which stands still, into the cloud's.

        Also returns a frame that stands still, and the matrix from the cloud's frame to it.
        """
        to_fixed = self.lookup(frame, cloud.frame, cloud.stamp)
        carried = as_pose(np.linalg.solve(to_fixed, pose))
        if frame == cloud.frame:
            with suppress(InputError):  # the transform is not needed here, but lets views be pooled
                root = self.root(frame, cloud.stamp)
                frame, to_fixed = root, self.lookup(root, cloud.frame, cloud.stamp)
        return carried, frame, to_fixed

    def _climb(self, frame: str, time: int) -> tuple[dict[str, Floats], InputError | None]:
        """The pose of `frame` in itself and in each ancestor, and what ended the climb early."""
        chain: dict[str, Floats] = {frame: np.eye(4)}
        while link := self._links.get(frame):
            try:
                _, parent, pose = link.at(time)
            except InputError as fault:
                return chain, fault
            if parent in chain:
                break
            chain[parent], frame = as_matrix(pose) @ chain[frame], parent
        return chain, None

    def _unjoined(self, source: str, target: str) -> InputError:
        if not (source and target):
            return InputError(f"a frame_id is empty, so nothing joins it to '{source or target}'")
        frames = sorted(self._frames)
        known = f"its frames are {', '.join(frames)}" if frames else "it has none"
        return NoTransform(
            f"no transform joins the frames '{source}' and '{target}' in {self._origin}; {known}"
        )


def as_matrix(pose: Pose) -> Floats:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = pose.axes, pose.position
    return matrix


def as_pose(matrix: Floats) -> Pose:
    return Pose.from_axes(matrix[:3, 3], matrix[:3, :3])


def _interpolate(before: _Sample, after: _Sample, time: int) -> _Sample:
    share = (time - before.stamp) / (after.stamp - before.stamp)
    turn = Slerp([0, 1], Rotation.from_quat([before.pose.orientation, after.pose.orientation]))
    position = (1 - share) * before.pose.position + share * after.pose.position
    return _Sample(time, before.parent, Pose(position, turn(share).as_quat()))


def _is_tf(topic: str) -> bool:
    return topic.rpartition("/")[2] in ("tf", "tf_static")


def _namespace(topic: str) -> str:
    """With a slash at either end, so that /r1/ is no prefix of /r10/."""
    return f"/{topic.lstrip('/')}".rpartition("/")[0] + "/"


def _nearest_topics(topics: list[str], cloud_topic: str) -> list[str]:
    """The tf and the tf_static whose namespace is the longest prefix of the cloud's topic."""
    if len(set(map(_namespace, topics))) == 1:
        return topics
    enclosing = [name for name in topics if _namespace(cloud_topic).startswith(_namespace(name))]
    by_kind = {name.rpartition("/")[2]: name for name in sorted(enclosing, key=len)}
    return sorted(by_kind.values())


def _chosen_topics(bag: Bag, tf_topic: str) -> list[str]:
    found = bag.topics(TRANSFORMS, OLD_TRANSFORMS)
    name = tf_topic.strip("/").removesuffix("_static")
    if topics := [topic for topic in found if topic.strip("/") in (name, f"{name}_static")]:
        return topics
    raise bag.error(f"has no transforms on '{tf_topic}'. It has: {', '.join(found) or 'none'}")
