"""The arm simulator's settings."""

from dataclasses import dataclass

from mrf_policy_ros.settings import setting
from mrf_policy_ros.sim.tabletop.hand_settings import TabletopSettings


@dataclass(frozen=True)
class ArmSimSettings(TabletopSettings):
    """What stands on the arm's table."""

    objects: int = setting(3, "how many stand on each table", low=1, high=8)
    grip_force: float = setting(
        70.0, "of a sliding finger, in N; the default is the Franka Hand's", low=1, high=1000
    )
