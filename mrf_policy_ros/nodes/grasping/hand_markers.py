"""The tabletop as markers for RViz or Foxglove, in the camera's frame, so they need no /tf."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.nodes.grasping.clouds import pose_message
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.sim.tabletop.shapes import Piece, Solid, coarsened

_MOST_FACES = 4000  # of one marker


def tabletop_markers(header: Header, pieces: Sequence[Piece], camera_pose: Floats) -> MarkerArray:
    """Begins by deleting the earlier markers, because the hand leaves between objects."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for number, piece in enumerate(pieces, start=1):
        pose = np.linalg.solve(camera_pose, piece.pose)
        marker = _mesh(piece.solid, piece.colour)
        marker.header, marker.id = header, number
        marker.pose = pose_message(header, Pose.from_axes(pose[:3, 3], pose[:3, :3])).pose
        markers.append(marker)
    return MarkerArray(markers=markers)


@lru_cache(maxsize=32)
def _mesh(solid: Solid, colour: tuple[float, ...]) -> Marker:
    solid = coarsened(solid, _MOST_FACES)
    corners = [Point(x=x, y=y, z=z) for x, y, z in solid.vertices.tolist()]
    return Marker(
        ns="tabletop",
        type=Marker.TRIANGLE_LIST,
        scale=Vector3(x=1.0, y=1.0, z=1.0),
        color=ColorRGBA(r=colour[0], g=colour[1], b=colour[2], a=1.0),
        points=[corners[index] for index in solid.faces.ravel()],
    )
