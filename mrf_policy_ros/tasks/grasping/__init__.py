"""Grasping by demonstration: the three-step MDP of the paper's section 5.2."""

from typing import TYPE_CHECKING

from mrf_policy_ros.exports import on_demand

if TYPE_CHECKING:
    from mrf_policy_ros.manipulation.demonstration import Demonstration
    from mrf_policy_ros.manipulation.grasping.model_files import default_model
    from mrf_policy_ros.manipulation.hand import Hand
    from mrf_policy_ros.manipulation.settings import PlanSettings, TeachSettings
    from mrf_policy_ros.manipulation.teaching.training_set import teach
    from mrf_policy_ros.perception.geometry import Pose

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
    "mrf_policy_ros",
    {
        "Demonstration": "manipulation.demonstration",
        "Hand": "manipulation.hand",
        "PlanSettings": "manipulation.settings",
        "Pose": "perception.geometry",
        "TeachSettings": "manipulation.settings",
        "default_model": "manipulation.grasping.model_files",
        "teach": "manipulation.teaching.training_set",
    },
)
