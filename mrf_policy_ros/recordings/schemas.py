"""The standard message types. They are built in, so a bag needs no definitions of its own."""

import functools
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

CLOUD = "sensor_msgs/msg/PointCloud2"
IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
POINT = "geometry_msgs/msg/PointStamped"
POSE = "geometry_msgs/msg/PoseStamped"
POSES = "geometry_msgs/msg/PoseArray"
JOINT_STATE = "sensor_msgs/msg/JointState"
FLOAT_ARRAY = "std_msgs/msg/Float64MultiArray"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
OLD_TRANSFORMS = "tf/msg/tfMessage"

SECOND = 10**9
"""Times and stamps are whole nanoseconds: a float cannot tell today's stamps apart."""


@functools.cache
def ros2_types() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


@functools.cache
def ros1_types() -> Typestore:
    types = get_typestore(Stores.ROS1_NOETIC)
    for name in (TRANSFORMS, OLD_TRANSFORMS):
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return types


def stamp_of(message: Any) -> int:
    """The header's stamp in nanoseconds, for a message of `rosbags` or of rclpy."""
    return int(message.header.stamp.sec) * SECOND + int(message.header.stamp.nanosec)


def frame_name(frame_id: str) -> str:
    """ROS 1 often starts a frame with a slash, which tf2 ignores."""
    return frame_id.lstrip("/")
