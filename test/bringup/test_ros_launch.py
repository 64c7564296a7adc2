"""The user's own command. It needs the package built by colcon, in a sourced workspace."""

import os
import shutil

import pytest

from support.cartpole import table

pytest.importorskip("launch_ros", reason="launch_ros is not installed")
if not shutil.which("ros2") or "mrf_policy_ros" not in os.environ.get("AMENT_PREFIX_PATH", ""):
    pytest.skip("no workspace with mrf_policy_ros is sourced", allow_module_level=True)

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
