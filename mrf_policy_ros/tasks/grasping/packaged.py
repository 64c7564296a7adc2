"""The packaged bags and model, and the way to open any grasp model."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from mrf_policy_ros.storage.archive import Archive, Source
from mrf_policy_ros.storage.migrations import migrated

if TYPE_CHECKING:
    from mrf_policy_ros.manipulation.grasping.model import GraspModel

DATA = Path(__file__).parent / "data"
MODEL_NAME = "default_model.npz"


def demonstration_bags(folder: Path = DATA) -> list[Path]:
    """The packaged bags of a scripted teacher's demonstrations."""
    return sorted(metadata.parent for metadata in folder.glob("*/metadata.yaml"))


@lru_cache(maxsize=1)
def default_model() -> "GraspModel":
    """The model that takes objects by their handles, and declines those that have none."""
    return load_model(DATA / MODEL_NAME)


def load_model(source: Source) -> "GraspModel":
    """The grasp model in a file or in bytes, whichever release saved it."""
    from mrf_policy_ros.manipulation.grasping.model import (
        GraspModel,  # launch files need only paths
    )

    return GraspModel.load(migrated(Archive.read(source)))
