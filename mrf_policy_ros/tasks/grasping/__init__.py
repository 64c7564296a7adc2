"""Grasping by demonstration: the three-step MDP of the paper's section 5.2."""

from typing import TYPE_CHECKING

from mrf_policy_ros.exports import on_demand

if TYPE_CHECKING:
    from mrf_policy_ros.tasks.grasping.hand import Hand
    from mrf_policy_ros.tasks.grasping.packaged import default_model
    from mrf_policy_ros.tasks.grasping.settings import PlanSettings, TeachSettings
    from mrf_policy_ros.tasks.grasping.teaching import teach
    from mrf_policy_ros.tasks.grasping.types import Demonstration, Pose

__all__ = [
    "Demonstration",
    "Hand",
    "PlanSettings",
    "Pose",
    "TeachSettings",
    "default_model",
    "teach",
]
__getattr__ = on_demand(
    __name__,
    {
        "Demonstration": "types",
        "Hand": "hand",
        "PlanSettings": "settings",
        "Pose": "types",
        "TeachSettings": "settings",
        "default_model": "packaged",
        "teach": "teaching",
    },
)
