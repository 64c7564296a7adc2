"""Reads the first release's grasp models."""

from dataclasses import replace

from mrf_policy_ros.manipulation.model import GraspModel
from mrf_policy_ros.policies.archive import Archive


class Format1GraspModel(GraspModel):
    """Its file has one hand, and does not state its network's depth: each layer is two arrays."""

    @classmethod
    def from_archive(cls, archive: Archive) -> GraspModel:  # type: ignore[override]
        implied = {"layers": len(archive.arrays) // 2, "taught_hand": archive.meta["hand"]}
        return GraspModel.from_archive(replace(archive, meta={**implied, **archive.meta}))
