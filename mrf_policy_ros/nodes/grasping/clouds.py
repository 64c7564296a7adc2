"""Clouds and poses as ROS messages. `recordings.decoding` is the way back."""

import array
from collections.abc import Iterable

from geometry_msgs.msg import Point, PoseArray, PoseStamped, Quaternion
from geometry_msgs.msg import Pose as PoseMessage
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.perception.colors import Colors
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.recordings.writer import cloud_content


def cloud_message(
    header: Header, points: Floats, intensity: Floats | None = None, colors: Colors | None = None
) -> PointCloud2:
    """From points (n, 3) or an image of them, and perhaps a value or a colour for each."""
    content = cloud_content(PointField, points, colors, intensity)
    content["data"] = array.array("B", content["data"].tobytes())  # else checked byte by byte
    return PointCloud2(header=header, **content)


def poses_message(header: Header, poses: Iterable[Pose]) -> PoseArray:
    return PoseArray(header=header, poses=[pose_message(header, pose).pose for pose in poses])


def pose_message(header: Header, pose: Pose) -> PoseStamped:
    position = Point(**dict(zip("xyz", map(float, pose.position), strict=True)))
    orientation = Quaternion(**dict(zip("xyzw", map(float, pose.orientation), strict=True)))
    return PoseStamped(header=header, pose=PoseMessage(position=position, orientation=orientation))
