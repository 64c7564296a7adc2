from dataclasses import replace

import mujoco
import numpy as np
import pytest

from mrf_policy_ros.control import Task
from mrf_policy_ros.control.model import integration
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel
from mrf_policy_ros.control.task import states_at
from mrf_policy_ros.robots.urdf import read_urdf
from support.mechanisms import random_tree, write_task


def random_model(folder, rng):
    (folder / "rig.urdf").write_text(text := random_tree(rng))
    names = [joint.name for joint in read_urdf(folder / "rig.urdf").movable]
    motors = ", ".join(f"{name}: 999" for name in names[::-1])
    task = Task.load(write_task(folder, text, f"actuators: {{{motors}}}\ngoal: {{{names[0]}: 1}}"))
    rotor, damping = rng.uniform(0, 0.1, (2, len(names)))
    return replace(RigidBodyModel.from_urdf(task), rotor=rotor, damping=damping), text


@pytest.mark.parametrize("seed", range(5))
def test_a_step_agrees_with_mujoco(tmp_path, seed):
    rng = np.random.default_rng(seed)
    model, text = random_model(tmp_path, rng)
    theirs = mujoco.MjModel.from_xml_string(text)
    theirs.opt.integrator, theirs.opt.timestep = mujoco.mjtIntegrator.mjINT_RK4, 0.01
    order = [theirs.joint(name).id for name in model.task.joints]
    theirs.dof_armature[order], theirs.dof_damping[order] = model.rotor, model.damping
    data = mujoco.MjData(theirs)
    positions, velocities, efforts = 2 * rng.normal(size=(3, 6))
    data.qpos[order], data.qvel[order], data.qfrc_applied[order] = positions, velocities, efforts
    mujoco.mj_step(theirs, data, 3)
    ours = model.step(states_at(positions, velocities)[None], efforts[None, ::-1], 0.03).states[0]
    assert ours == pytest.approx(states_at(data.qpos[order], data.qvel[order]), abs=1e-6)


def test_the_linearisation_agrees_with_finite_differences(tmp_path):
    rng = np.random.default_rng(0)
    model, _ = random_model(tmp_path, rng)
    point = rng.normal(size=18)
    nudged = np.vstack([point, point + 1e-6 * np.eye(18)])
    ends = model.step(nudged[:, :12], nudged[:, :11:-1], 0.01).states
    jacobian, work = np.empty((1, 12, 18)), integration.working_space()
    states, efforts = np.array([point[:12], ends[0]]), point[None, :11:-1].copy()
    integration.linearize(model.bodies, states, efforts, 0.01, jacobian, work)
    assert jacobian[0] == pytest.approx((ends[1:] - ends[0]).T / 1e-6, abs=2e-3)


def test_a_command_takes_hold_after_the_delay(tmp_path):
    model, _ = random_model(tmp_path, np.random.default_rng(0))
    efforts, times = np.outer([0, 1, 1], np.ones(6)), np.array([0, 0.02, 0.07])
    late = replace(model, delay=0.03).simulate(np.zeros(12), times, times, efforts)
    waited = model.step(np.zeros((1, 12)), efforts[:1], 0.05).states
    assert late[-1] == pytest.approx(model.step(waited, efforts[1:2], 0.02).states[0])
