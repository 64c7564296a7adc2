"""The nodes against a rig on the wall clock that shares no code with them."""

import math
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, Float64MultiArray

from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.nodes.control.parameters import HEARTBEAT_TOPIC
from support.cartpole import paper_policy, start_rig, table

RIG = {"sim": False, "max_force": 60, "track_half_length": 1, "autostart": True}


def test_learns_the_delay_of_a_rig_with_odd_encoders_and_balances_it(ros, tmp_path):
    start_rig(ros, names=["rail", "hinge"], upright=math.pi, sign=-1)
    (tmp_path / "rig.yaml").write_text(
        "/**/policy_controller:\n  ros__parameters:\n"
        "    {cart_joint: rail, pole_joint: hinge, pole_upright: 3.14159, pole_sign: -1}\n"
    )
    out = tmp_path / "out"
    demo = ros.demo("cartpole", params_file=tmp_path / "rig.yaml", out=out, **RIG)
    ros.wait_for(lambda: any(row["balanced"] for row in table(out)[1:]))
    assert demo.interrupt() == 0
    fitted = load_policy(out / "policy.npz").parameters()
    assert fitted["delay"] == pytest.approx([0.055], abs=0.012)
    assert fitted["pole_length"] == pytest.approx([0.5], rel=0.05)


def test_without_a_reset_service_it_centres_the_cart_and_waits_for_the_pole(ros, tmp_path):
    start_rig(ros, reset=False, start=[0.5, 2.5])
    demo = ros.demo("cartpole", episodes=1, episode_duration=0.5, out=tmp_path, **RIG)
    assert demo.wait() == 0
    x, _, theta, omega = Episode.load(tmp_path / "experience/episode_000001.npz").states[0]
    assert abs(x) < 0.1
    assert abs(theta) > 3.0
    assert abs(omega) < 0.7


def test_a_reversed_motor_is_named_and_the_mended_run_sets_the_old_episodes_aside(ros, tmp_path):
    start_rig(ros, motor=-1)
    short = RIG | {"episodes": 1, "episode_duration": 0.3, "out": tmp_path}
    assert ros.demo("cartpole", check_rig=False, monitor=False, **short).wait() == 0

    states, demo = ros.diagnostics(), ros.demo("cartpole", **short)
    ros.wait_for(lambda: any("set cart_sign:=-1 pole_sign:=-1" in text for text in states))
    assert demo.interrupt() == 0
    assert re.search(r"\[ERROR\].*the motor of 'slider_to_cart' is reversed", demo.output)
    assert len(table(tmp_path)) == 1

    demo = ros.demo("cartpole", cart_sign=-1, pole_sign=-1, **short)
    assert demo.wait() == 0
    assert "1 episode(s) were made with other wiring" in demo.output
    assert len([*tmp_path.glob("experience/*")]) == 2
    assert load_policy(tmp_path / "policy.npz").progress.checked_wiring


def test_the_watchdog_zeroes_on_silence_on_a_wrong_length_and_on_exit(ros):
    heard = ros.collect(Float64MultiArray, "effort_controller/commands")
    relay = ros.start("watchdog", timeout=0.5)
    commands = ros.publisher(Float64MultiArray, "watchdog/commands")

    def last_is(*efforts):
        ros.wait_for(lambda: heard and list(heard[-1].data) == list(efforts))

    ros.spin(0.3)
    assert not heard
    for ending in (
        lambda: None,
        lambda: commands.publish(Float64MultiArray(data=[1.0])),
        relay.interrupt,
    ):
        count = len(heard)
        commands.publish(Float64MultiArray(data=[2.0, -3.0]))
        ros.wait_for(lambda count=count: any(list(each.data) == [2, -3] for each in heard[count:]))
        ending()
        last_is(0, 0)
    assert {len(each.data) for each in heard} == {2}
    assert "no command for 0.5 s" in relay.output


def test_the_watchdog_writes_nothing_to_a_silent_controller_until_the_rig_is_stopped(ros):
    heard = ros.collect(Float64MultiArray, "effort_controller/commands")
    beats = ros.collect(Empty, HEARTBEAT_TOPIC)
    ros.start("watchdog", timeout=3.0)
    commands = ros.publisher(Float64MultiArray, "watchdog/commands")
    ros.wait_for(lambda: beats and (commands.publish(Float64MultiArray(data=[2.0])) or heard))
    ros.spin(0.7)
    beats.clear()
    ros.spin(0.7)
    assert not beats or heard[-1].data[0] == 0
    ros.wait_for(lambda: beats and heard[-1].data[0] == 0)


def test_the_watchdog_ramps_a_stepper_down(ros):
    heard = ros.collect(Float64MultiArray, "velocity_controller/commands")
    ros.start("watchdog", task="stepper_cartpole")
    commands = ros.publisher(Float64MultiArray, "watchdog/commands")

    def is_at_speed():
        commands.publish(Float64MultiArray(data=[0.9]))
        return heard and heard[-1].data[0] == 0.9

    ros.wait_for(is_at_speed)
    ros.wait_for(lambda: heard[-1].data[0] == 0)
    speeds = [each.data[0] for each in heard]
    assert np.diff(speeds[speeds.index(0.9) :]).min() >= -14 * 0.01 - 1e-9


def test_the_watchdog_holds_servos_where_they_were_read_and_sends_nothing_unread(ros):
    heard = ros.collect(Float64MultiArray, "position_controller/commands")
    relay = ros.start("watchdog", task="servo_crane")
    commands = ros.publisher(Float64MultiArray, "watchdog/commands")
    states = ros.publisher(JointState, "joint_states")
    ros.wait_for(lambda: commands.publish(Float64MultiArray(data=[0.3, 0.2])) or heard)
    ros.wait_for(lambda: "no command for" in relay.output)
    ros.spin(0.2)
    assert {tuple(each.data) for each in heard} == {(0.3, 0.2)}
    reading = JointState(name=["trolley", "bridge"], position=[0.1, 0.25])
    ros.wait_for(lambda: states.publish(reading) or list(heard[-1].data) == [0.25, 0.1])


@pytest.fixture
def two_hosts():
    """Command prefixes for two network namespaces, joined by one link and to nothing else."""
    names = [f"mrf{os.getpid()}{side}" for side in "ab"]
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", names[0]]).returncode:
        pytest.skip("making network namespaces needs root and iproute2")
    lines = [
        f"netns add {names[1]}",
        f"link add eth0 netns {names[0]} type veth peer name eth0 netns {names[1]}",
    ]
    for number, name in enumerate(names, 1):
        lines += [f"-n {name} address add 10.77.0.{number}/30 dev eth0"]
        lines += [f"-n {name} link set {device} up" for device in ("eth0", "lo")]
    try:
        for line in lines:
            subprocess.run(["ip", *line.split()], check=True)
        yield [
            ("ip", "netns", "exec", name, "env", f"ROS_STATIC_PEERS=10.77.0.{peer}")
            for name, peer in zip(names, (2, 1), strict=True)
        ]
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name])


def test_the_learner_can_be_on_another_host(two_hosts, ros, tmp_path):
    robot, workstation = two_hosts
    paper_policy().save(tmp_path / "given.npz")
    out = tmp_path / "out"
    ros.start("policy_learner", prefix=workstation, out=out, policy=tmp_path / "given.npz")
    ros.start("cartpole_sim", prefix=robot, speed=0)
    assert ros.start("policy_controller", prefix=robot, speed=0, episodes=2).wait() == 0
    assert [row["balanced"] for row in table(out)] == [1, 1]
    received = subprocess.check_output([*robot, "cat", "/sys/class/net/eth0/statistics/rx_bytes"])
    assert int(received) > 2 * (out / "policy.npz").stat().st_size  # and not by shared memory
