"""An arm that is driven by topic, where nothing but its joint states tells what it does."""

from dataclasses import replace

import numpy as np
import pytest

from mrf_policy_ros.manipulation.arm.driver import Fault, NeverStarted
from mrf_policy_ros.manipulation.arm.follower import Follower
from mrf_policy_ros.manipulation.arm.readings import JointReadings
from mrf_policy_ros.manipulation.arm.settings import MonitorSettings, MotionSettings
from mrf_policy_ros.tasks.arms import read_arm
from support.arms import PerfectArm

ARM = read_arm("panda")
GOAL = ARM.home + np.array([1.5, 0.3, 0, 0.3, 0, 0, 0])
SPEEDS = MotionSettings().speed_scale * ARM.speed_limits


def moving(seconds=1.2, arm=ARM, goal=GOAL):
    driver = PerfectArm(arm)
    follower = Follower(arm, driver, MotionSettings(), MonitorSettings(), lambda _: None)
    steps = follower.move(np.array([arm.home, goal]))
    driver.run(steps, until=lambda: driver.time >= seconds)
    return driver, follower, steps


def share_of_speed(stop, start):
    """At the fastest point of a cubic from rest."""
    return (1.5 * np.abs(stop.positions[0] - start) / stop.times[0] / SPEEDS).max()


@pytest.mark.parametrize("has_gone_on", [False, True])
def test_a_stop_after_silence_is_slow_wherever_the_arm_is(has_gone_on):
    driver, follower, _ = moving()
    follower.halt(silence=0.5)
    running, stop = driver.trajectories
    start = running.at(driver.clock + 0.5) if has_gone_on else driver.positions
    assert stop.positions[0] == pytest.approx(driver.positions) and share_of_speed(stop, start) <= 1


def test_a_stop_at_speed_brakes_along_the_path():
    driver, follower, _ = moving()
    follower.halt()
    stop = driver.trajectories[-1]
    assert 0.01 < (stop.positions[0] - driver.positions)[0] < 0.05 and stop.times[0] < 0.2
    assert share_of_speed(stop, driver.positions) <= 1


def test_restamped_old_positions_get_only_slow_small_steps_and_then_a_fault():
    driver, follower, steps = moving()
    driver.is_blocked, frozen_at = True, driver.time
    began = driver.time - driver.clock
    driver.run(steps, until=lambda: len(driver.trajectories) > 1)
    assert driver.time - frozen_at < 0.6
    assert (
        share_of_speed(driver.trajectories[1], driver.trajectories[0].at(driver.time - began)) <= 1
    )
    with pytest.raises(Fault, match="stood still on its path for 10 s"):
        driver.run(steps)
    follower.halt()
    for sent in driver.trajectories[1:]:
        assert np.abs(sent.positions - driver.positions).max() < 0.031
        assert share_of_speed(sent, driver.positions) <= 1


def test_one_blocked_joint_is_a_fault_within_the_tolerance_and_the_lag():
    driver, _, steps = moving()
    driver.is_blocked, blocked_at = np.arange(7) == 0, driver.time
    with pytest.raises(Fault, match=r"tracking error: panda_joint\d is 0.\d+ rad off"):
        driver.run(steps)
    assert driver.time - blocked_at < 0.7


@pytest.mark.parametrize("pace", [0.1, 0.5])
def test_a_slowed_arm_is_left_to_go_on(pace):
    driver, _, steps = moving(0)
    driver.pace = pace
    driver.run(steps)
    assert len(driver.trajectories) == 1 and driver.positions == pytest.approx(GOAL, abs=0.01)


@pytest.mark.parametrize("paused_at", [0.5, 1.2, 3.1])
def test_a_paused_arm_goes_on_afterwards(paused_at):
    driver, _, steps = moving(paused_at)
    driver.pace = 0
    driver.run(steps, until=lambda: driver.time > paused_at + 6)
    driver.pace = 1
    driver.run(steps)
    assert driver.positions == pytest.approx(GOAL, abs=0.01)


def test_a_lost_message_is_made_up_for_and_a_deaf_controller_is_named():
    for seconds in 1.0, np.inf:
        driver, _, steps = moving(0)
        follow = driver.follow
        driver.follow = lambda sent, d=driver, f=follow, s=seconds: f(sent) if d.time > s else None
        if seconds < np.inf:
            driver.run(steps)
            assert driver.positions == pytest.approx(GOAL, abs=0.01)
    with pytest.raises(NeverStarted):
        driver.run(steps)


def test_a_servo_that_sags_is_commanded_so_much_farther():
    driver, _, steps = moving(0)
    driver.sag = np.array([0, 0.04, 0, -0.03, 0, 0, 0])
    driver.run(steps)
    assert driver.positions == pytest.approx(GOAL, abs=0.01)


def endless_wrist():
    joints = [
        replace(joint, lower=-np.inf, upper=np.inf) if joint.name == "panda_joint7" else joint
        for joint in ARM.robot.joints
    ]
    home = np.append(ARM.home[:6], -3.13)
    return replace(ARM, robot=replace(ARM.robot, joints=tuple(joints)), home=home)


def test_an_endless_joint_is_unwrapped_and_an_offset_is_added():
    readings = JointReadings(replace(endless_wrist(), joint_offsets={"panda_joint2": 0.03}))
    for wrist in -3.13, 3.14, 2.5:
        readings.update(dict(zip(ARM.joints, [*[0.0] * 6, wrist], strict=True)))
    assert readings.positions == pytest.approx([0, 0.03, 0, 0, 0, 0, 2.5 - 2 * np.pi])


def test_an_endless_joint_a_turn_from_home_is_not_spun():
    arm, turn = endless_wrist(), 2 * np.pi * np.eye(7)[6]
    driver, follower, steps = moving(0, arm, arm.home - 0.3)
    driver.positions = arm.home + turn
    follower.begin(arm.home)
    driver.run(steps)
    assert np.abs(driver.trajectories[0].positions - turn - arm.home).max() < 0.31
