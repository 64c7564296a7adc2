"""An arm finds its own camera. `ros2 launch ... --show-args` lists the arguments."""

from launch import LaunchDescription

from mrf_policy_ros.bringup.calibrate import DEMO
from mrf_policy_ros.bringup.ros_launch import launch_description


def generate_launch_description() -> LaunchDescription:
    return launch_description(DEMO)
