"""What the user says about the cart-pole and its learner. Nothing here comes from the simulator."""

from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.control.actuators.effort import Effort
from mrf_policy_ros.control.objectives.objective import Rest
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.control.wiring import Wiring
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.policies.search_schedule import SearchSchedule
from mrf_policy_ros.settings import Settings, setting

MAX_STEPS = 100_000
BALANCED_FROM = 3.0  # s


@dataclass(frozen=True)
class Joints(Settings):
    """How a rig's readings map to x (0 mid-track) and theta (0 upright, rising towards +x)."""

    cart_joint: str = setting("slider_to_cart", "name of the cart's joint")
    pole_joint: str = setting("cart_to_pole", "name of the pole's joint")
    cart_centre: float = setting(0.0, "the cart's reading at mid-track", low=-1e9, high=1e9)
    cart_sign: int = setting(1, "-1 if a positive force lowers the cart's reading", choices=(1, -1))
    cart_scale: float = setting(1.0, "m for one unit of the cart's reading", low=1e-9, high=1e3)
    pole_upright: float = setting(0.0, "the pole's reading at upright", low=-1e9, high=1e9)
    pole_sign: int = setting(
        1, "-1 if the reading falls as the upright pole leans towards +x", choices=(1, -1)
    )
    pole_scale: float = setting(1.0, "rad for one unit of the pole's reading", low=1e-9, high=1e3)
    use_velocities: bool = setting(True, "false: estimate them even where the rig reports some")

    @classmethod
    def of(cls, task: Task) -> "Joints":
        """A cart-pole is its own mirror image, so a reversed motor is two reversed signs."""
        wiring = task.wiring
        signs = (wiring.sign * wiring.actuator_sign).astype(int).tolist()
        cart, pole = zip(wiring.offset.tolist(), signs, wiring.scale.tolist(), strict=True)
        values = *task.joints, *cart, *pole, wiring.use_velocities
        return cls.pick(dict(zip(cls.names(), values, strict=True)))

    def wiring(self) -> Wiring:
        cart = self.cart_sign, self.cart_centre, self.cart_scale
        pole = self.pole_sign, self.pole_upright, self.pole_scale
        sign, offset, scale = np.array([cart, pole], float).T
        return Wiring(sign, offset, scale, np.ones(1), self.use_velocities)


@dataclass(frozen=True)
class CartPole(Settings):
    """The limits and timing of the swing-up."""

    max_force: float = setting(60.0, "force limit, N; required with sim:=false", low=0.01, high=1e4)
    track_half_length: float = setting(1.0, "from mid-track to either end, m", low=0.05, high=100)
    max_speed: float = setting(3.0, "the controller brakes past this speed, m/s", low=0.05, high=50)
    control_period: float = setting(0.1, "time between commands, s", low=0.005, high=0.5)
    episode_duration: float = setting(5.0, "length of an episode, s", low=0.1, high=3600)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= round(self.episode_duration / self.control_period) <= MAX_STEPS:
            raise InputError(
                f"episode_duration is {self.episode_duration:g}, but must hold from 1 to "
                f"{MAX_STEPS} control periods of {self.control_period:g} s"
            )

    @classmethod
    def of(cls, task: Task) -> "CartPole":
        limits = task.effort_limits[0], np.abs(task.limits[0]).min(), task.speed_limits[0]
        return cls(*limits, task.control_period, task.episode_duration)

    def task(self, joints: Joints = Joints()) -> Task:
        from mrf_policy_ros.tasks.cartpole.robot import Sizes, cartpole_robot

        names = joints.cart_joint, joints.pole_joint
        return Task(
            robot=cartpole_robot(names, Sizes.guessed(self.max_force), self.track_half_length),
            joints=names,
            actuators={joints.cart_joint: Effort(self.max_force)},
            sliders=np.array([True, False]),
            start=np.array([0, np.pi]),
            objective=Rest(np.array([np.nan, 0])),
            limits=np.outer([self.track_half_length, np.inf], [-1, 1]),
            speed_limits=np.array([self.max_speed, np.inf]),
            control_period=self.control_period,
            episode_duration=self.episode_duration,
            hold_from=min(BALANCED_FROM, self.episode_duration),
            wiring=joints.wiring(),
        )


@dataclass(frozen=True)
class PlannerSettings(Settings):
    """The strengths of the planner's two Markov fields. 0 turns one off."""

    friction_field: float = setting(
        0.3, "how strongly neighbouring friction cells are tied", low=0, high=100
    )
    action_field: float = setting(
        0.05, "how strongly neighbouring states' forces are tied", low=0, high=10
    )


@dataclass(frozen=True)
class SearchSettings(SearchSchedule):
    search_value: str = setting(
        "rollouts",
        "how the search values a policy: rollouts in the fitted model, or lstd as in the paper",
        choices=("rollouts", "lstd"),
    )
    weight_field: float = setting(
        20.0, "how strongly neighbouring track segments' weights are tied", low=0, high=1e4
    )
