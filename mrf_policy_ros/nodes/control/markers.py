"""A shape as a marker, for RViz or Foxglove."""

from pathlib import Path

import numpy as np
from geometry_msgs.msg import Point, Quaternion, Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.robots.robot import Shape

_TYPES = {
    "box": Marker.CUBE,
    "cylinder": Marker.CYLINDER,
    "sphere": Marker.SPHERE,
    "mesh": Marker.MESH_RESOURCE,
}


def shape_marker(name: str, shape: Shape, link_pose: Floats, frame: str) -> Marker:
    pose, size = link_pose @ shape.origin, shape.size
    if shape.kind in ("cylinder", "sphere"):
        size = np.array([2 * size[0], 2 * size[0], size[1] if len(size) > 1 else 2 * size[0]])
    marker = Marker(ns=name, type=_TYPES[shape.kind], scale=Vector3(**_named("xyz", size)))
    marker.header.frame_id = frame
    marker.pose.position = Point(**_named("xyz", pose[:3, 3]))
    turn = Rotation.from_matrix(pose[:3, :3].copy()).as_quat()
    marker.pose.orientation = Quaternion(**_named("xyzw", turn))
    marker.color = ColorRGBA(**_named("rgba", np.ones(4) if shape.color is None else shape.color))
    if shape.kind == "mesh":
        marker.mesh_resource = Path(shape.mesh).as_uri()
    return marker


def _named(names: str, values: Floats) -> dict[str, float]:
    return dict(zip(names, map(float, values), strict=True))
