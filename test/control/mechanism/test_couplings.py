"""Mimic joints and springs, in the model, the fit and the simulator."""

import mujoco
import numpy as np
import pytest

from mrf_policy_ros.control import Log, Task, fit
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel
from mrf_policy_ros.control.task import states_at
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.sim.plants.settings import Imperfections
from mrf_policy_ros.sim.plants.world import PlantWorld
from support.mechanisms import joint, limit, link, urdf, write_task
from support.mujoco_plant import MujocoPlant, holds, mujoco_model
from support.other_mechanisms import X, Z, disc, hinge, rod, slider


def mimic(name, parent, child, leader, ratio, offset=0.0, xyz=(0, 0, 0), extra=""):
    tag = f'<mimic joint="{leader}" multiplier="{ratio}" offset="{offset}"/>{extra}'
    return joint(name, "revolute" if extra else "continuous", parent, child, xyz, extra=tag)


def flexible(spring):
    return urdf(
        *(hinge("hub", "base", "a", axis=Z, within=2), disc("a", 0.5, 0.08)),
        joint("flex", "revolute", "a", "b", axis=Z, extra=limit(-1, 1) + spring),
        rod("b", 0.1, 0.35, X),
    )


SPRING = '<dynamics spring_stiffness="0.4" spring_reference="0"/>'
SLEW = "actuators: {hub: 0.3}\ngoal: {hub: 1, flex: 0}"
RIGS = {
    # A parallelogram's mimic joint carries a pole, and a geared rotor stands before it in the file.
    "linkage": (
        urdf(
            *(mimic("rotor", "base", "r", "crank", 6), disc("r", 0.2, 0.03)),
            *(hinge("crank", "base", "a", within=1.3), rod("a", 0.4, 0.4)),
            *(
                mimic("level", "a", "b", "crank", -1, 0.3, (0, 0, -0.4)),
                link("b", 0.2, (0.02, 0, 0)),
            ),
            *(hinge("pole", "b", "c"), rod("c", 0.1, 0.3)),
        ),
        "actuators: {crank: 5}\nstart: {pole: -0.3}\ngoal: {crank: 0, pole: 2.8416}",
    ),
    "belt": (
        urdf(
            *(slider("cart", "base", "a", 0.6, speed=4), link("a", 0.5)),
            *(hinge("pole", "a", "b"), rod("b", 0.15, 0.5)),
            *(mimic("pulley", "base", "p", "cart", 40, extra=limit(-20, 20)), disc("p", 0.3, 0.04)),
        ),
        "actuators: {cart: 15}\ngoal: {cart: 0, pole: 3.14159}",
    ),
    "spring": (
        flexible(SPRING.replace('"0"', '"0.05"')),
        SLEW.replace("flex: 0}", "flex: 0.05}\nstart: {flex: 0.05}"),
    ),
}


def load(folder, name):
    return Task.load(write_task(folder, *RIGS[name]))


@pytest.mark.parametrize("name", RIGS)
def test_the_model_and_the_simulator_agree_with_mujoco(tmp_path, name):
    task, state, effort = load(tmp_path, name), np.array([0.2, 0.5, 0.3, -1.0]), 0.1
    theirs = mujoco_model(task.robot)
    theirs.opt.timestep, data = 0.0002, mujoco.MjData(theirs)
    for each in (*task.robot.movable, *task.robot.followers):
        leader, ratio, offset = vars(each.mimic).values() if each.mimic else (each.name, 1, 0)
        position, speed = ratio * state.reshape(-1, 2)[task.joints.index(leader)]
        data.joint(each.name).qpos, data.joint(each.name).qvel = position + offset, speed
    data.joint(task.joints[0]).qfrc_applied = effort
    mujoco.mj_step(theirs, data, 1000)
    expected = states_at(
        *np.array([[*data.joint(j).qpos, *data.joint(j).qvel] for j in task.joints]).T
    )
    ours = RigidBodyModel.from_urdf(task).step(state[None], np.array([[effort]]), 0.2).states[0]
    assert ours == pytest.approx(expected, abs=0.01)

    ideal = Imperfections(model_error=0, delay=0, motor_friction=0, bearing_friction=0)
    world = PlantWorld(task, ideal, np.random.default_rng(0))
    world.place(state)
    world.command(np.array([effort]))
    world.advance(0.2)
    assert world.state() == pytest.approx(expected, abs=0.05)
    world.close()


@pytest.mark.parametrize("name", RIGS)
def test_the_second_episode_holds_the_goal(tmp_path, name):
    task = load(tmp_path, name)
    plant = MujocoPlant(task, seed=1)
    policy = fit(task, [Log(*plant.run(fit(task, []).controller()))])
    plant.reset()
    assert holds(task, *plant.run(load_policy(policy.to_bytes()).controller())[:2])


def test_a_spring_that_the_urdf_leaves_out_is_found(tmp_path):
    gazebo = '<gazebo reference="flex"><springStiffness>0.4</springStiffness></gazebo></robot>'
    real = Task.load(write_task(tmp_path, flexible("").replace("</robot>", gazebo), SLEW))
    plant, task = MujocoPlant(real, seed=1), Task.load(write_task(tmp_path, flexible(""), SLEW))
    policy = fit(task, [Log(*plant.run(fit(task, []).controller()))])
    assert policy.dynamics.springs[:, 0] == pytest.approx([0, 0.4], rel=0.1)
    assert "spring, N m per rad" in policy.describe()
    plant.reset()
    assert holds(task, *plant.run(policy.controller())[:2])


def test_a_follower_limits_its_leader_and_cannot_be_named(tmp_path):
    assert load(tmp_path, "belt").limits[0].tolist() == [-0.5, 0.5]
    with pytest.raises(InputError, match="pulley only mimics cart"):
        Task.load(write_task(tmp_path, RIGS["belt"][0], "actuators: {pulley: 1}\ngoal: {cart: 0}"))
