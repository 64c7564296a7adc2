"""A node ends with its launcher, and a run keeps out of another's namespace."""

import os
import signal
import sys

import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.nodes.claims import Claim
from mrf_policy_ros.nodes.signals import is_running, launcher_environment
from support.cartpole import StillPlant, table

LAUNCHER = ("sh", "-c", '"$@" & echo $! > node.pid; wait', "-")


def node_behind(ros):
    return int((ros.folder / "node.pid").read_text())


def test_a_controller_whose_launcher_is_killed_zeroes_its_command_and_exits(ros, tmp_path):
    plant = StillPlant(ros)
    ros.start("policy_learner", out=tmp_path, max_force=5)
    launcher = ros.start(
        "policy_controller",
        prefix=LAUNCHER,
        sim=False,
        max_force=5,
        track_half_length=1,
        autostart=True,
        check_rig=False,
        monitor=False,
    )
    ros.wait_for(lambda: plant.pushed)
    os.kill(launcher.process.pid, signal.SIGKILL)  # and not waited for, so it stays a zombie
    ros.wait_for(lambda: not is_running(node_behind(ros)) and not plant.pushed)
    assert "which started this node, has gone" in launcher.output


def test_a_launcher_that_ended_before_the_node_had_started_counts_too(ros, tmp_path):
    (variable,) = launcher_environment()
    ended = ros.run(sys.executable, "-c", "")
    ended.wait()
    prefix = ("nohup", "env", f"{variable}={ended.process.pid}")
    assert ros.start("recorder", prefix=prefix, out=tmp_path, topics=["note"]).wait() == 0


def test_a_node_under_nohup_outlives_its_shell(ros, tmp_path):
    texts = ros.diagnostics()
    shell = ros.start("recorder", prefix=(*LAUNCHER, "nohup"), out=tmp_path, topics=["note"])
    ros.wait_for(lambda: texts)
    shell.process.kill()
    shell.wait()
    heard = len(texts)
    ros.wait_for(lambda: len(texts) > heard + 1)
    assert is_running(node_behind(ros))


def test_a_second_demo_names_the_remedy_and_leaves_the_first_alone(ros, tmp_path):
    ros.demo("cartpole", out=tmp_path / "first")
    ros.wait_for(lambda: ros.node.count_publishers("/joint_states"))
    second = ros.demo("cartpole", out=tmp_path / "second")
    assert second.wait() == 2
    assert "namespace:=NAME, or with another ROS_DOMAIN_ID" in second.output
    assert "sim:=false" not in second.output
    ros.wait_for(lambda: table(tmp_path / "first"))


@pytest.mark.parametrize(
    ("theirs", "ours", "gives_way"),
    [
        ((True, ["controller"]), (True, ["controller", "sim"]), True),
        ((False, ["controller"]), (False, ["controller"]), True),
        ((True, ["controller"]), (False, ["controller"]), False),
        ((True, ["planner", "recorder"]), (True, ["controller", "recorder"]), False),
    ],
)
def test_which_of_two_runs_gives_way(theirs, ours, gives_way):
    earlier, later = Claim.now(*theirs), Claim.now(*ours)
    graph = [f"/a/{topic}" for topic in (*earlier.topics(), *later.topics())]

    def is_refused(claim, namespace="/a", publishers=1):
        try:
            claim.check(namespace, graph, lambda _: publishers)
        except InputError:
            return True
        return False

    assert is_refused(later) == gives_way
    assert is_refused(earlier) == (theirs[0] and not ours[0])
    assert not is_refused(later, "/")
    assert not is_refused(later, publishers=0)
