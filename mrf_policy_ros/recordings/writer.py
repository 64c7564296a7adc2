"""Writes ROS 2 bags as sqlite3 with metadata version 8, which Humble and its successors read."""

import copy
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import Writer, WriterError

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.perception.colors import Colors
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.recordings.schemas import (
    CLOUD,
    POINT,
    POSE,
    POSES,
    SECOND,
    TRANSFORMS,
    ros2_types,
)

_FLOAT32 = 7
_REPLAY_DEPTH = 10  # rosbag2's own, whatever a bag says
_UNLIMITED = QosTime(0, 0)


class BagWriter:
    """A new bag at `path`. Use it in a `with`. Times are nanoseconds, and quaternions x, y, z, w.

    What is written stays in memory until `flush` or the end.
    A full disk is an OSError, and so is a bag that exists already.
    """

    _writer: Any

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        if any(mark in str(path) for mark in "?#%"):  # rosbags puts the path in a URI unquoted
            raise InputError(f"cannot write a bag to {path}: the path must not hold ?, # or %")
        self._connections: dict[str, Connection] = {}
        with self._reporting():
            self._writer = Writer(self.path, version=8)
            self._writer.open()
            # The file then changes only in `flush`, so a kill between two finds it consistent.
            self._database.execute("PRAGMA cache_spill = OFF")

    def __enter__(self) -> "BagWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add_topic(
        self, topic: str, message_type: str, *, latched: bool = False, reliable: bool = True
    ) -> None:
        """Says how `ros2 bag play` is to offer a topic, unless it has been written already."""
        if topic in self._connections:
            return
        qos = Qos(
            history=QosHistory.KEEP_LAST,
            depth=_REPLAY_DEPTH,
            reliability=QosReliability.RELIABLE if reliable else QosReliability.BEST_EFFORT,
            durability=QosDurability.TRANSIENT_LOCAL if latched else QosDurability.VOLATILE,
            deadline=_UNLIMITED,
            lifespan=_UNLIMITED,
            liveliness=QosLiveliness.AUTOMATIC,
            liveliness_lease_duration=_UNLIMITED,
            avoid_ros_namespace_conventions=False,
        )
        with self._reporting():
            self._connections[topic] = self._writer.add_connection(
                topic, message_type, typestore=ros2_types(), offered_qos_profiles=[qos]
            )

    def write_serialized(self, topic: str, message_type: str, time: int, data: bytes) -> None:
        self.add_topic(topic, message_type, latched=topic.endswith("/tf_static"))
        with self._reporting():
            self._writer.write(self._connections[topic], time, data)

    def write(self, topic: str, time: int, content: Any) -> None:
        """Writes a message that `message` has built."""
        data = ros2_types().serialize_cdr(content, content.__msgtype__)
        self.write_serialized(topic, content.__msgtype__, time, bytes(data))

    def write_cloud(
        self, topic: str, time: int, frame: str, points: ArrayLike, colors: Colors | None = None
    ) -> None:
        """`points` is (n, 3) or (rows, columns, 3), in metres, and `colors` has its shape."""
        self.write(topic, time, cloud_message(time, frame, points, colors))

    def write_point(self, topic: str, time: int, frame: str, position: ArrayLike) -> None:
        self.write(topic, time, message(POINT, header(time, frame), _geometry("Point", position)))

    def write_pose(
        self, topic: str, time: int, frame: str, position: ArrayLike, orientation: ArrayLike
    ) -> None:
        self.write(topic, time, message(POSE, header(time, frame), _pose(position, orientation)))

    def write_poses(self, topic: str, time: int, frame: str, poses: Iterable[Pose]) -> None:
        listed = [_pose(pose.position, pose.orientation) for pose in poses]
        self.write(topic, time, message(POSES, header(time, frame), listed))

    def write_transform(
        self,
        time: int,
        parent: str,
        child: str,
        position: ArrayLike,
        orientation: ArrayLike,
        *,
        static: bool = False,
    ) -> None:
        """Writes the pose of `child` in `parent` to /tf, or to /tf_static."""
        content = transform_message(time, parent, child, position, orientation)
        self.write("/tf_static" if static else "/tf", time, content)

    def flush(self) -> None:
        """Makes what has been written a whole bag on disk, even if the process is killed next."""
        with self._reporting():
            self._database.commit()
        # rosbags writes metadata.yaml only as it closes, so close a twin that owns no database.
        twin = copy.copy(self._writer)
        twin.storage = SimpleNamespace(path=twin.storage.path, close=lambda *_: None)
        twin.close()

    def close(self) -> None:
        try:
            with self._reporting():
                self._writer.close()
        finally:
            self._writer.abort()

    @property
    def _database(self) -> sqlite3.Connection:
        return self._writer.storage.conn

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, WriterError) as error:
            raise OSError(f"cannot write to {self.path}: {error}") from error


def message(message_type: str, *fields: Any, **named_fields: Any) -> Any:
    """A message of a standard type. Every field must be given; arrays of numbers are numpy's."""
    return ros2_types().types[message_type](*fields, **named_fields)


def header(time: int, frame: str = "") -> Any:
    stamp = message("builtin_interfaces/msg/Time", *divmod(time, SECOND))
    return message("std_msgs/msg/Header", stamp, frame)


def cloud_message(time: int, frame: str, points: ArrayLike, colors: Colors | None = None) -> Any:
    field = partial(message, "sensor_msgs/msg/PointField")
    return message(CLOUD, header(time, frame), **cloud_content(field, points, colors))


def cloud_content(
    field: Callable[..., Any],
    points: ArrayLike,
    colors: Colors | None = None,
    intensity: ArrayLike | None = None,
) -> dict[str, Any]:
    """All of a PointCloud2 but its header. `field` makes a PointField, of rosbags or of rclpy."""
    xyz = np.asarray(points, "<f4")
    columns = dict(zip("xyz", np.moveaxis(xyz, -1, 0), strict=True))
    if colors is not None:  # as PCL packs it: in the bits of a float
        columns["rgb"] = (colors @ np.array([1 << 16, 1 << 8, 1])).astype("<u4").view("<f4")
    if intensity is not None:
        columns["intensity"] = np.asarray(intensity, "<f4")
    height, width = np.atleast_2d(columns["x"]).shape
    return {
        "height": height,
        "width": width,
        "fields": [
            field(name=name, offset=4 * index, datatype=_FLOAT32, count=1)
            for index, name in enumerate(columns)
        ],
        "is_bigendian": False,
        "point_step": 4 * len(columns),
        "row_step": 4 * len(columns) * width,
        "data": np.stack(list(columns.values()), axis=-1).ravel().view(np.uint8),
        "is_dense": bool(np.isfinite(xyz).all()),
    }


def transform_message(
    time: int, parent: str, child: str, position: ArrayLike, orientation: ArrayLike
) -> Any:
    motion = message(
        "geometry_msgs/msg/Transform", _geometry("Vector3", position), _quaternion(orientation)
    )
    stamped = message("geometry_msgs/msg/TransformStamped", header(time, parent), child, motion)
    return message(TRANSFORMS, [stamped])


def _pose(position: ArrayLike, orientation: ArrayLike) -> Any:
    return message("geometry_msgs/msg/Pose", _geometry("Point", position), _quaternion(orientation))


def _quaternion(orientation: ArrayLike) -> Any:
    return _geometry("Quaternion", orientation)


def _geometry(name: str, values: ArrayLike) -> Any:
    return message(f"geometry_msgs/msg/{name}", *np.asarray(values, float).tolist())
