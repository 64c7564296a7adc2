"""From the first episode to the goal, on plants in MuJoCo."""

from dataclasses import replace

import numpy as np
import pytest

from mrf_policy_ros.control import Log, fit
from mrf_policy_ros.control.actuators.effort import Effort
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.tasks.mechanisms import BUILT_IN
from support.mujoco_plant import MujocoPlant, holds
from support.other_mechanisms import named_task

NAMES = (
    *BUILT_IN,
    "reaction_wheel",
    "ball_and_beam",
    "lift_and_boom",
    "pwm_cart",
    "servo_arm",
    "mixed_gantry",
)


@pytest.mark.parametrize(("name", "delay"), [*((name, 0.01) for name in NAMES), ("furuta", 0.03)])
def test_the_second_episode_holds_the_goal(learned, name, delay):
    plant, _, policy = learned(name, delay)
    plant.reset()
    times, positions, _ = plant.run(load_policy(policy.to_bytes()).controller())
    assert holds(policy.task, times, positions)
    assert not plant.passed_limit
    assert not plant.lost_steps
    if not plant.task.following.any():  # whose own lag cannot be told from a delay
        assert policy.dynamics.delay == pytest.approx(delay, abs=0.003)
    assert policy.warnings == ()


@pytest.mark.parametrize("name", ["furuta", "pendubot"])
def test_it_recovers_from_a_knock_and_then_settles(learned, name):
    plant, _, policy = learned(name, 0.01)
    task, controller = policy.task, policy.controller()
    plant.reset()
    plant.run(controller, 3)
    plant.knock(1 - task.driven[0], 6.0)
    times, positions, _ = plant.run(controller, 9)
    assert not task.at_goal(positions).all()
    assert holds(task, times, positions)
    plant.run(policy.homing(task), 8)
    assert np.abs(task.difference(plant.positions, task.start)).max() < 0.1
    assert np.abs(plant.velocities).max() < 0.5
    assert not plant.passed_limit


def test_an_arm_that_would_topple_explores_within_its_limits(tmp_path):
    plant = MujocoPlant(named_task("six_joint_arm", tmp_path), seed=0)
    plant.run(fit(plant.task, []).controller(), 3)
    assert not plant.passed_limit


def test_stiction_that_the_model_lacks_does_not_keep_it_from_the_goal(learned):
    _, _, policy = learned("lift_and_boom", 0.01)
    plant = MujocoPlant(policy.task, seed=1, motor=0.15)
    assert holds(policy.task, *plant.run(policy.controller(), 8)[:2])


def test_a_weight_trades_one_term_for_another(learned):
    _, log, usual = learned("ball_and_beam", 0.01)
    thrifty = fit(replace(usual.task, weights={"effort": 10, "time": 0.1}), [log], seed=1)
    spent = [
        ((each.efforts - each.efforts[-1]) ** 2).sum() * each.dt
        for each in (usual.trajectory, thrifty.trajectory)
    ]
    assert spent[1] < 0.9 * spent[0]
    assert thrifty.trajectory.arrival > usual.trajectory.arrival


def test_with_too_weak_a_motor_it_says_so_and_explores(learned):
    plant, log, _ = learned("furuta", 0.01)
    policy = fit(replace(plant.task, actuators={"shoulder": Effort(0.0006)}), [log])
    (warning,) = policy.warnings
    assert "no plan reaches the goal" in warning
    assert "the effort limit of shoulder, 0.0006 N m, is too low" in warning
    plant.reset()
    assert 0 < np.abs(plant.run(policy.controller(), 1)[2]).max() <= 0.0006


def test_a_passive_joints_speed_limit_is_not_blamed_on_the_motor(learned):
    plant, log, _ = learned("furuta", 0.01)
    (warning,) = fit(replace(plant.task, speed_limits=np.array([40.0, 10.0])), [log]).warnings
    assert "the speed limit of pendulum, 10, is too low" in warning
    assert "effort" not in warning


@pytest.mark.parametrize("inertia", [np.eye(3), 1e-9 * np.eye(3), None], ids=["1", "1e-9", "mm"])
def test_inertias_that_cannot_be_meant_are_a_first_guess(learned, inertia):
    plant, _, _ = learned("furuta", 0.01)
    robot = plant.task.robot
    links = [
        replace(
            link, inertial=replace(old, inertia=1e6 * old.inertia if inertia is None else inertia)
        )
        for link in robot.links[1:]
        if (old := link.inertial)
    ]
    task = replace(plant.task, robot=replace(robot, links=(robot.links[0], *links)))
    plant.reset()
    log = Log(*plant.run(fit(task, []).controller()))
    plant.reset()
    assert holds(task, *plant.run(fit(task, [log]).controller())[:2])
