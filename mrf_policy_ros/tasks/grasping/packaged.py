"""The scripted teacher's bags, and the model that teaching on them gives."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mrf_policy_ros.tasks.grasping.model import GraspModel

DATA = Path(__file__).parent / "data"
MODEL_NAME = "default_model.npz"


def demonstration_bags(folder: Path = DATA) -> list[Path]:
    """The packaged bags, in the order in which they teach the default model."""
    return sorted(metadata.parent for metadata in folder.glob("*/metadata.yaml"))


@lru_cache(maxsize=1)
def default_model() -> "GraspModel":
    """The model that takes objects by their handles, and declines those that have none."""
    from mrf_policy_ros.tasks.grasping.model import GraspModel  # a launch file needs only paths

    return GraspModel.load(DATA / MODEL_NAME)
