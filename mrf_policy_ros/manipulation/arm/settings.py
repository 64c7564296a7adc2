"""How an arm moves, and what stops it."""

from dataclasses import dataclass, replace

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.settings import Settings, setting


@dataclass(frozen=True)
class MotionSettings(Settings):
    speed_scale: float = setting(
        0.25, "the share of the joints' speed limits to use; 1 in simulation", low=0.01, high=1
    )
    acceleration: float = setting(
        5.0, "the most for any joint at a speed_scale of 1, in rad/s^2", low=0.1, high=100
    )
    clearance: float = setting(
        0.0, "kept from the scene, in m; 0 is 0.015, or less for a small arm", low=0, high=0.2
    )
    lift_height: float = setting(
        0.0, "of the straight lift, in m; 0 is 0.15, or less for a small arm", low=0, high=0.5
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, least in ("clearance", 0.005), ("lift_height", 0.02):
            if 0 < getattr(self, name) < least:
                raise InputError(f"{name} is {getattr(self, name)}, but must be at least {least}")

    def scaled(self, scale: float) -> "MotionSettings":
        """With the distances that were left to an arm of this `scale`."""
        return replace(
            self,
            clearance=self.clearance or max(0.015 * scale, 0.005),
            lift_height=self.lift_height or max(0.15 * scale, 0.02),
        )

    calibration_tolerance: float = setting(
        0.006,
        "a table or an arm that is seen this far off, in m, or a tenth as many degrees as "
        "millimetres, stops the arm",
        low=0.001,
        high=1,
    )


@dataclass(frozen=True)
class MonitorSettings(Settings):
    tracking_tolerance: float = setting(
        0.1, "a joint this far from its trajectory stops the arm, in rad", low=0.005, high=1
    )
    max_lag: float = setting(
        0.3, "how late the arm may run along its trajectory, in s", low=0.01, high=60
    )
    max_pause: float = setting(
        10.0, "how long an arm that is driven by topic may stand still on its path, in s", low=0
    )
    empty_tolerance: float = setting(
        0.02, "a gripper this share of its travel from empty is empty", low=0.001, high=0.9
    )
