"""The flags that say how to read clouds, depth images and bags, and the clouds that they give."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mrf_policy_ros.cli.flags import add_flags, settings_from
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.perception.depth_image import depth_points
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.bag_camera import BagCamera
from mrf_policy_ros.recordings.cloud_files import is_cloud_file, read_cloud_file
from mrf_policy_ros.recordings.decoding import Cloud
from mrf_policy_ros.recordings.image_files import (
    is_image_file,
    read_calibration,
    read_color_file,
    read_depth_file,
)
from mrf_policy_ros.recordings.images import is_rectified, painted
from mrf_policy_ros.recordings.settings import TEACHERS_CAMERA, USUAL_CAMERA, CameraTopics


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    kinds = "a .pcd, a .ply, a 16-bit depth image or a rosbag"
    add("paths", nargs="*", action="extend", metavar="FILE", help=kinds)
    add("--camera", metavar="YAML", help="a depth image's calibration, as ROS saves it")
    add("--color", metavar="IMAGE", help="the colour of a depth image or of an ordered cloud")
    add("--limit", type=int, metavar="N", help="read at most N clouds from each bag")
    add_flags(parser, "a bag's topics", CameraTopics)


def is_bag(path: str) -> bool:
    return not (is_cloud_file(path) or is_image_file(path))


@dataclass(frozen=True)
class Inputs:
    """What those flags say. The clouds are in units of `scene.scale`."""

    paths: list[str]
    camera: str | None
    color: str | None
    limit: int | None
    topics: CameraTopics
    scene: SceneSettings

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace, scene: SceneSettings) -> "Inputs":
        paths, limit, color = arguments.paths, arguments.limit, arguments.color
        if not paths:
            needs = "--color needs its depth image or ordered cloud: " if color else ""
            raise InputError(f"{needs}name at least one FILE")
        if limit is not None and limit < 1:
            raise InputError(f"--limit is {limit}, but must be at least 1")
        if color and (len(paths) > 1 or is_bag(paths[0])):
            raise InputError(
                "--color goes with one depth image or ordered cloud. A bag takes --color-topic"
            )
        if arguments.camera and not any(map(is_image_file, paths)):
            raise InputError("--camera goes with a depth image. A bag takes --camera-info-topic")
        topics = settings_from(arguments, CameraTopics)
        if topics.cloud_topic and topics.depth_topic:
            raise InputError("a bag is read by --cloud-topic or by --depth-topic, not by both")
        return cls(paths, arguments.camera, color, limit, topics, scene)

    def read_file(self, path: str) -> Cloud:
        """The cloud of a file that is no bag."""
        cloud = self._read_depth(path) if is_image_file(path) else read_cloud_file(path)
        if not self.color:
            return cloud
        colors = read_color_file(self.color)
        try:
            return painted(cloud, colors)
        except InputError as error:
            raise InputError(f"{path} with {self.color}: {error}") from error

    def bag_camera(self, bag: Bag, warn: Callable[[str], None]) -> BagCamera:
        return BagCamera(bag, self.topics, warn, USUAL_CAMERA, TEACHERS_CAMERA)

    def _read_depth(self, path: str) -> Cloud:
        depth = read_depth_file(path)
        if not self.camera:
            raise InputError(
                f"{path} is a depth image, so give its calibration: --camera FILE.yaml"
            )
        calibration = read_calibration(self.camera, is_rectified(Path(path).name))
        try:
            return Cloud(depth_points(depth, calibration, self.scene))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
