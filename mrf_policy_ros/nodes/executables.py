"""The nodes' entry points. Each takes over Ctrl-C first, then imports its node, which is slow."""

import contextlib
import importlib
import os
from functools import partial

from mrf_policy_ros.nodes.signals import has_launcher, on_stop_signal
from mrf_policy_ros.progress import Progress

_MODULES = {
    "cartpole_sim": "control.cartpole_sim",
    "mechanism_sim": "control.mechanism_sim",
    "watchdog": "control.watchdog",
    "policy_learner": "control.policy_learner",
    "policy_controller": "control.policy_controller",
    "demonstration_player": "grasping.demonstration_player",
    "apprentice": "grasping.apprentice",
    "grasp_planner": "grasping.grasp_planner",
    "hand_sim": "grasping.hand_sim",
    "arm_executor": "grasping.arm_executor",
    "arm_sim": "grasping.arm_sim",
    "calibrator": "grasping.calibrator",
    "recorder": "recorder",
    "control_viewer": "viewers.control_viewer",
    "grasp_viewer": "viewers.grasp_viewer",
    "arm_viewer": "viewers.arm_viewer",
}
_WITH_IMAGE_MODEL = ("apprentice", "grasp_planner")


def execute(name: str) -> int:
    on_stop_signal(lambda: os._exit(0))
    # Idle BLAS threads spin, on the core that control needs. Only the image model gains from more.
    for library in ("OPENBLAS",) if name in _WITH_IMAGE_MODEL else ("OMP", "OPENBLAS"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    starting = Progress(f"starting {name}", partial(print, flush=True), delay=2.8)
    with starting if has_launcher() else contextlib.nullcontext():
        module = importlib.import_module(f"mrf_policy_ros.nodes.{_MODULES[name]}")
    return int(module.main())


cartpole_sim = partial(execute, "cartpole_sim")
mechanism_sim = partial(execute, "mechanism_sim")
watchdog = partial(execute, "watchdog")
policy_learner = partial(execute, "policy_learner")
policy_controller = partial(execute, "policy_controller")
demonstration_player = partial(execute, "demonstration_player")
apprentice = partial(execute, "apprentice")
grasp_planner = partial(execute, "grasp_planner")
hand_sim = partial(execute, "hand_sim")
arm_executor = partial(execute, "arm_executor")
arm_sim = partial(execute, "arm_sim")
calibrator = partial(execute, "calibrator")
recorder = partial(execute, "recorder")
control_viewer = partial(execute, "control_viewer")
grasp_viewer = partial(execute, "grasp_viewer")
arm_viewer = partial(execute, "arm_viewer")
