import pytest

from mrf_policy_ros.control import Task
from mrf_policy_ros.control.rig.clearance import check_clearance
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.tasks.mechanisms import BUILT_IN, task_path
from support.mechanisms import joint, limit, urdf, write_task

Z = (0, 0, 1)
BOTH = "actuators: {shoulder: 1, elbow: 1}\ngoal: {shoulder: 0.1}\n"


def bar(name, xyz, size):
    shape = f'<origin xyz="{xyz}"/><geometry><box size="{size}"/></geometry>'
    return f'<link name="{name}"><collision>{shape}</collision></link>'


def scara(post="-0.1 0.45 0"):
    """Two thin bars that turn in a plane, and a wire that stands in their reach."""
    return urdf(
        *(joint("mount", "fixed", "base", "post"), bar("post", post, "0.002 0.002 1")),
        joint("shoulder", "revolute", "base", "upper", axis=Z, extra=limit(-2, 2)),
        bar("upper", "0.15 0 0", "0.3 0.004 0.01"),
        joint("elbow", "revolute", "upper", "lower", (0.3, 0, 0), Z, extra=limit(-1, 1)),
        bar("lower", "0.1 0 0", "0.2 0.004 0.01"),
        joint("wrist", "fixed", "lower", "tool", (0.2, 0, 0)),
        bar("tool", "0 0 0", "0.01 0.01 0.01"),
    )


def check(folder, robot, text):
    check_clearance(Task.load(write_task(folder, robot, text)))


def test_links_that_can_meet_are_named_and_its_line_lets_them(tmp_path):
    with pytest.raises(InputError, match=r"post and lower \(at shoulder") as refusal:
        check(tmp_path, scara(), BOTH)
    check(tmp_path, scara(), BOTH + str(refusal.value).split("`")[-2])


def test_narrower_limits_or_a_millimetre_keep_them_apart(tmp_path):
    check(tmp_path, scara(), BOTH + "limits: {shoulder: [-2, 1]}")
    check(tmp_path, scara(post="0 0.5075 0"), BOTH)


def test_a_pair_that_touches_at_the_start_is_ignored(tmp_path):
    check(tmp_path, scara(post="0.45 0 0"), BOTH + "ignore_collisions: [[tool, post]]")


def test_a_contact_that_needs_a_passive_joint_to_swing_is_a_warning(tmp_path, caplog):
    text = "actuators: {shoulder: 1}\ngoal: {shoulder: 0.1}\nlimits: {shoulder: [-2, 1.6]}"
    check(tmp_path, scara(), text)
    assert "post and lower can swing into each other" in caplog.text


def test_an_unknown_link_to_ignore_is_refused(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'post'"):
        check(tmp_path, scara(), BOTH + "ignore_collisions: [[tool, pots]]")


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_is_clear(name):
    check_clearance(Task.load(task_path(name)))
