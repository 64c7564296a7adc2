"""A bag's camera: its clouds or its depth images, each with its calibration and colour."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Ints
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.recordings.bag import Bag, Message
from mrf_policy_ros.recordings.camera_frames import FrameAssembler
from mrf_policy_ros.recordings.images import (
    MAX_SKEW,
    CameraFrame,
    check_fit,
    decode_color,
    decode_depth,
    holds_depth,
)
from mrf_policy_ros.recordings.schemas import (
    CAMERA_INFO,
    CLOUD,
    COMPRESSED_IMAGE,
    IMAGE,
    SECOND,
    frame_name,
    stamp_of,
)
from mrf_policy_ros.recordings.settings import CameraTopics, camera_info_beside
from mrf_policy_ros.recordings.storage import Times

_OUR_OWN_CLOUD = "policy/values"  # a recorded run has it, and it is no camera's
_KEPT = 64  # messages by which depth and colour may be apart: 2 s at 30 Hz


class BagCamera:
    """Reads the `chosen` topics, and finds those left empty. Clouds go before depth images.

    With no camera chosen, it is the first of the `preferred` ones that the bag has. Colour that
    cannot be used goes to `warn`, unless it was named.
    """

    def __init__(
        self,
        bag: Bag,
        chosen: CameraTopics,
        warn: Callable[[str], None],
        *preferred: CameraTopics,
        finds_color: bool = True,
    ) -> None:
        self._bag, self._warn = bag, warn
        self._chosen = chosen = _completed(chosen, preferred, bag)
        self._info_topic = ""
        clouds = [name for name in bag.topics(CLOUD) if not name.endswith(_OUR_OWN_CLOUD)]
        has_only_images = bag.topics(IMAGE, COMPRESSED_IMAGE) and not clouds
        if chosen.depth_topic or (has_only_images and not chosen.cloud_topic):
            self.topic = self._depth_topic()
            self._info_topic = self._camera_info_topic()
        else:
            clouds = list(bag.topics(CLOUD)) if chosen.cloud_topic else clouds
            self.topic = self._choose("point cloud", clouds, "cloud_topic", CLOUD)
        self._calibrations = self._read_calibrations()
        self._color_topic = self._matching_color_topic() if finds_color else ""

    def __len__(self) -> int:
        return self._bag.topics()[self.topic]

    def stamps(self) -> Ints:
        """(n, 2): each frame's stamp and time of receipt."""
        rows = [(stamp_of(each.content), each.time) for each in self._bag.messages([self.topic])]
        return np.array(rows, dtype=np.int64).reshape(-1, 2)

    def frames(
        self, times: Times = None, limit: int | None = None
    ) -> Iterator[tuple[int, CameraFrame]]:
        """All frames, or those received at `times`, each with its time of receipt."""
        missing = 0
        for time, frame in self._paired(islice(self._bag.messages([self.topic], times), limit)):
            missing += frame.color is None
            yield time, replace(frame, camera_info=self._calibration_at(time))
        if missing and self._color_topic:
            self._warn(
                f"{self._bag.path}: {missing} frame(s) go without colour: no image on "
                f"{self._color_topic} is stamped within {MAX_SKEW / SECOND:g} s of them"
            )

    def _paired(self, depths: Iterator[Message]) -> Iterator[tuple[int, CameraFrame]]:
        """Plays both topics to an assembler, until the last of `depths` has its colour."""
        assembler = FrameAssembler(self.topic, False, bool(self._color_topic), _KEPT)
        colors = self._bag.messages([self._color_topic] if self._color_topic else [])
        received: deque[int] = deque()
        upcoming = next(depths, None)
        for color in chain(colors, [None]):
            while upcoming and (color is None or upcoming.time <= color.time):
                assembler.add(upcoming.content, upcoming.time / SECOND)
                received.append(upcoming.time)
                frames, upcoming = assembler.take(upcoming.time / SECOND), next(depths, None)
                yield from ((received.popleft(), frame) for frame in frames)
            if not (upcoming or received):
                return
            if color:
                assembler.add_color(color.content, color.time / SECOND)
            frames = assembler.take(color.time / SECOND) if color else assembler.take()
            yield from ((received.popleft(), frame) for frame in frames)

    def _choose(self, noun: str, candidates: list[str], setting: str, kind: str = IMAGE) -> str:
        if not candidates:
            raise self._bag.lacks(noun, kind)
        option, chosen = "--" + setting.replace("_", "-"), getattr(self._chosen, setting)
        return self._bag.choose_among(noun, candidates, chosen=chosen, option=option)

    def _first(self, topic: str) -> Any:
        return next((each.content for each in self._bag.messages([topic])), None)

    def _image_topics(self, depth: bool) -> list[str]:
        """An image that is there both raw and compressed counts once."""
        topics = self._bag.topics(IMAGE, COMPRESSED_IMAGE)
        named = self._chosen.depth_topic or self._chosen.color_topic
        distinct = [name for name in topics if named or name.rpartition("/")[0] not in topics]
        firsts = {name: self._first(name) for name in distinct}
        return [name for name, first in firsts.items() if first and holds_depth(first) == depth]

    def _depth_topic(self) -> str:
        candidates = self._image_topics(depth=True)
        if not candidates:
            raise self._bag.lacks("point cloud or depth image", "colour alone is not enough")
        if not self._chosen.depth_topic:
            for word in ("depth", "aligned_depth_to_color"):  # infrared has 16 bits too
                candidates = [name for name in candidates if word in name] or candidates
        return self._choose("depth image", candidates, "depth_topic")

    def _camera_info_topic(self) -> str:
        candidates = list(self._bag.topics(CAMERA_INFO))
        if not self._chosen.camera_info_topic and camera_info_beside(self.topic) in candidates:
            return camera_info_beside(self.topic)
        noun = "calibration for its depth images"
        return self._choose(noun, candidates, "camera_info_topic", CAMERA_INFO)

    def _read_calibrations(self) -> list[Message]:
        """The first, and each that differs from the one before."""
        kept: list[Message] = []
        last = None
        for each in self._bag.messages([self._info_topic] if self._info_topic else []):
            if last != (last := str({**vars(each.content), "header": None})):
                kept.append(each)
        if self._info_topic and not kept:
            raise self._bag.error(f"has no calibration on {self._info_topic} that can be decoded")
        return kept

    def _calibration_at(self, time: int) -> Any:
        """The latest by then. A calibration is sent with its image, and may arrive just after."""
        known = [each for each in self._calibrations if each.time <= time + MAX_SKEW // 10]
        return (known[-1:] or self._calibrations)[0].content if self._calibrations else None

    def _matching_color_topic(self) -> str:
        """The chosen topic or, for depth images, the one that is registered to them."""
        if self._chosen.color_topic:
            return self._choose("colour image", self._image_topics(depth=False), "color_topic")
        if not self._info_topic or not (candidates := self._image_topics(depth=False)):
            return ""
        faults = {name: self._misfit(self._first(name)) for name in candidates}
        if fitting := [name for name in candidates if not faults[name]]:
            colored = [name for name in fitting if "infra" not in name and "/ir/" not in name]
            return self._choose("colour image", colored, "color_topic") if colored else ""
        for name, fault in faults.items():
            self._warn(f"{self._bag.path}: left out {name}: {fault}")
        return ""

    def _misfit(self, color: Any) -> str:
        depth = self._first(self.topic)
        frames = [frame_name(each.header.frame_id) for each in (color, depth)]
        if all(frames) and frames[0] != frames[1]:
            return (
                f"it is in the frame '{frames[0]}', but the depth is in '{frames[1]}'. Record "
                "depth that is registered to it or, if this is, name it with --color-topic"
            )
        try:
            check_fit(decode_color(color), decode_depth(depth).shape)
        except InputError as error:
            return str(error)
        return ""


def _completed(chosen: CameraTopics, preferred: Iterable[CameraTopics], bag: Bag) -> CameraTopics:
    for camera in () if chosen.cloud_topic or chosen.depth_topic else preferred:
        topics = camera.as_dict().items()
        found = {key: name for key, name in topics if name and len(bag.topics_named(name)) == 1}
        if found.keys() & {"cloud_topic", "depth_topic"}:
            return replace(chosen, **{key: getattr(chosen, key) or found[key] for key in found})
    return chosen
