"""Our dynamics against MuJoCo's, called from Python, on what iLQR needs most: a step's Jacobian."""

import sys
import time
import timeit
from pathlib import Path

import mujoco
import numpy as np

from mrf_policy_ros.control import Task
from mrf_policy_ros.control.learner import MechanismLearner
from mrf_policy_ros.control.model.integration import linearize, working_space
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel
from mrf_policy_ros.tasks.mechanisms import BUILT_IN, task_path

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.mujoco_plant import MujocoPlant

KNOTS = 100


def microseconds(function):
    """For each knot."""
    return 1e6 * min(timeit.repeat(function, timer=time.process_time, number=1, repeat=9)) / KNOTS


def compare(task):
    size, bodies = 2 * len(task.joints), RigidBodyModel.from_urdf(task).bodies
    states = np.random.default_rng(0).normal(0, 0.3, (KNOTS + 1, size))
    efforts, jacobians = np.zeros((KNOTS, len(task.driven))), np.empty((KNOTS, size, 3 * size // 2))
    plant, transition, work = MujocoPlant(task, 0), np.empty((size, size)), working_space()
    plant.model.dof_frictionloss[:] = 0  # which spares MuJoCo its constraint solver

    def theirs():
        for state in states[:-1]:
            plant.data.qpos, plant.data.qvel = state[::2], state[1::2]
            mujoco.mjd_transitionFD(plant.model, plant.data, 1e-6, False, transition, *[None] * 3)

    def ours():
        linearize(bodies, states, efforts, 0.01, jacobians, work)

    return microseconds(ours), microseconds(theirs)


def main() -> None:
    tasks, started = {name: Task.load(task_path(name)) for name in BUILT_IN}, time.process_time()
    MechanismLearner(tasks["furuta"]).warm_up()
    print(f"compiling, or loading what is cached: {time.process_time() - started:.1f} s")
    for name, task in tasks.items():
        ours, theirs = compare(task)
        print(f"{name}: {ours:.1f} µs against {theirs:.1f} µs, {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
