"""Any Gymnasium task with a few observed coordinates and one action."""

from typing import TYPE_CHECKING

from mrf_policy_ros.exports import on_demand

if TYPE_CHECKING:
    from mrf_policy_ros.tasks.gym.learning import learn

__all__ = ["learn"]
__getattr__ = on_demand(__name__, {"learn": "learning"})
