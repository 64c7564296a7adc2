"""Rigid transforms as (4, 4) matrices, and the table's frame, in which placing is worked out."""

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.perception.geometry import Plane, Pose

UP = np.array([0.0, 0.0, 1.0])
NEARLY_UP = np.array([1e-4, 2e-4, 1.0])
"""For a direction across a way that may itself be vertical."""
_LEVER = 0.05  # m of path that a turn of one radian counts for


def rigid(turn: Floats, shift: Floats) -> Floats:
    """(..., 4, 4) from rotations (..., 3, 3) and translations (..., 3)."""
    matrix = np.zeros((*np.broadcast_shapes(turn.shape[:-2], shift.shape[:-1]), 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = turn, shift, 1.0
    return matrix


def shifted(shift: Floats) -> Floats:
    return rigid(np.eye(3), shift)


def yawed(angle: float | Floats) -> Floats:
    """(..., 3, 3) rotations about the vertical."""
    return Rotation.from_rotvec(np.multiply.outer(angle, UP)).as_matrix()


def moved(matrix: Floats, points: Floats) -> Floats:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def matrix_of(pose: Pose) -> Floats:
    return rigid(pose.axes, np.asarray(pose.position, float))


def pose_of(matrix: Floats) -> Pose:
    return Pose.from_axes(matrix[:3, 3], matrix[:3, :3])


def table_frame(table: Plane) -> Floats:
    """From the cloud's frame to one with z up and the table at z = 0."""
    up = table.normal
    hint = np.eye(3)[int(abs(up[0]) > 0.9)]
    x = hint - (hint @ up) * up
    x /= np.linalg.norm(x)
    return rigid(np.array([x, np.cross(up, x), up]), table.offset * UP)


def resampled(path: Floats, step: float) -> Floats:
    """Poses along `path`, (k, 4, 4), at most `step` apart. The first and last are kept."""
    path = path if len(path) > 1 else path[[0, 0]]
    turns = Rotation.from_matrix(path[:, :3, :3])
    lengths = np.linalg.norm(np.diff(path[:, :3, 3], axis=0), axis=1)
    lengths += _LEVER * (turns[1:] * turns[:-1].inv()).magnitude() + 1e-9
    along = np.concatenate([[0], np.cumsum(lengths)])
    wanted = np.linspace(0, along[-1], 2 + int(along[-1] / step))
    positions = np.column_stack([np.interp(wanted, along, axis) for axis in path[:, :3, 3].T])
    return rigid(Slerp(along, turns)(wanted).as_matrix(), positions)
