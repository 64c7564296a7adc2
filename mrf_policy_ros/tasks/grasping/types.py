"""Where the list of public names finds a plan's types."""

from mrf_policy_ros.manipulation.grasp import Grasp, GraspPlan

__all__ = ["Grasp", "GraspPlan"]
