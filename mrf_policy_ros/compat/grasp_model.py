"""Reads the first release's grasp models, and scores points as they did."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.grasping.field_policy import FieldPolicy
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.grasping.policy import Actions, Policy
from mrf_policy_ros.perception.appearance import ImageFeatures
from mrf_policy_ros.perception.shape_features import ORIENTATIONS
from mrf_policy_ros.perception.surface import Surface, rotated_about_z
from mrf_policy_ros.storage.archive import Archive

_AVERAGING_ROUNDS = 2


@dataclass(frozen=True, eq=False)
class AveragingPolicy(Policy):
    """That release's default method, which averages probabilities over neighbouring points."""

    def probabilities(self, surface: Surface) -> Floats:
        values, edges = super().probabilities(surface), surface.edges
        links = sparse.coo_matrix((np.ones(len(edges)), edges.T), shape=(len(values),) * 2)
        links = (links + links.T + sparse.identity(len(values))).tocsr()
        for _ in range(_AVERAGING_ROUNDS):
            values = links @ values / np.diff(links.indptr)[:, None]
        return values

    def choose(self, surface: Surface, looks: ImageFeatures | None = None) -> Actions:
        probabilities = self.probabilities(surface)
        mean = probabilities @ np.exp(2j * ORIENTATIONS)
        frames = rotated_about_z(surface.own_frames, np.angle(mean) / 2)
        return replace(self.solved(surface, probabilities), frames=frames, scores=np.abs(mean))


class Format1GraspModel(GraspModel):
    """Its file has one hand, and does not state its network's depth: each layer is two arrays."""

    @classmethod
    def from_archive(cls, archive: Archive) -> GraspModel:  # type: ignore[override]
        implied = {"layers": len(archive.arrays) // 2, "taught_hand": archive.meta["hand"]}
        archive = replace(archive, meta={**implied, **archive.meta})
        if (
            archive.meta["settings"]["method"] == FieldPolicy.method
            and "smoothness" in archive.meta
        ):
            return GraspModel.around(AveragingPolicy.from_archive(archive), archive)
        return GraspModel.from_archive(archive)
