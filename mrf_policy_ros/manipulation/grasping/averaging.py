"""A policy that averages probabilities over neighbouring points. Only saved models hold one."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy import sparse

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.grasping.policy import PointActions, Policy
from mrf_policy_ros.perception.appearance import ImageFeatures
from mrf_policy_ros.perception.shape_features import ORIENTATIONS
from mrf_policy_ros.perception.surface import Surface, rotated_about_z

_AVERAGING_ROUNDS = 2


@dataclass(frozen=True, eq=False)
class AveragingPolicy(Policy):
    name: ClassVar[str] = "averaging"

    def probabilities(self, surface: Surface) -> Floats:
        values, edges = super().probabilities(surface), surface.edges
        links = sparse.coo_matrix((np.ones(len(edges)), edges.T), shape=(len(values),) * 2)
        links = (links + links.T + sparse.identity(len(values))).tocsr()
        for _ in range(_AVERAGING_ROUNDS):
            values = links @ values / np.diff(links.indptr)[:, None]
        return values

    def choose(self, surface: Surface, looks: ImageFeatures | None = None) -> PointActions:
        probabilities = self.probabilities(surface)
        mean = probabilities @ np.exp(2j * ORIENTATIONS)
        frames = rotated_about_z(surface.own_frames, np.angle(mean) / 2)
        return replace(self.solved(surface, probabilities), frames=frames, scores=np.abs(mean))
