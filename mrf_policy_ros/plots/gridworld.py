"""Policies on a grid, as arrows over a map."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.tasks.gridworld import MOVES

_TERRAIN_COLOURS = np.array([(0.55, 0.83, 0.55), (0.95, 0.55, 0.5), (0.82, 0.72, 0.55)])


def draw_policy(axes: Axes, terrain: Floats, actions: ArrayLike, title: str) -> None:
    """One step's `actions` (S,) over its `terrain`: goal green, hazards red, mud brown."""
    axes.imshow(np.clip(1 - terrain @ (1 - _TERRAIN_COLOURS), 0, 1))
    down, right = MOVES[np.reshape(actions, terrain.shape[:2])].transpose(2, 0, 1)
    axes.quiver(right, down, angles="xy", scale_units="xy", scale=1.5, pivot="middle", width=0.006)
    axes.set(title=title, xticks=[], yticks=[])
