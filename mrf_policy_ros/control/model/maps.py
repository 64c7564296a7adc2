"""What a URDF leaves out: an effort that varies with a joint's position, under a Markov field.

A map's cells form a chain, or a ring for a hinge that turns freely. Total variation ties each to
its neighbours, so a map is flat where the data says little, and may still jump at a zone's edge.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.integration import map_cells
from mrf_policy_ros.control.model.newton_euler import MAP_CELLS
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel

MapPrior = Literal["field", "independent", "none"]  # the last two are for comparisons

_ROUNDING = 0.3  # of the total variation's corner, in units of the usual step between neighbours
_SCALES = np.geomspace(1e-4, 1, 25)  # of the joint's typical effort, among which evidence chooses


@dataclass(frozen=True)
class JointMap:
    name: str  # load_map or friction_map
    joint: int
    scale: float  # N or N m, the usual step between neighbours
    wraps: bool
    coupling: float  # the field's weight; 0 leaves the cells independent
    spread: float = 4.0  # of a cell about zero, in units of `scale`
    lowest: float = -np.inf  # of a cell, likewise

    def prior(self, cells: Floats) -> tuple[float, Floats]:
        """The field's energy, and the precision of the Gaussian that bounds it from above here."""
        differences = self._differences()
        steps = np.hypot(differences @ cells, _ROUNDING)
        variation = self.coupling * np.sqrt(2) * (steps - _ROUNDING).sum()
        energy = variation + cells @ cells / self.spread**2 / 2
        return float(energy), self._precision(np.sqrt(2) / steps)

    def regressor(self, model: RigidBodyModel, states: Floats) -> Floats:
        """(rows, joints, cells): the effort that a unit in each cell takes from each joint."""
        positions, speeds = states[:, 2 * self.joint].copy(), states[:, 2 * self.joint + 1, None]
        shares = np.zeros((len(states), MAP_CELLS))
        map_cells(model.bodies, self.joint, positions, shares)
        if self.name == "friction_map":
            shares *= speeds / np.hypot(speeds, model.bodies["slip_speed"][self.joint])
        regressor = np.zeros((len(states), states.shape[1] // 2, MAP_CELLS))
        regressor[:, self.joint] = self.scale * shares
        return regressor

    def best_scaled(self, hessian: Floats, gradient: Floats) -> tuple[float, "JointMap"]:
        """The log Bayes factor for having this map, and the map at the scale that maximises it.

        The data's cost is the given quadratic in the cells, and the field counts as Gaussian.
        """
        root = np.linalg.cholesky(np.linalg.inv(self._precision(1.0)))
        curvatures, axes = np.linalg.eigh(root.T @ hessian @ root)
        gains = np.outer(_SCALES**2, np.maximum(curvatures, 0))
        explained = np.outer(_SCALES, gradient @ root @ axes) ** 2 / (1 + gains)
        evidence = (explained - np.log1p(gains)).sum(axis=1) / 2
        return evidence.max(), replace(self, scale=self.scale * _SCALES[evidence.argmax()])

    def _differences(self) -> Floats:
        """(edges, cells)."""
        ring = np.roll(np.eye(MAP_CELLS), 1, axis=1) - np.eye(MAP_CELLS)
        return ring[: MAP_CELLS - 1 + self.wraps]

    def _precision(self, weights: Floats | float) -> Floats:
        differences = self._differences()
        field = differences.T * weights @ differences
        return self.coupling * field + np.eye(MAP_CELLS) / self.spread**2


def possible_maps(model: RigidBodyModel, prior: MapPrior) -> list[JointMap]:
    if prior == "none":
        return []
    return [
        JointMap(name, joint, effort, bool(model.bodies["map_wraps"][joint]), prior == "field")
        for joint, effort in enumerate(model.typical_efforts)
        for name in ("load_map", "friction_map")
    ]
