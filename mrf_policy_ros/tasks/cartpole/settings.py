"""What the user says about the rig and the learner. Nothing here comes from the simulator."""

from dataclasses import dataclass

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.settings import Settings, setting

MAX_STEPS = 100_000


@dataclass(frozen=True)
class Task(Settings):
    """The limits and timing of the swing-up. Episodes and policies carry the task they are for."""

    max_force: float = setting(60.0, "force limit, N; required with sim:=false", low=0.01, high=1e4)
    track_half_length: float = setting(1.0, "from mid-track to either end, m", low=0.05, high=100)
    max_speed: float = setting(3.0, "the controller brakes past this speed, m/s", low=0.05, high=50)
    control_period: float = setting(0.1, "time between commands, s", low=0.005, high=0.5)
    episode_duration: float = setting(5.0, "length of an episode, s", low=0.1, high=3600)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.steps <= MAX_STEPS:
            raise InputError(
                f"episode_duration is {self.episode_duration:g}, but must hold from 1 to "
                f"{MAX_STEPS} control periods of {self.control_period:g} s"
            )

    @property
    def steps(self) -> int:
        return round(self.episode_duration / self.control_period)

    def require_period(self, control_period: float) -> None:
        """A policy's gains suit the period that it was learned for, and no other."""
        if control_period != self.control_period:
            raise InputError(
                f"control_period is {control_period:g}, but the policy was learned for "
                f"{self.control_period:g}"
            )


@dataclass(frozen=True)
class Joints(Settings):
    """How a rig's readings map to x (0 mid-track) and theta (0 upright, rising towards +x)."""

    cart_joint: str = setting("slider_to_cart", "name of the cart's joint")
    pole_joint: str = setting("cart_to_pole", "name of the pole's joint")
    cart_centre: float = setting(0.0, "the cart's reading at mid-track, m", low=-1e3, high=1e3)
    cart_sign: int = setting(1, "-1 if a positive force lowers the cart's reading", choices=(1, -1))
    pole_upright: float = setting(0.0, "the pole's reading at upright, rad", low=-7, high=7)
    pole_sign: int = setting(
        1, "-1 if the reading falls as the upright pole leans towards +x", choices=(1, -1)
    )
    use_velocities: bool = setting(True, "false: estimate them even where the rig reports some")


@dataclass(frozen=True)
class PlannerSettings(Settings):
    """The strengths of the planner's two Markov fields. 0 turns one off."""

    friction_field: float = setting(
        0.3, "how strongly neighbouring friction cells are tied", low=0, high=100
    )
    action_field: float = setting(
        0.05, "how strongly neighbouring states' forces are tied", low=0, high=10
    )
