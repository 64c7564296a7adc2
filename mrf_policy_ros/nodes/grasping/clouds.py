"""Clouds and poses as ROS messages. `recordings.decoding` is the way back."""

import array

import numpy as np
from geometry_msgs.msg import Point, PoseStamped, Quaternion
from geometry_msgs.msg import Pose as PoseMessage
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.perception.geometry import Pose


def cloud_message(header: Header, points: Floats, intensity: Floats | None = None) -> PointCloud2:
    """From points (n, 3) or an image of them (height, width, 3), and perhaps a value for each."""
    names = ["x", "y", "z"]
    if intensity is not None:
        names.append("intensity")
        points = np.concatenate([points, intensity[..., None]], axis=-1)
    table = np.asarray(points if points.ndim == 3 else points[None], "<f4")
    height, width, _ = table.shape
    return PointCloud2(
        header=header,
        height=height,
        width=width,
        fields=[
            PointField(name=name, offset=4 * column, datatype=PointField.FLOAT32, count=1)
            for column, name in enumerate(names)
        ],
        point_step=4 * len(names),
        row_step=4 * len(names) * width,
        data=array.array("B", table.tobytes()),  # any other type is checked byte by byte
        is_dense=bool(np.isfinite(table).all()),
    )


def pose_message(header: Header, pose: Pose) -> PoseStamped:
    position = Point(**dict(zip("xyz", map(float, pose.position), strict=True)))
    orientation = Quaternion(**dict(zip("xyzw", map(float, pose.orientation), strict=True)))
    return PoseStamped(header=header, pose=PoseMessage(position=position, orientation=orientation))
