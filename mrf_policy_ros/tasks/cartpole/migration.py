"""Gives a URDF and a rigid-body model to the cart-pole's files that were saved without them."""

from dataclasses import replace
from typing import Any

import numpy as np

from mrf_policy_ros.control.episode import MISWIRED, Episode, Transitions
from mrf_policy_ros.control.joint_space import wrapped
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
_FURTHEST_START = 0.6  # rad from hanging
_SURE = 3.0  # standard errors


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
    new = replace(old, meta={**old.meta, "task": {**task, "robot": robot.as_dict()}})
    if old.meta["wiring"] or _agrees_with_wiring(Episode.from_archive(new)):
        return new
    return replace(new, meta={**new.meta, "wiring": MISWIRED})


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


def _agrees_with_wiring(episode: Episode) -> bool:
    """For one that does not record its wiring: false if its states cannot be a cart-pole's."""
    assert episode.task is not None
    steps = Transitions.of([episode]).unwrapped(episode.task)
    if episode.number and abs(wrapped(episode.states[0, 2] - np.pi)) > _FURTHEST_START:
        return False
    if np.abs(episode.states[:, 0]).max() > 2 * episode.task.limits[0, 1]:
        return False
    middle = (steps.states + steps.next_states) / 2
    rates = (steps.next_states - steps.states) / steps.durations[:, None]
    (_, v, theta, omega), (moved, pushed, turned, swung) = middle.T, rates.T
    if any(
        not told.any() and np.abs(real).max() > 0.2 for told, real in [(v, moved), (omega, turned)]
    ):
        return False
    carried = np.column_stack([-pushed * np.cos(theta), np.sin(theta)])
    return not (_is_negative(pushed, steps.actions) or _is_negative(swung, carried))


def _is_negative(target: np.ndarray, design: np.ndarray) -> bool:
    """Whether the first column's coefficient in a regression surely is."""
    inverse = np.linalg.pinv(design)
    weights = inverse @ target
    error = (target - design @ weights).std() * np.linalg.norm(inverse[0])
    return bool(len(target) > 4 and weights[0] < -_SURE * error)
