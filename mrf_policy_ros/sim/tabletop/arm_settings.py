"""The arm simulator's settings."""

from dataclasses import dataclass

from mrf_policy_ros.settings import setting
from mrf_policy_ros.sim.tabletop.hand_settings import TabletopSettings


@dataclass(frozen=True)
class ArmSimSettings(TabletopSettings):
    """What stands on the arm's table."""

    objects: int = setting(3, "how many stand on each table", low=1, high=8)
    grip_force: float = setting(
        70.0,
        "of a jaw's finger, in N, and less on a small arm; the default is the Franka Hand's",
        low=1,
        high=1000,
    )
    sag: float = setting(0.0, "how far a joint gives under its effort limit, in rad", low=0, high=1)
    backlash: float = setting(0.0, "each joint's play, in rad", low=0, high=0.1)
