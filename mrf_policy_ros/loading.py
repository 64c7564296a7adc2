"""Opens a saved file of any kind, and of any release."""

import importlib
from typing import Any

from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.storage.archive import Archive, Source
from mrf_policy_ros.storage.migrations import migrated

__all__ = ["load_policy"]

# Imported on demand, so that a controller does not pay for the tasks it never runs.
_CLASSES = {
    "apprentice": ("policies.apprentice", "Apprentice"),
    "cartpole_weights": ("tasks.cartpole.search", "SearchPolicy"),
    "cartpole_unplanned": ("tasks.cartpole.policy", "CartPolePolicy"),
    "cartpole_grid": ("tasks.cartpole.policy", "PlannerPolicy"),
    "grasp_model": ("manipulation.grasping.model", "GraspModel"),
    "gym_lookahead": ("tasks.gym.policy", "GymPolicy"),
    "mechanism_policy": ("control.policy", "MechanismPolicy"),
}


def load_policy(source: Source) -> Any:
    """Opens a path, or the bytes of `policy/current` or `policy/model`. Nothing is unpickled.

    A control policy has `act(observation, previous_action=None)`. A damaged, foreign or newer
    file raises a ValueError that says which.
    """
    saved = Archive.read(source)
    archive = _current(saved)
    if archive.kind not in _CLASSES:
        raise InputError(
            f"{archive.name} holds a {saved.kind}, which is none of: {', '.join(_CLASSES)}"
        )
    module, name = _CLASSES[archive.kind]
    return getattr(importlib.import_module(f"mrf_policy_ros.{module}"), name).load(archive)


def load_episode(source: Source | Archive) -> Episode:
    """Opens a file of a run's `experience/`, or the bytes of `policy/episode`."""
    return Episode.load(_current(source if isinstance(source, Archive) else Archive.read(source)))


def _current(saved: Archive) -> Archive:
    archive = migrated(saved)
    if not archive.kind.startswith(("cartpole", "episode")):
        return archive
    from mrf_policy_ros.tasks.cartpole.migration import with_urdf

    return with_urdf(archive)
