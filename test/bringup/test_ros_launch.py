"""The user's own command. It needs the package built by colcon, in a sourced workspace."""

import json
import re
import shutil
import signal
from pathlib import Path

import pytest
from ament_index_python import get_package_share_directory, get_packages_with_prefixes

from mrf_policy_ros.nodes.signals import is_running
from support.cartpole import StillPlant, table

pytest.importorskip("launch_ros", reason="launch_ros is not installed")
if not shutil.which("ros2") or "mrf_policy_ros" not in get_packages_with_prefixes():
    pytest.skip("no workspace with mrf_policy_ros is sourced", allow_module_level=True)

RIG = {"sim": "false", "watchdog": "true", "max_force": "5.0", "track_half_length": "1.0"}
LAUNCH = "ros2", "launch", "mrf_policy_ros", "cartpole.launch.py"


def test_runs_its_episodes_in_a_namespace_and_exits(ros, tmp_path):
    launch = ros.run(*LAUNCH, "speed:=0", "episodes:=3", "namespace:=left", f"out:={tmp_path}")
    ros.wait_for(lambda: ros.node.count_publishers("/left/policy/current"))
    assert launch.wait() == 0
    assert table(tmp_path)[-1]["balanced"]
    assert (tmp_path / "episode.gif").exists()


@pytest.mark.parametrize(
    ("argument", "words"),
    [("simm:=false", "Did you mean 'sim'"), ("policy:=nowhere.npz", "cannot read nowhere.npz")],
)
def test_fails_loudly(ros, argument, words):
    launch = ros.run(*LAUNCH, argument)
    assert launch.wait() != 0
    assert words in launch.output


PARENT = """
import json
from launch import LaunchDescription
from launch.actions import *
from launch.event_handlers import OnProcessStart
from launch_ros.actions import PushRosNamespace

def ours(**arguments):
    return IncludeLaunchDescription({file!r}, launch_arguments=arguments.items())

def rig(**arguments):
    return ours(namespace="rig", sim="false", max_force="5", track_half_length="1", **arguments)

def generate_launch_description():
    show = OnProcessStart(on_start=lambda event, _: print("started", json.dumps(event.cmd)))
    return LaunchDescription([RegisterEventHandler(show), {actions}])
"""


def start_parent(ros, actions, *arguments):
    """Its name ends as ours does, which must not make it ours."""
    file = Path(get_package_share_directory("mrf_policy_ros")) / "launch/cartpole.launch.py"
    parent = ros.folder / "my_cartpole.launch.py"
    parent.write_text(PARENT.format(file=str(file), actions=actions))
    return ros.run("ros2", "launch", parent, *arguments)


def dry_run(ros, actions, *arguments):
    """What each node would be told, by its full name, and all that launch printed."""
    launch = start_parent(ros, actions, *arguments, "--launch-prefix", "true")
    assert launch.wait() == 0, launch.output
    nodes = {}
    for command in map(json.loads, re.findall(r"^started (.*)", launch.output, re.MULTILINE)):
        told = dict(word.split(":=", 1) for word in command if ":=" in word)
        nodes[f"{told.pop('__ns')}/{Path(command[1]).name}"] = told
    return nodes, launch.output


def test_what_one_include_left_unsaid_does_not_reach_the_next(ros):
    nodes, output = dry_run(ros, "ours(namespace='sim'), rig()", "the_parents_own:=1")
    assert nodes["/rig/policy_controller"] == RIG
    assert nodes["/rig/policy_learner"]["out"] != nodes["/sim/policy_learner"]["out"]
    assert "WARN" not in output

    launch = start_parent(ros, "ours(), ours(namespace='rig', sim='false')")
    assert launch.wait() != 0
    assert "needs max_force" in launch.output


@pytest.mark.parametrize(
    "leak", ["autostart='true'", "arm_at_start='true'", "params_file='p.yaml'"]
)
def test_an_autostart_meant_for_another_include_does_not_arm_a_rig(ros, leak):
    (ros.folder / "p.yaml").write_text("/**:\n  ros__parameters:\n    autostart: true\n")
    nodes, output = dry_run(ros, f"ours(namespace='sim', seed='7', {leak}), rig()")
    assert nodes["/rig/policy_controller"]["autostart"] == "false"
    assert re.search(r"WARN.*/rig inherits .*seed:=7.*GroupAction", output)
    assert re.search(r"WARN.*/rig stays disarmed", output)


def test_an_outer_files_autostart_does_not_arm_a_rig(ros):
    nodes, output = dry_run(ros, "rig()", "autostart:=true")
    assert nodes["/rig/policy_controller"]["autostart"] == "false"
    assert re.search(r"WARN.*/rig stays disarmed.*arm_at_start", output)


def test_a_parent_may_arm_a_rig_but_never_in_silence(ros):
    nodes, output = dry_run(
        ros, "ours(namespace='sim'), rig(arm_at_start='true')", "autostart:=false"
    )
    assert nodes["/rig/policy_controller"]["autostart"] == "true"
    assert re.search(r"WARN.*/rig will move by itself", output)


def test_groups_keep_includes_apart_and_a_pushed_namespace_counts(ros):
    (ros.folder / "p.yaml").write_text("/a/sim/*:\n  ros__parameters:\n    seed: 3\n")
    first = "ours(namespace='sim', autostart='true', params_file='p.yaml')"
    nodes, output = dry_run(ros, f"GroupAction([PushRosNamespace('a'), {first}]), rig()")
    assert nodes["/a/sim/policy_controller"]["seed"] == "3"
    assert nodes["/rig/policy_controller"] == RIG
    assert "WARN" not in output


def test_the_launch_ends_with_its_last_run_and_not_its_first(ros):
    runs = [
        f"GroupAction([ours(namespace='{name}', **{{'launch-prefix': {prefix!r}}})])"
        for name, prefix in [("short", "true"), ("long", "sh -c 'sleep 2; touch ended'")]
    ]
    assert start_parent(ros, ", ".join(runs)).wait() == 0
    assert (ros.folder / "ended").exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name)
def test_no_node_outlives_the_launch_and_the_last_command_is_zero(ros, number):
    plant = StillPlant(ros)
    launch = ros.run(
        *LAUNCH,
        "sim:=false",
        "max_force:=5",
        "track_half_length:=1",
        "autostart:=true",
        "check_rig:=false",
        "monitor:=false",
    )
    ros.wait_for(lambda: plant.pushed)
    nodes = [int(pid) for pid in re.findall(r"started with pid \[(\d+)\]", launch.output)]
    launch.process.send_signal(number)
    launch.wait()
    if number == signal.SIGTERM:  # in a container, whatever is left now is killed
        assert not any(map(is_running, nodes))
    ros.wait_for(lambda: not any(map(is_running, nodes)) and not plant.pushed)
    assert len(nodes) == 3
