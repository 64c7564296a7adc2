"""Learning to control any plant that moves."""

from typing import TYPE_CHECKING

from mrf_policy_ros.exports import on_demand

if TYPE_CHECKING:
    from mrf_policy_ros.control.task import Task

__all__ = ["Task"]
__getattr__ = on_demand(__name__, {"Task": "task"})
