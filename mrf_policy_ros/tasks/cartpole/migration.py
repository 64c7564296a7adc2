"""Gives a URDF and a rigid-body model to the cart-pole's files that were saved without them."""

from dataclasses import replace
from typing import Any

import numpy as np

from mrf_policy_ros.control.model.batched import BatchedModel
from mrf_policy_ros.control.model.identification import Identification
from mrf_policy_ros.control.model.newton_euler import MAP_CELLS
from mrf_policy_ros.control.model.rigid_body import MAX_DELAY, RigidBodyModel
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.storage.archive import Archive, damage_named
from mrf_policy_ros.tasks.cartpole.robot import Sizes, cartpole_robot
from mrf_policy_ros.tasks.cartpole.settings import CartPole

_KINDS = {
    "cartpole_explorer": "cartpole_unplanned",
    "cartpole_lookahead": "cartpole_grid",
    "cartpole_basis": "cartpole_weights",
}
_READING_NOISE = 1e-3, 3e-3  # m and rad, which these files do not record
_EFFORT_NOISE = 3e-3  # of a joint's typical effort, per √Hz


def with_urdf(archive: Archive) -> Archive:
    """Any other file is left as it is."""
    with damage_named(archive):
        if archive.kind == "episode":
            return _episode(archive)
        return _policy(archive) if archive.kind in _KINDS else archive


def _policy(old: Archive) -> Archive:
    task, arrays = CartPole(**old.meta["task"]).task(), dict(old.arrays)
    if "friction" in arrays:
        arrays |= _model_arrays(old, task)
    elif "substep" in arrays:
        arrays["learned_delay"] = arrays.pop("delay")
    meta = {**old.meta, "task": task.as_dict(), "seed": 0, "warnings": []}
    return Archive(_KINDS[old.kind], meta, arrays, old.name)


def _episode(old: Archive) -> Archive:
    task = old.meta["task"]
    if not task or task.get("robot"):
        return old
    (max_force,), half_length = task["actuators"].values(), task["limits"][0][1]
    robot = cartpole_robot(task["joints"], Sizes.guessed(max_force), half_length)
    return replace(old, meta={**old.meta, "task": {**task, "robot": robot.as_dict()}})


def _model_arrays(old: Archive, task: Task) -> dict[str, Any]:
    """The look-ahead keeps the file's own friction cells, so that the policy acts as it did."""
    *sizes, delay, end = (old.array(n, 1).item() for n in (*Sizes._fields, "delay", "half_length"))
    if min(sizes[:3]) <= 0:
        raise ValueError("its masses and its length are not all positive")
    sized = replace(task, robot=cartpole_robot(task.joints, Sizes(*sizes), end))
    cells, friction_map = old.array("friction", None), np.zeros((2, MAP_CELLS))
    friction_map[0] = cells[np.linspace(0, len(cells) - 1e-6, MAP_CELLS).astype(int)]
    model = replace(
        RigidBodyModel.from_urdf(sized), friction_map=friction_map, delay=min(delay, MAX_DELAY)
    )
    noise = np.array([_READING_NOISE, _EFFORT_NOISE * model.typical_efforts])
    batched = replace(BatchedModel.of(model), cells=cells, ends=np.array([-end, end]), delay=delay)
    return Identification(model, noise, np.zeros((2, 2)), 0.0).to_arrays() | batched.to_arrays()
