"""The packaged grasp model, and the way to open any other."""

from functools import lru_cache
from pathlib import Path

from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.storage.archive import Archive, Source
from mrf_policy_ros.storage.migrations import migrated


@lru_cache(maxsize=1)
def default_model() -> GraspModel:
    """The model that takes objects by their handles, and declines those that have none."""
    return load_model(Path(__file__).parent / "data/default_model.npz")


def load_model(source: Source) -> GraspModel:
    """The grasp model in a file or in bytes, whichever release saved it."""
    return GraspModel.load(migrated(Archive.read(source)))
