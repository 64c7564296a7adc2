"""The recent past of a live /tf. Times `now` are steady, in s.

A robot sends hundreds of these messages a second and a teacher needs a few, so they are kept as
they came, and only those from around a cloud's arrival are ever decoded.
"""

from collections import deque
from contextlib import suppress

from rosbags.serde import SerdeError

from mrf_policy_ros.recordings.schemas import TRANSFORMS, ros2_types
from mrf_policy_ros.recordings.transforms import TransformTree

KEPT_BYTES = 64 * 2**20
WINDOW = 3.0
"""The seconds between the arrival of a cloud and of the transforms that are stamped around it."""


class LiveTransforms:
    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._static: dict[bytes, None] = {}
        self._moving: deque[tuple[float, bytes]] = deque()
        self._size = 0

    def add_static(self, data: bytes) -> None:
        """A serialized TFMessage."""
        self._static.pop(data, None)
        self._static[data] = None

    def add(self, data: bytes, now: float) -> None:
        """A serialized TFMessage."""
        self._moving.append((now, data))
        self._size += len(data)
        while self._size > KEPT_BYTES:
            self._size -= len(self._moving.popleft()[1])

    def tree(self, stamp: int, arrived: float) -> TransformTree:
        """The frames at `stamp`, which is that of a cloud that came at the time `arrived`."""
        tree = TransformTree([stamp], f"{self._topic} and {self._topic}_static")
        moving = [(data, False) for time, data in self._moving if abs(time - arrived) <= WINDOW]
        for data, is_static in [*((data, True) for data in self._static), *moving]:
            with suppress(SerdeError):
                tree.add_message(ros2_types().deserialize_cdr(data, TRANSFORMS), is_static)
        return tree
