"""How a model is taught and how grasps are planned."""

from dataclasses import dataclass

from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.settings import setting

METHODS = ("regression", "amn", "maxent", "al_mrf", "default")
MAX_CLOUDS = 1000
"""The most clouds that one model is taught on. Demonstrations on further ones are rejected."""


def _appearance() -> str:
    return setting(
        "auto",
        "use image features; auto does where there is colour and the extra 'vision' is installed",
        choices=("auto", "on", "off"),
    )


def _backbone() -> str:
    return setting("", "the image model's name on the hub, or its folder; empty is the usual one")


@dataclass(frozen=True)
class PlanSettings(SceneSettings):
    """What the planner offers."""

    unfiltered: bool = setting(False, "skip the checks that the hand clears table and object")
    max_grasps: int = setting(10, "the most grasps offered for a cloud", low=1, high=1000)
    fallback: bool = setting(False, "also offer stable grasps of objects that the model declines")
    appearance: str = _appearance()
    backbone: str = _backbone()


@dataclass(frozen=True)
class TeachSettings(SceneSettings):
    """How a model is learned."""

    method: str = setting("default", "the paper's method, a baseline, or ours", choices=METHODS)
    seed: int = setting(0, "seeds the sampling of training points", low=0)
    appearance: str = _appearance()
    backbone: str = _backbone()
