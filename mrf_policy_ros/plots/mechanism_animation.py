"""Draws a mechanism's episode frame by frame, from its URDF and its measured states."""

import itertools

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.plots.frames import HEIGHT, INK, WIDTH, caption_font
from mrf_policy_ros.robots.kinematics import link_poses
from mrf_policy_ros.robots.outline import outlines
from mrf_policy_ros.robots.robot import Shape

_ELEVATION, _ASKEW = 18.0, 20.0  # degrees, above the horizon and away from the widest view
_GOAL = (222, 236, 224)
_RING = np.exp(2j * np.pi * np.arange(16) / 16)


class MechanismCanvas:
    """An orthographic view that holds the whole `path` (n, joints), with the goal pale behind."""

    def __init__(self, task: Task, path: Floats) -> None:
        self._task, self._robot, self._font = task, task.robot, caption_font()
        self._shapes = [(link, each, _corners(each)) for link, each in outlines(task.robot, False)]
        goal = task.goal_pose
        poses = [task.start, goal, *path[::3]]
        swept = np.vstack([np.zeros(3), *(part for pose in poses for part in self._solids(pose))])
        self._camera = _camera(swept)
        seen = swept @ self._camera[:2].T
        self._middle = (seen.min(axis=0) + seen.max(axis=0)) / 2
        self._scale = (np.array([0.9 * WIDTH, 0.86 * HEIGHT]) / (np.ptp(seen, axis=0) + 1e-3)).min()
        self._backdrop = Image.new("RGB", (WIDTH, HEIGHT), "white")
        for solid in self._solids(goal):
            ImageDraw.Draw(self._backdrop).polygon(self._silhouette(solid), fill=_GOAL)

    def frame(self, caption: str, positions: Floats, commands: Floats) -> Image.Image:
        image, solids = self._backdrop.copy(), self._solids(positions)
        pen = ImageDraw.Draw(image)
        for index in np.argsort([solid.mean(axis=0) @ self._camera[2] for solid in solids]):
            color = 255 * np.asarray(self._shapes[index][1].color)[:3]
            fill, edge = (tuple(int(shade * part) for part in color) for shade in (1.0, 0.6))
            pen.polygon(self._silhouette(solids[index]), fill=fill, outline=edge)
        pen.text((20, 14), caption, INK, self._font)
        self._draw_commands(pen, commands)
        return image

    def _draw_commands(self, pen: ImageDraw.ImageDraw, commands: Floats) -> None:
        low, high = np.nan_to_num(self._task.command_bounds, posinf=np.pi, neginf=-np.pi).T
        shares = np.clip((2 * commands - low - high) / (high - low), -1, 1)
        for row, (name, share) in enumerate(zip(self._task.actuators, shares, strict=True)):
            top = HEIGHT - 40 * (len(commands) - row)
            left, right = sorted([90, 90 + 70 * share])
            pen.rectangle((20, top, 160, top + 22), outline=(170,) * 3, width=2)
            pen.rectangle((left, top, right, top + 22), fill=INK)
            pen.text((172, top - 5), name, INK, self._font)

    def _solids(self, positions: Floats) -> list[Floats]:
        poses = link_poses(self._robot, positions)
        return [(corners @ poses[link].T)[:, :3] for link, _, corners in self._shapes]

    def _silhouette(self, solid: Floats) -> list[float]:
        seen = (solid @ self._camera[:2].T - self._middle) * self._scale * [1, -1]
        seen += WIDTH / 2, HEIGHT * 0.52
        return seen[ConvexHull(seen, qhull_options="QJ").vertices].ravel().tolist()


def _camera(points: Floats) -> Floats:
    """(3, 3): right, up and towards the eye."""
    x, y = np.linalg.eigh(np.cov(points[:, :2].T))[1][:, -1]
    widest = (np.degrees(np.arctan2(y, x)) + 90) % 180 - 90
    angles = widest + _ASKEW, 90 - _ELEVATION
    return Rotation.from_euler("ZX", angles, degrees=True).as_matrix().T


def _corners(shape: Shape) -> Floats:
    """(n, 4) in its link's frame. Their convex hull is the shape."""
    if shape.kind == "box":
        points = shape.size / 2 * list(itertools.product([-1, 1], repeat=3))
    else:
        radius, latitudes = shape.size[0], np.linspace(-1.4, 1.4, 9)
        rings = (
            [(radius, side * shape.size[1] / 2) for side in (-1, 1)]
            if shape.kind == "cylinder"
            else radius * np.column_stack([np.cos(latitudes), np.sin(latitudes)])
        )
        points = np.array([[r * at.real, r * at.imag, z] for r, z in rings for at in _RING])
    return np.column_stack([points, np.ones(len(points))]) @ shape.origin.T
