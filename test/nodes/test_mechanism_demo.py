"""A user's own task file, through the real nodes."""

import shutil

from PIL import Image
from std_msgs.msg import Float64MultiArray
from visualization_msgs.msg import MarkerArray

from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.nodes.topics import latched
from mrf_policy_ros.tasks.mechanisms import task_path
from support.cartpole import table

TASK = """
urdf: furuta.urdf
actuators: {shoulder: 0.03}
goal: {shoulder: 0, pendulum: 3.14159}
episode_duration: 3
wiring: {pendulum: {sign: -1, offset: 180, scale: 0.0174533}, actuators: {shoulder: {sign: -1}}}
"""


def test_it_learns_an_oddly_wired_mechanism_and_draws_it(ros, tmp_path):
    shutil.copy(task_path("furuta").with_suffix(".urdf"), tmp_path)
    (tmp_path / "rig.yaml").write_text(TASK)
    markers = ros.collect(MarkerArray, "markers", 1)
    fitted = ros.collect(Float64MultiArray, "policy/parameters", latched())
    out = tmp_path / "out"
    arguments = {"speed": 0, "episodes": 2, "autostart": False, "out": out}
    demo = ros.demo("mechanism", task=tmp_path / "rig.yaml", **arguments)
    ros.enable_once_matched()
    ros.wait_for(lambda: demo.process.poll() is not None)
    assert demo.wait() == 0, demo.output
    assert [row["balanced"] for row in table(out)] == [0, 1]
    assert 0.005 < load_policy(out / "policy.npz").dynamics.delay < 0.015
    assert "shoulder_friction" in [part.label for part in fitted[-1].layout.dim]
    assert markers[0].markers != markers[-1].markers
    assert Image.open(out / "episode.gif").n_frames > 20
    assert (out / "learning_curve.png").exists()

    (out / "policy.npz").write_bytes((out / "policy.npz").read_bytes()[:-100])
    demo = ros.demo("mechanism", task=tmp_path / "rig.yaml", speed=0, episodes=1, out=out)
    assert demo.wait() == 0, demo.output
    assert "set aside as policy.damaged-1" in demo.output
    assert [row["balanced"] for row in table(out)] == [0, 1, 1]


def test_a_model_that_the_learner_refuses_disarms_the_controller(ros, tmp_path):
    shutil.copy(task_path("furuta").with_suffix(".urdf"), tmp_path)
    zeroed = task_path("furuta").read_text() + "wiring: {pendulum: {offset: 3.14159}}"
    (tmp_path / "zeroed.yaml").write_text(zeroed)
    states = ros.diagnostics()
    ros.start("mechanism_sim", task=tmp_path / "zeroed.yaml", speed=0)
    ros.start("policy_learner", task="furuta", out=tmp_path / "out")
    controller = ros.start("policy_controller", task="furuta", speed=0)
    ros.wait_for(lambda: any("disarmed: episode 1" in text for text in states))
    ros.wait_for(lambda: "set `wiring: {pendulum: {offset: 3.14159}}`" in controller.output)
    assert not load_policy(tmp_path / "out/policy.npz").is_learned
    assert len(table(tmp_path / "out")) == 1


def test_a_bad_task_or_none_for_a_rig_stops_it_before_any_node_starts(ros):
    for arguments, words in [({"task": "furutta"}, "furuta"), ({"sim": False}, "needs task:=")]:
        demo = ros.demo("mechanism", **arguments)
        assert demo.wait() == 2
        assert words in demo.output
