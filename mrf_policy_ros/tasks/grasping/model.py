"""Where `loading` finds the reader of grasp models."""

from mrf_policy_ros.compat.grasp_model import Format1GraspModel as GraspModel

__all__ = ["GraspModel"]
