"""Opens a saved policy or model of any task."""

import importlib
from typing import Any

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.policies.archive import Archive, Source

__all__ = ["load_policy"]

# Imported on demand, so that a controller does not pay for the tasks it never runs.
_CLASSES = {
    "apprentice": ("policies.apprentice", "Apprentice"),
    "cartpole_explorer": ("tasks.cartpole.explorer", "Explorer"),
    "cartpole_planner": ("tasks.cartpole.planner_policy", "PlannerPolicy"),
    "cartpole_search": ("tasks.cartpole.search_policy", "SearchPolicy"),
    "grasp_model": ("compat.grasp_model", "Format1GraspModel"),
    "gym_policy": ("tasks.gym.policy", "GymPolicy"),
    "mechanism_policy": ("control.mechanism.policy", "MechanismPolicy"),
}


def load_policy(source: Source) -> Any:
    """Opens a path, or the bytes of `policy/current` or `policy/model`. Nothing is unpickled.

    A control policy has `act(observation, previous_action=None)`. A damaged, foreign or newer
    file raises a ValueError that says which.
    """
    archive = Archive.read(source)
    if archive.kind not in _CLASSES:
        raise InputError(
            f"{archive.name} holds a {archive.kind}, which is none of: {', '.join(_CLASSES)}"
        )
    module, name = _CLASSES[archive.kind]
    return getattr(importlib.import_module(f"mrf_policy_ros.{module}"), name).load(archive)
