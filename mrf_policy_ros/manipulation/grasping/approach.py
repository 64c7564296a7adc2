"""From where the hand comes: the turns of a part's frame, and how like the teacher's each is.

A part's frame has z along the inward normal and x along the part. A turn rolls it about x, and
then pitches it about y.
"""

import itertools
from dataclasses import dataclass, field

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.perception.geometry import Plane

_MOST_TURN = np.array([90, 24])  # degrees of roll and of pitch, where no approach was taught
_USUAL_TURNS = np.array(list(itertools.product(range(-90, 91, 15), range(-24, 25, 12))))
_TAUGHT_TURNS = np.array(list(itertools.product(range(-90, 91, 15), range(-80, 81, 10))))
WRIST_FLIP = np.array([-1, -1, 1])  # of a frame's axes: half a turn about the approach
# Degrees of roll, pitch and descent. A round part has no normal to speak of, so roll says least.
_TOLERANCES = np.array([50.0, 16.0, 14.0])
_UNTAUGHT = 0.25  # the preference for the normal, where the hand does not fit as it was taught
FROM_BEHIND = -0.2  # least cosine between the approach and the line of sight
_STEEP = 0.8  # cosine between a grasp's x axis and the normal, beyond which y tells the part's way


@dataclass(frozen=True, eq=False)
class Approach:
    """`shown`, (k, 3): each demonstration's |roll|, |pitch| and descent to the table, in degrees.

    The descent is NaN where there was no table. With none shown, the normal is preferred.
    """

    shown: Floats = field(default_factory=lambda: np.empty((0, 3)))

    def turns(self, axes: Floats, table: Plane | None, sight: Floats) -> tuple[Floats, Floats]:
        """The allowed rotations of a part's frame, (m, 3, 3), and their preferences, falling.

        `sight` is the unit direction from the sensor to the part.
        """
        angles = _TAUGHT_TURNS if len(self.shown) else _USUAL_TURNS
        down = np.full(3, np.nan) if table is None else -table.normal @ axes
        if table is not None:  # straight down, all fingers reach equally close to the table
            most = angles.max(axis=0)
            angles = np.vstack([angles, np.clip(_roll_and_pitch(down), -most, most)])
        turns = _rotations(angles)
        facing, sinking = turns[:, :, 2] @ (sight @ axes), turns[:, :, 2] @ down
        preferences = self._preferences(angles, np.degrees(np.arcsin(np.clip(sinking, -1, 1))))
        preferences *= 0.85 + 0.15 * facing  # what the camera saw free is surely free
        allowed = np.flatnonzero((facing >= FROM_BEHIND) & ~(sinking < 0) & (preferences > 0.05))
        order = allowed[np.argsort(-preferences[allowed], kind="stable")]
        both_ways = np.stack([turns[order], turns[order] * WRIST_FLIP], axis=1)
        return both_ways.reshape(-1, 3, 3), preferences[order].repeat(2)

    def _preferences(self, angles: Floats, descents: Floats) -> Floats:
        usual = np.prod(np.maximum(1 - 0.15 * (angles / _MOST_TURN) ** 2, 0), axis=1)
        if not len(self.shown):
            return usual
        errors = (np.column_stack([np.abs(angles), descents])[:, None] - self.shown) / _TOLERANCES
        likeness = np.exp(-0.5 * np.nansum(errors**2, axis=2).min(axis=1))
        return _UNTAUGHT * usual + (1 - _UNTAUGHT) * likeness


def part_axis(grasp_axes: Floats, normal: Floats) -> Floats:
    """(3,) the direction of the part that a grasp takes: its x axis, unless that stands on end."""
    x, y, _ = grasp_axes.T
    return x if abs(x @ normal) < _STEEP else np.cross(y, normal)


def approach_angles(grasp_axes: Floats, normal: Floats, table: Plane | None) -> Floats:
    """(3,) a row of `Approach.shown`, for a grasp where the surface has the inward `normal`."""
    y = np.cross(normal, part_axis(grasp_axes, normal))
    y /= np.linalg.norm(y)
    z = grasp_axes[:, 2]
    descent = np.nan if table is None else np.degrees(np.arcsin(np.clip(-table.normal @ z, -1, 1)))
    turn = _roll_and_pitch(np.array([np.cross(y, normal), y, normal]) @ z)
    return np.append(np.abs(turn), descent)


def _roll_and_pitch(direction: Floats) -> Floats:
    x, y, z = direction
    return np.degrees([np.arctan2(-y, z), np.arctan2(x, np.hypot(y, z))])


def _rotations(angles: Floats) -> Floats:
    """(m, 3, 3). This runs for each candidate, where scipy's are slow."""
    (cos_roll, cos), (sin_roll, sin) = np.cos(np.radians(angles.T)), np.sin(np.radians(angles.T))
    rows = [
        [cos, 0 * cos, sin],
        [sin_roll * sin, cos_roll, -sin_roll * cos],
        [-cos_roll * sin, sin_roll, cos_roll * cos],
    ]
    return np.moveaxis(np.array(rows), -1, 0)
