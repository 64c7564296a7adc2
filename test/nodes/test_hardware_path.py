"""From `enable` to balanced and back to unpowered, on a sticky pendulum with no `reset`."""

import signal
import time

import numpy as np
import pytest
import rclpy
from std_msgs.msg import Float64MultiArray

from mrf_policy_ros.tasks.mechanisms import BUILT_IN
from support.cartpole import table
from support.hardware import HardwareRun, unpowered_after


def moving(ros, tmp_path, **options):
    run = HardwareRun(ros, tmp_path, **options)
    run.enable()
    run.wait_for_state("running an episode")
    ros.spin(1.0)
    return run


def test_it_balances_by_the_third_episode_and_a_killed_controller_leaves_no_effort(ros, tmp_path):
    run = HardwareRun(ros, tmp_path)
    run.wait_for_state("disarmed")
    enabled_at = time.time()
    run.enable()
    ros.wait_for(lambda: any(run.balanced) or len(run.balanced) > 2 or "ERROR" in run.launch.output)
    assert any(run.balanced), run.launch.output
    run.wait_for_state("running an episode")
    ros.spin(0.5)
    killed_at = run.signal_node("policy_controller")
    assert run.launch.wait() == 1
    times, arm, _, commands = run.record()
    assert not commands[times < enabled_at].any()
    assert np.abs(arm[times < killed_at]).max() < 2
    assert 0 < unpowered_after(times, commands, killed_at) < 0.5


def test_a_killed_watchdog_leaves_no_effort_either(ros, tmp_path):
    run = moving(ros, tmp_path)
    killed_at = run.signal_node("watchdog")
    assert run.launch.wait() == 1
    times, *_, commands = run.record()
    assert 0 < unpowered_after(times, commands, killed_at) < 1


@pytest.mark.parametrize("how", ["enable", "Ctrl-C"])
def test_it_brakes_briefly_before_the_last_zero(ros, tmp_path, how):
    run = moving(ros, tmp_path, friction=0.005)
    if how == "enable":
        run.enable(False)
        stopped_at = time.time()
        run.wait_for_state("disarmed")
    else:  # as `ros2 launch` hands it on, to every node at once
        run.signal_node("watchdog", signal.SIGINT)
        stopped_at = run.signal_node("policy_controller", signal.SIGINT)
        assert run.launch.wait() == 0
    ros.spin(0.3)
    times, *_, commands = run.record()
    assert 0.2 < unpowered_after(times, commands, stopped_at) < 0.5
    assert not run.balanced


def test_a_second_publisher_of_commands_is_refused_by_name(ros, tmp_path):
    run, joystick = HardwareRun(ros, tmp_path), rclpy.create_node("joystick", context=ros.context)
    joystick.create_publisher(Float64MultiArray, "effort_controller/commands", 1)
    run.wait_for_state("/joystick also publishes on /effort_controller/commands")
    assert not run.enable().success
    joystick.destroy_node()
    assert not run.record()[-1].any()


def test_an_armed_rig_that_stays_silent_is_disarmed(ros, tmp_path):
    run = HardwareRun(ros, tmp_path, arguments=["wait_timeout:=1", "joint_states_topic:=nowhere"])
    run.enable()
    text = run.wait_for_state("disarmed after 1 s")
    assert "/nowhere with the joints 'shoulder' and 'pendulum'" in text


@pytest.mark.parametrize("name", [*BUILT_IN, "cartpole.launch.py"])
def test_a_built_in_learns_on_a_rigs_path(ros, tmp_path, name):
    launch, task = ("mechanism", {"task": name}) if name in BUILT_IN else ("cartpole", {})
    demo = ros.demo(launch, **task, reset=False, speed=0, episodes=3, out=tmp_path)
    ros.wait_for(
        lambda: (
            any(row["balanced"] for row in table(tmp_path))
            or demo.process.poll() is not None
            or "ERROR" in demo.output
        )
    )
    assert any(row["balanced"] for row in table(tmp_path)), demo.output
    assert "The rig check has passed" in demo.output
    assert not any(row["crashed"] for row in table(tmp_path))
