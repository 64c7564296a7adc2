"""Learning to control any plant that moves."""

from typing import TYPE_CHECKING

from mrf_policy_ros.exports import on_demand

if TYPE_CHECKING:
    from mrf_policy_ros.control.learner import fit
    from mrf_policy_ros.control.log import Log
    from mrf_policy_ros.control.task_file import FileTask as Task

__all__ = ["Log", "Task", "fit"]
__getattr__ = on_demand(__name__, {"Log": "log", "Task": "task_file:FileTask", "fit": "learner"})
