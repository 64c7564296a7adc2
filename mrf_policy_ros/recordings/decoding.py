"""Clouds and poses out of messages, whether `rosbags` or rclpy made them."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.perception.colors import Colors
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.settings import MAX_POINTS
from mrf_policy_ros.recordings.schemas import frame_name, stamp_of

COLOR_FIELDS = (
    ("rgb",),
    ("rgba",),
    ("red", "green", "blue"),
    ("r", "g", "b"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
)
# PointField's datatypes, which count from 1.
_DATATYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"], start=1))


@dataclass(frozen=True, eq=False)
class Cloud:
    """A cloud as it was recorded.

    Attributes:
        points: (rows, columns, 3) if it is ordered, not finite where there is no reading.
            Otherwise (n, 3), all finite.
        viewpoint: (3,) the sensor; None is the origin.
        colors: In the shape of `points`, or None.
    """

    points: Floats
    frame: str = ""
    stamp: int = 0
    viewpoint: Floats | None = None
    colors: Colors | None = None

    @property
    def nbytes(self) -> int:
        return self.points.nbytes + (0 if self.colors is None else self.colors.nbytes)

    @classmethod
    def from_table(cls, table: Any, colors: Colors | None, **details: Any) -> "Cloud":
        """From an array (rows, columns) with the fields x, y and z. One row means no order."""
        if min(table.shape) > 1:
            points = np.stack([table[axis] for axis in "xyz"], axis=-1)
        else:
            x, y, z = (table[axis] for axis in "xyz")
            finite = np.isfinite(x) & np.isfinite(y) & np.isfinite(z)
            points = np.stack([x[finite], y[finite], z[finite]], axis=-1)
            colors = None if colors is None else colors[finite]
        points = points.astype(np.result_type(points.dtype, np.float32), copy=False)
        return cls(points, colors=colors, **details)


def decode_cloud(message: Any) -> Cloud:
    """Reads a PointCloud2's fields by offset and declared type, and trusts little else."""
    table, colors = point_table(message), None
    with suppress(InputError):  # a colour field that makes no sense must not cost the points
        if names := color_fields([field.name for field in message.fields]):
            colors = colors_of(point_table(message, names), names)
    frame = frame_name(message.header.frame_id)
    return Cloud.from_table(table, colors, frame=frame, stamp=stamp_of(message))


def color_fields(found: Collection[str]) -> tuple[str, ...]:
    """Those of a cloud's fields that hold its colour: one packed, three apart, or none."""
    return next((names for names in COLOR_FIELDS if set(names) <= set(found)), ())


def colors_of(table: Any, names: tuple[str, ...]) -> Colors:
    """(..., 3) from an array with the `color_fields`."""
    if len(names) == 1:
        packed = table[names[0]]
        if packed.itemsize != 4:
            raise InputError(f"the field {names[0]} has {packed.itemsize} bytes, and not 4")
        bits = packed.astype(packed.dtype.newbyteorder("=")).view(np.uint32)
        return np.stack([bits >> 16, bits >> 8, bits], axis=-1).astype(np.uint8)
    channels = np.nan_to_num(np.stack([table[name] for name in names], axis=-1))
    brightest = channels.max(initial=0)
    if channels.dtype.kind == "f" and brightest <= 1:
        channels = np.round(channels * 255)
    return (channels // 256 if brightest > 255 else channels).astype(np.uint8)


def point_table(message: Any, names: Sequence[str] = "xyz") -> Any:
    """A view (height, width) of a PointCloud2's data, with the named fields."""
    shape = (message.height, message.width)
    check_size(shape[0] * shape[1])
    if 0 in shape:
        return np.empty((1, 0), [(name, np.float32) for name in names])
    layout = _point_type(message, names)
    return np.ndarray(shape, layout, message.data, strides=(_row_step(message), message.point_step))


def decode_pose(position: Any, orientation: Any) -> Pose:
    """From the two parts of a Pose or of a Transform. The quaternion is normalised."""
    xyz = np.array([position.x, position.y, position.z])
    xyzw = np.array([orientation.x, orientation.y, orientation.z, orientation.w])
    if not np.isfinite([*xyz, *xyzw]).all():
        raise InputError("the pose holds NaN or infinity")
    if not 1e-6 < np.abs(xyzw).max() < 1e6:
        raise InputError(f"the quaternion {xyzw.tolist()} is not a rotation")
    return Pose(xyz, xyzw / np.linalg.norm(xyzw))


def decode_carry(message: Any) -> tuple[Pose, ...]:
    """The poses of a PoseArray, from a closing to a release."""
    if len(message.poses) < 2:
        raise InputError("a carry needs two poses or more: from the closing to the release")
    return tuple(decode_pose(pose.position, pose.orientation) for pose in message.poses)


def decode_place(position: Any) -> Pose:
    """From a Point, where the orientation does not matter."""
    return decode_pose(position, SimpleNamespace(x=0, y=0, z=0, w=1))


def check_size(points: int) -> None:
    if points > MAX_POINTS:
        raise InputError(f"the cloud has {points:,} points; the limit is {MAX_POINTS:,}")


def check_fields(found: list[str], needed: Sequence[str] = "xyz") -> None:
    if not set(needed) <= set(found):
        raise InputError(f"the cloud needs the fields {', '.join(needed)}, but has {found}")


def _point_type(message: Any, names: Sequence[str]) -> "np.dtype[Any]":
    fields = {field.name: field for field in message.fields}
    check_fields(list(fields), names)
    order = ">" if message.is_bigendian else "<"
    layout: Any = {}
    for name in names:
        offset, datatype = fields[name].offset, fields[name].datatype
        if datatype not in _DATATYPES:
            raise InputError(f"the cloud's field {name} has the unknown datatype {datatype}")
        layout[name] = (np.dtype(order + _DATATYPES[datatype]), offset)
        if offset + layout[name][0].itemsize > message.point_step:
            raise InputError(
                f"the cloud's field {name}, at offset {offset}, does not fit in a point_step of "
                f"{message.point_step}"
            )
    return np.dtype(layout)


def _row_step(message: Any) -> int:
    """The declared step where it fits the data's length. Drivers leave it stale, or zero."""
    size, packed = len(message.data), message.width * message.point_step
    if message.row_step > packed and (message.height - 1) * message.row_step + packed <= size:
        return int(message.row_step)
    if message.height * packed > size:
        raise InputError(
            f"the cloud is cut short: {message.width} x {message.height} points of "
            f"{message.point_step} bytes do not fit in its {size} bytes of data"
        )
    return int(packed)
