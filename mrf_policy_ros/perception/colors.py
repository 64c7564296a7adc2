"""The colours of a cloud's points."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError

Colors = NDArray[np.uint8]
"""Red, green and blue from 0 to 255, along the last axis."""


@dataclass(frozen=True, eq=False)
class ColoredCloud:
    """Raw `points`, (..., 3), in units of `scale` metres, and `colors` of the same shape."""

    points: Floats
    colors: Colors
    scale: float = 1.0


def checked_colors(colors: Colors, points: Floats) -> Colors:
    """`colors`, if it has one colour for each of `points`."""
    colors = np.asarray(colors)
    if colors.shape != np.shape(points):
        raise InputError(
            f"the colours have shape {colors.shape}, but the points {np.shape(points)}. "
            "Use a colour image that is registered to the depth, at its resolution"
        )
    if colors.dtype != np.uint8:
        raise InputError(f"the colours are {colors.dtype}, but must be uint8, from 0 to 255")
    return colors
