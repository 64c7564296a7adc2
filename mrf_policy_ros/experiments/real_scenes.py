"""Real captures with labelled handles, for teaching the packaged model and for measuring."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.demonstration import Demonstration
from mrf_policy_ros.perception.depth_image import Intrinsics, depth_points
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.scene import Scene, read_scene
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.perception.surface import unit
from mrf_policy_ros.recordings.cloud_files import is_cloud_file, read_cloud_file
from mrf_policy_ros.recordings.decoding import Cloud
from mrf_policy_ros.recordings.image_files import read_color_file, read_depth_file

_TOLERANCE = 0.01  # m beyond a handle's radius, which still counts as on it


@dataclass(frozen=True, eq=False)
class SeenHandle:
    """Points, (k, 3), along the visible surface of the handle of a `kind` of object."""

    kind: str
    points: Floats
    radius: float

    def distances(self, points: Floats) -> Floats:
        """(n,) how far each of `points` lies beyond its radius."""
        return cKDTree(self.points).query(points)[0] - self.radius


@dataclass(frozen=True, eq=False)
class RealScene:
    """One capture, in metres and in the camera's frame. `source` names the data set."""

    name: str
    source: str
    cloud: Cloud
    handles: tuple[SeenHandle, ...] = ()

    @cached_property
    def scene(self) -> Scene:
        return read_scene(self.cloud.points, None, SceneSettings(), self.cloud.colors)

    def is_on_handle(self, position: Floats, kind: str | None = None) -> bool:
        return any(
            handle.distances(position[None])[0] <= _TOLERANCE
            for handle in self.handles
            if kind in (None, handle.kind)
        )


def read_scenes(manifest: Path) -> Iterator[RealScene]:
    """The captures that a `scenes.json` lists. docs/grasp-method.md describes the file."""
    for entry in json.loads(manifest.read_text())["scenes"]:
        colors = read_color_file(manifest.parent / entry["color"]) if entry.get("color") else None
        handles = (
            SeenHandle(h["object"], np.array(h["points"]), h["radius"]) for h in entry["handles"]
        )
        cloud = Cloud(_points(manifest.parent / entry["file"], entry), colors=colors)
        yield RealScene(entry["name"], entry["source"], cloud, tuple(handles))


def mug_demonstration(capture: RealScene) -> Demonstration:
    """A scripted grasp: the middle of the mug's handle, from the camera's side."""
    line = next(handle.points for handle in capture.handles if handle.kind == "mug")
    middle = len(line) // 2
    x = unit(line[middle + 1] - line[middle - 1])
    z = unit(line[middle] - (line[middle] @ x) * x)
    grasp = Pose.from_axes(line[middle], np.column_stack([x, np.cross(z, x), z]))
    cloud = capture.cloud
    return Demonstration(
        capture.name, cloud.points, grasp, source=capture.name, colors=cloud.colors
    )


def _points(file: Path, entry: dict[str, Any]) -> Floats:
    if is_cloud_file(file):
        return read_cloud_file(file).points
    depth, scale = read_depth_file(file), entry["depth_scale"]
    calibration = Intrinsics(depth.shape[1], depth.shape[0], **entry["intrinsics"])
    return scale * depth_points(depth, calibration, SceneSettings(scale=scale))
