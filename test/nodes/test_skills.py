import pytest
from geometry_msgs.msg import PoseArray
from std_srvs.srv import Trigger

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.outcomes import Outcomes
from mrf_policy_ros.tasks.grasping.skills import skill_sources


def test_two_skills_serve_one_table(ros, tmp_path):
    placings = ros.collect(PoseArray, "policy/placing")
    demo = ros.demo("pick", skills="hang,cook", repeat=False, speed=0, seed=1, out=tmp_path)
    declined = ros.call(Trigger, "pick/cook")
    assert not declined.success and "like the one" in declined.message
    answer = ros.call(Trigger, "pick/hang")
    assert (answer.success, answer.message) == (True, "placed"), demo.output
    assert len(placings[0].poses) >= 2
    assert Outcomes.load(tmp_path / "outcomes_hang.npz").failed.tolist() == [0]


@pytest.mark.parametrize(
    ("skills", "cause"),
    [
        (["hnag"], "Did you mean 'hang'"),
        (["missing.npz"], "does not exist"),
        (["my mug.npz"], "cannot name a service"),
        (["hang", "hang.npz"], "two skills are named"),
    ],
)
def test_a_skill_that_cannot_be_served_is_refused(tmp_path, monkeypatch, skills, cause):
    monkeypatch.chdir(tmp_path)
    for name in ("my mug.npz", "hang.npz"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match=cause):
        skill_sources(skills)
