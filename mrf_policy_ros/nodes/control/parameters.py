"""The parameters of the control nodes. Importing this needs neither ROS nor numba."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mrf_policy_ros.control.task import Task
from mrf_policy_ros.control.task_file import read_task
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.settings import Settings, setting
from mrf_policy_ros.tasks.cartpole.settings import CartPole, Joints
from mrf_policy_ros.tasks.mechanisms import BUILT_IN, task_path

WATCHDOG_TOPIC, HEARTBEAT_TOPIC = "watchdog/commands", "watchdog/heartbeat"
SAFE_PERIOD = 0.02  # s between safe commands, at most


@dataclass(frozen=True)
class _Shared(Settings):
    seed: int = setting(0, "with speed:=0, one seed gives the same episodes", low=0, high=2**63 - 1)
    joint_states_topic: str = setting("joint_states", "where the plant publishes its joints")
    command_topic: str = setting(
        "effort_controller/commands",
        "where the plant takes its commands; a task of steppers or servos has its own default",
    )


@dataclass(frozen=True)
class _Paced(_Shared):
    speed: float = setting(1.0, "the simulator's real-time factor; 0 is lockstep", low=0, high=100)
    reset: bool = setting(True, "false: the simulator offers no `reset`, and is run as a rig is")


@dataclass(frozen=True)
class SimParameters(_Paced):
    gui: bool = setting(False, "show pybullet's window")
    state_rate: float = setting(100.0, "joint states a second, outside lockstep", low=2, high=1000)
    command_timeout: float = setting(
        0.5, "the watchdog drops a command this old, s", low=0.01, high=60
    )


@dataclass(frozen=True)
class ControllerParameters(_Paced):
    sim: bool = setting(True, "false: another program or a real rig provides the plant")
    autostart: bool = setting(True, "false: command nothing until `enable`; as sim by default")
    episodes: int = setting(0, "exit after this many more; 0 runs until stopped", low=0)
    state_timeout: float = setting(0.25, "silence that stops the rig, s", low=0.01, high=60)
    reliability: str = setting(
        "auto", "of the joint states; auto matches", choices=("auto", "reliable", "best_effort")
    )
    reset_mode: str = setting(
        "auto",
        "service; home drives to the start; auto homes if there is no service",
        choices=("auto", "service", "home"),
    )
    reset_timeout: float = setting(20.0, "call `reset` again after this long, s", low=1, high=3600)
    wait_timeout: float = setting(
        30.0, "disarm after waiting this long for the rig, s", low=0.1, high=3600
    )
    check_rig: bool = setting(True, "on a rig, check the wiring when first armed")
    monitor: bool = setting(True, "on a rig, stop on readings that cannot be true")
    watchdog: bool = setting(True, "on a rig, command through a watchdog; false if it has its own")

    @property
    def is_rig(self) -> bool:
        """Whether the plant is treated as hardware, as a simulator that offers no `reset` is."""
        return not (self.sim and self.reset)

    @property
    def uses_watchdog(self) -> bool:
        """False too if the commands already go to one that the user has started."""
        return self.is_rig and self.watchdog and not self.command_topic.endswith(WATCHDOG_TOPIC)

    @property
    def lockstep(self) -> bool:
        return self.sim and self.speed == 0


@dataclass(frozen=True)
class RunParameters(_Shared):
    out: str = setting("", "results folder; one that holds a run is resumed; default under runs/")


@dataclass(frozen=True)
class LearnerParameters(RunParameters):
    policy: str = setting("", "a saved policy to start from")
    learn: bool = setting(True, "false: only run the policy")
    bag: str = setting("", "recorded joint states and commands to learn from first")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bag and not self.learn:
            raise InputError("bag is for learning from, so it needs learn:=true")


@dataclass(frozen=True)
class CartPoleLearning(Settings):
    learner: str = setting(
        "planner", "planner is Algorithm 2, search is Algorithm 1", choices=("planner", "search")
    )
    dynamics: str = setting(
        "physics", "learned assumes no equations of motion", choices=("physics", "learned")
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.learner == "search" and self.dynamics == "learned":
            raise InputError("dynamics:=learned needs learner:=planner")


@dataclass(frozen=True)
class Shown(Settings):
    demonstration: tuple[str, ...] = setting(
        (), "bags or logs that show the task, in place of a goal"
    )


@dataclass(frozen=True)
class MechanismChoice(Shown):
    task: str = setting("furuta", f"a task file, or one of {', '.join(BUILT_IN)}")
    episode_duration: float = setting(0.0, "s; 0 keeps the task's own", low=0, high=3600)

    def load(self) -> Task:
        task = read_task(
            task_path(self.task), [Path(name).expanduser() for name in self.demonstration]
        )
        return (
            task.lasting(max(self.episode_duration, task.control_period))
            if self.episode_duration
            else task
        )


def cartpole_task(rig: CartPole, joints: Joints, shown: Shown, given: Mapping[str, Any]) -> Task:
    if not shown.demonstration:
        return rig.task(joints)
    from mrf_policy_ros.tasks.cartpole.shown import shown_cartpole

    return shown_cartpole(rig.task(joints), shown.demonstration, "episode_duration" in given)


@dataclass(frozen=True)
class WatchdogParameters(Settings):
    input_topic: str = setting(WATCHDOG_TOPIC, "give this to the controller as command_topic")
    output_topic: str = setting(
        "effort_controller/commands", "where the plant takes them; by default as the task says"
    )
    task: str = setting("", "a task file, which says what stops each actuator; without one, zero")
    joint_states_topic: str = setting("joint_states", "read for a servo, which is held where it is")
    timeout: float = setting(0.3, "silence that stops the rig, s", low=0.01, high=60)
    actuators: int = setting(0, "how many zeros to send before the first command", low=0, high=100)


def require_cart_limits(given: Mapping[str, Any]) -> None:
    """The defaults are the simulator's, and would drive a real cart into its stops."""
    if ControllerParameters.pick(given).sim or "task" in given:
        return
    needed = {
        "max_force": "NEWTONS, the most that your rig may be given",
        "track_half_length": "METRES, a little less than from mid-track to either end",
    }
    if missing := [f"{name}:={value}" for name, value in needed.items() if name not in given]:
        raise InputError(f"sim:=false needs {'; and '.join(missing)}")
