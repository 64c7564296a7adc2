import numpy as np
import pytest

from mrf_policy_ros.cli.main import main
from mrf_policy_ros.control import Task
from mrf_policy_ros.tasks.mechanisms import BUILT_IN, task_path
from support.other_mechanisms import OTHERS, named_task


def started(folder, text):
    (folder / "a.urdf").write_text(text)
    assert main(["init", "task", str(folder / "a.urdf"), "--out", str(folder / "new/a.yaml")]) == 0
    return Task.load(folder / "new/a.yaml")


@pytest.mark.parametrize("name", ["furuta", "cartpole", "double_cartpole", "reaction_wheel"])
def test_it_guesses_the_motors_the_start_and_the_goal_of_a_pendulum(tmp_path, name):
    known = named_task(name, tmp_path)
    text = (
        OTHERS[name][0]
        if name not in BUILT_IN
        else task_path(name).with_suffix(".urdf").read_text()
    )
    task = started(tmp_path, text)
    assert list(task.actuators) == list(known.actuators)
    assert task.near(task.start, known.start, 1e-3) and task.near(task.goal, known.goal, 1e-3)
    assert 0.2 < task.effort_limits / known.effort_limits < 5
    assert "GUESS" in (tmp_path / "new/a.yaml").read_text()


@pytest.mark.parametrize("name", OTHERS)
def test_what_it_writes_loads_with_every_comment_that_is_a_key_taken_up(tmp_path, name):
    task, path = started(tmp_path, OTHERS[name][0]), tmp_path / "new/a.yaml"
    head, key, tail = path.read_text().partition("# limits:")
    path.write_text(head + ("\n" + key + tail).replace("\n# ", "\n"))
    assert np.array_equal(Task.load(path).limits, task.limits)
    assert not task.at_goal(task.start)


def test_a_command_interface_names_the_drive(tmp_path):
    offer = '<joint name="cart"><command_interface name="velocity"/></joint>'
    text = OTHERS["cartpole"][0].replace(
        "</robot>", f"<ros2_control>{offer}</ros2_control></robot>"
    )
    assert started(tmp_path, text).actuators["cart"].entry["command"] == "velocity"
