"""`learner:=search` through the three nodes."""

import pytest
from std_msgs.msg import Float64MultiArray

from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.nodes.topics import latched
from support.cartpole import table


def test_the_search_learns_publishes_its_weights_and_resumes(ros, tmp_path):
    published = ros.collect(Float64MultiArray, "policy/parameters", latched())
    out = tmp_path / "run"
    arguments = {"learner": "search", "chains": 24, "speed": 0, "autostart": False, "out": out}
    for episodes in (3, 1):
        demo = ros.demo("cartpole", episodes=episodes, **arguments)
        ros.enable_once_matched()
        ros.wait_for(lambda process=demo.process: process.poll() is not None)
        assert demo.wait() == 0
        assert not demo.warnings

    search = load_policy(out / "policy.npz").search
    assert len(search.chains) == 24
    assert search.temperature == pytest.approx(0.02 * 0.88**4)
    assert max(row["reward_per_step"] for row in table(out)[1:]) > 0.3
    assert list(published[-1].data) == search.weights.tolist()
    assert published[-1].layout.dim[-1].label == "segment_weights"
