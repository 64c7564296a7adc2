"""Robots in the scene, drawn from their URDF's shapes."""

import contextlib
from typing import Any

import numpy as np
import viser
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.robots.kinematics import link_poses
from mrf_policy_ros.robots.meshes import triangles
from mrf_policy_ros.robots.outline import outlines
from mrf_policy_ros.robots.robot import Robot
from mrf_policy_ros.sim.tabletop.shapes import Solid, coarsened

_GHOST, _GHOST_OPACITY = (0.2, 0.65, 0.3), 0.3
_MOST_FACES = 2000  # of a shape. A browser that is busy drawing is slow to hear Stop.


def place(handle: Any, pose: Floats) -> None:
    """Moves a node of the scene to `pose`, (4, 4), in its parent's frame."""
    handle.position = pose[:3, 3]
    handle.wxyz = np.roll(Rotation.from_matrix(np.array(pose[:3, :3])).as_quat(), 1)


class RobotDrawing:
    """A robot under the node `name`. Positions are as in `link_poses`.

    A ghost is translucent, and leaves out the fixed base. `color` replaces the links' own.
    """

    def __init__(
        self, scene: viser.SceneApi, name: str, robot: Robot, ghost: bool = False, color: Any = None
    ) -> None:
        self.robot, self.root = robot, scene.add_frame(name, show_axes=False)
        self._frames, self._corners = {}, {}
        # Nodes are numbered, since a link's name may hold a slash.
        for number, (link, meshes) in enumerate(_solids(robot).items()):
            self._frames[link] = scene.add_frame(f"{name}/{number}", show_axes=False)
            self._corners[link] = np.vstack([[0, 0, 0], *(m.bounds for m, _ in meshes)])
            is_fixed = all(joint.kind == "fixed" for joint in robot.chain(link))
            for part, (mesh, own) in enumerate([] if ghost and is_fixed else meshes):
                scene.add_mesh_simple(
                    f"{name}/{number}/{part}",
                    mesh.vertices,
                    mesh.faces,
                    color=_GHOST if ghost else color or own,
                    opacity=_GHOST_OPACITY if ghost else None,
                    flat_shading=True,
                    side="front" if ghost else "double",
                )

    def move(self, positions: Floats) -> None:
        for link, pose in link_poses(self.robot, positions).items():
            place(self._frames[link], pose)

    def bounds(self, positions: Floats) -> Floats:
        """(2, 3) the corners of a box round the robot in all of `positions`, (n, joints)."""
        points = np.hstack(
            [
                self._corners[link] @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3]
                for link, poses in link_poses(self.robot, positions).items()
            ]
        )
        return np.array([points.min(axis=(0, 1)), points.max(axis=(0, 1))])

    def tip_path(self, positions: Floats) -> Floats:
        """(n, 3) where the far end of the last link that has a shape goes."""
        shaped = [link for link, corners in self._corners.items() if len(corners) > 1]
        corners = self._corners[link := (shaped or [self.robot.root])[-1]]
        axis = np.argmax(np.abs(corners).max(axis=0))
        tip = (corners.min(axis=0) + corners.max(axis=0)) / 2
        tip[axis] = corners[np.argmax(np.abs(corners[:, axis])), axis]
        return (link_poses(self.robot, positions)[link] @ np.append(tip, 1))[:, :3]


def ball_round(points: Floats) -> tuple[Floats, float]:
    """The centre (3,) and the radius of one that holds `points`, (n, 3)."""
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    return centre, float(np.linalg.norm(points - centre, axis=1).max())


def add_path(scene: viser.SceneApi, name: str, points: Floats, color: Any = _GHOST) -> Any:
    """A line through `points`, (n, 3)."""
    segments = np.stack([points[:-1], points[1:]], axis=1)
    return scene.add_line_segments(name, segments, color, thickness=2, thickness_units="screen")


def _solids(robot: Robot) -> dict[str, list[tuple[Solid, Any]]]:
    """Each link's shapes, in its frame, with their colours. An unreadable mesh is left out."""
    found: dict[str, list[tuple[Solid, Any]]] = {link.name: [] for link in robot.links}
    for link, shape in outlines(robot):
        assert shape.color is not None
        with contextlib.suppress(InputError):
            solid = coarsened(Solid(*triangles(shape)), _MOST_FACES)
            found[link].append((solid, tuple(shape.color[:3].tolist())))
    return found
