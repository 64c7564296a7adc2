"""The three nodes together, in lockstep."""

import os
import resource

import numpy as np
import pytest
from PIL import Image
from std_msgs.msg import Float64, Float64MultiArray, UInt8MultiArray

from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.nodes.topics import latched
from support.cartpole import paper_policy, table


def states_of(out):
    return [Episode.load(path).states for path in sorted(out.glob("experience/episode_*.npz"))]


@pytest.fixture
def saved_policy(tmp_path):
    paper_policy().save(tmp_path / "given.npz")
    return tmp_path / "given.npz"


def test_learns_to_balance_publishes_and_repeats_itself_beside_another_robot(ros, tmp_path):
    policies = ros.collect(UInt8MultiArray, "left/policy/current", latched())
    fitted = ros.collect(Float64MultiArray, "left/policy/parameters", latched())
    rewards = ros.collect(Float64, "left/policy/reward", latched(10))
    actions = ros.collect(Float64, "left/policy/action", 1000)
    outs = {name: tmp_path / name for name in ("left", "right")}
    arguments = {"speed": 0, "seed": 3, "episodes": 3, "autostart": False}
    demos = [ros.demo("cartpole", namespace=n, out=out, **arguments) for n, out in outs.items()]
    for name in outs:
        ros.enable_once_matched(f"{name}/enable")
    ros.wait_for(lambda: all(demo.process.poll() is not None for demo in demos))
    assert [demo.wait() for demo in demos] == [0, 0]
    assert "episode 3: reward per step 0.8" in demos[0].output
    assert demos[0].output.endswith(f"Results are in {outs['left']}\n")
    assert not demos[0].warnings

    rows = table(outs["left"])
    assert [(row["episode"], row["experience_s"]) for row in rows] == [(1, 5), (2, 10), (3, 15)]
    assert (rows[0]["balanced"], rows[2]["balanced"]) == (0, 1)
    assert [each.data for each in rewards] == [row["reward_per_step"] for row in rows]
    assert len(actions) == 150
    assert load_policy(bytes(policies[-1].data)).progress.episodes == 3
    assert (fitted[-1].layout.dim[0].label, round(fitted[-1].data[0])) == ("cart_mass", 6)
    assert Image.open(outs["left"] / "episode.gif").n_frames > 100
    assert Image.open(outs["left"] / "learning_curve.png").width > 800
    np.testing.assert_array_equal(states_of(outs["left"]), states_of(outs["right"]))


def test_ctrl_c_is_quiet_a_folder_has_one_owner_and_the_run_resumes(ros, tmp_path, saved_policy):
    out = tmp_path / "007 $HOME: é"
    arguments = {"speed": 0, "policy": saved_policy, "learn": False, "out": out}
    first = ros.demo("cartpole", **arguments)
    ros.wait_for(lambda: table(out))
    second = ros.demo("cartpole", namespace="other", **arguments)
    assert second.wait() == 2
    assert f"another run is writing to {out}" in second.output
    assert first.interrupt() == 0
    assert "Traceback" not in first.output

    before = table(out)
    assert ros.demo("cartpole", episodes=2, **arguments).wait() == 0
    assert table(out)[:-2] == before
    assert [row["balanced"] for row in table(out)[-2:]] == [1, 1]
    np.testing.assert_array_equal(
        load_policy(out / "policy.npz").plan.values, paper_policy().plan.values
    )


def test_each_node_can_be_killed_and_restarted_alone(ros, tmp_path, saved_policy):
    out = tmp_path / "out"
    parameters = {
        "policy_learner": {"out": out, "policy": saved_policy, "learn": False},
        "policy_controller": {"episode_duration": 1},
        "cartpole_sim": {"speed": 4},
    }
    nodes = {name: ros.start(name, **values) for name, values in parameters.items()}
    ros.wait_for(lambda: table(out))
    for name in parameters:
        nodes[name].crash()
        before = table(out)
        nodes[name] = ros.start(name, **parameters[name])
        ros.wait_for(lambda before=before: len(table(out)) > len(before) + 2)
    nodes["policy_learner"].interrupt()
    tokens = [Episode.load(path).token for path in out.glob("experience/episode_*.npz")]
    assert [row["episode"] for row in table(out)] == list(range(1, len(set(tokens)) + 1))


def test_when_writes_fail_the_rig_waits_and_nothing_is_lost(ros, tmp_path, saved_policy):
    out = tmp_path / "out"
    learner = ros.start("policy_learner", out=out, policy=saved_policy, learn=False)
    ros.start("policy_controller", speed=0)
    ros.start("cartpole_sim", speed=0)
    episodes = ros.collect(UInt8MultiArray, "policy/episode", latched(1000))
    ros.wait_for(lambda: table(out))
    unlimited = resource.prlimit(learner.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(learner.process.pid, resource.RLIMIT_FSIZE, (2000, unlimited[1]))
    states = ros.diagnostics()
    ros.wait_for(lambda: sum("cannot write to" in text for text in states) > 1)
    saved = load_policy(out / "policy.npz").progress.episodes
    ros.wait_for(lambda: episodes and Episode.load(bytes(episodes[-1].data)).number > saved)
    held = Episode.load(bytes(episodes[-1].data))
    assert held.number == saved + 1

    resource.prlimit(learner.process.pid, resource.RLIMIT_FSIZE, unlimited)
    ros.wait_for(lambda: len(table(out)) > held.number)
    assert Episode.load(out / f"experience/episode_{held.number:06d}.npz").token == held.token


def test_a_damaged_policy_stops_the_demo_with_its_name(ros, tmp_path, saved_policy):
    os.truncate(saved_policy, 5000)
    demo = ros.demo("cartpole", policy=saved_policy, out=tmp_path / "out")
    assert demo.wait() == 2
    assert f"{saved_policy} is damaged" in demo.output
    assert "Traceback" not in demo.output
    assert not (tmp_path / "out").exists()


def test_a_recorded_run_teaches_the_next_one_before_its_first_episode(ros, tmp_path):
    assert ros.demo("cartpole", episodes=1, record=True, out=tmp_path / "a").wait() == 0
    demo = ros.demo("cartpole", speed=0, episodes=1, bag=tmp_path / "a/bag_1", out=tmp_path / "b")
    assert demo.wait() == 0
    assert table(tmp_path / "b")[0]["reward_per_step"] > 0.6
