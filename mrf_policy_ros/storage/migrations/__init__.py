"""Turns each earlier kind of file into today's, once, as it is loaded.

A migration sees arrays and JSON alone. The cart-pole's last step needs its URDF, and so stands in
`tasks/cartpole/migration.py`.
"""

from collections.abc import Callable
from dataclasses import replace

from mrf_policy_ros.storage.archive import Archive, damage_named
from mrf_policy_ros.storage.migrations import cartpole, grasp, gym

_MIGRATIONS: dict[str, Callable[[Archive], Archive]] = {
    "cartpole_planner": cartpole.planner,
    "cartpole_search": lambda old: replace(old, kind="cartpole_basis"),
    "cartpole_episode": cartpole.episode,
    "grasp_model": grasp.model,
    "gym_policy": gym.policy,
    "gym_episode": gym.episode,
}


def migrated(archive: Archive) -> Archive:
    """Any file that needs no migration is left as it is."""
    with damage_named(archive):
        return _MIGRATIONS.get(archive.kind, lambda same: same)(archive)
