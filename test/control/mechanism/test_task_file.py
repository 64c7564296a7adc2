import json
import subprocess
import sys

import numpy as np
import pytest

from mrf_policy_ros.control import Task
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.tasks.mechanisms import BUILT_IN, task_path
from support.mechanisms import random_tree, write_task

FURUTA = task_path("furuta").with_suffix(".urdf").read_text()
MOTOR, GOAL = "actuators: {shoulder: 0.03}\n", "goal: {pendulum: 3.14159}\n"


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_loads_and_survives_json(name):
    task = Task.load(task_path(name))
    text = json.dumps(task.as_dict())
    assert json.dumps(Task.from_dict(json.loads(text)).as_dict()) == text
    assert not task.at_goal(task.start)


def test_loading_needs_no_compiler():
    program = (
        "import sys; from mrf_policy_ros.control import Task; "
        f"Task.load({str(task_path('furuta'))!r}); sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_defaults_come_from_the_urdf(tmp_path):
    task = Task.load(write_task(tmp_path, FURUTA, MOTOR + GOAL))
    assert task.joints == ("shoulder", "pendulum")
    assert task.limits.tolist() == [[-2, 2], [-np.inf, np.inf]]
    assert task.speed_limits.tolist() == [40, np.inf]
    assert np.isnan(task.goal[0])
    assert (task.control_period, task.episode_duration, task.hold_from) == (0.01, 5, 3.5)


def test_every_key(tmp_path):
    text = """
start: {shoulder: 1}
limits: {shoulder: null, pendulum: [-7, ~]}
speed_limits: {shoulder: null, pendulum: 3e1}
control_period: 5e-3
weights: {time: 2}
wiring:
  pendulum: {sign: -1, offset: 180, scale: 0.01745}
  actuators: {shoulder: {sign: -1}}
"""
    task = Task.load(write_task(tmp_path, FURUTA, MOTOR + GOAL + text))
    assert task.wraps.tolist() == [True, False]
    assert task.speed_limits.tolist() == [np.inf, 30]
    assert (task.start[0], task.control_period, task.weights) == (1, 0.005, {"time": 2})
    assert task.wiring.positions(np.array([1, 90])) == pytest.approx([1, 1.5705])
    assert task.rig_commands(np.ones(1)) == [-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MOTOR, "'goal' is missing"),
        (MOTOR + GOAL + "limit: {}", "Did you mean 'limits'"),
        (MOTOR + GOAL + GOAL, "'goal' a second time"),
        (MOTOR + "goal: {pendulm: 3}", "in goal: 'pendulm'. Did you mean 'pendulum'"),
        (MOTOR + "goal: {shoulder: 3}", r"shoulder is 3, outside its limits \[-2, 2\]"),
        (MOTOR + "goal: {pendulum: 180}", "radians, not degrees"),
        (MOTOR + "goal: {pendulum: 3,14}", "decimal comma"),
        (MOTOR + "goal: {pendulum: up}", "goal: pendulum is 'up', but must be a number"),
        (MOTOR + "goal: {pendulum: 1.57}", "cannot hold.*pendulum needs 0.0152 N m.*no motor"),
        ("actuators: {pendulum: 0.005}\ngoal: {pendulum: 1.57}", "its motor gives 0.005 N m"),
        ("actuators: {shoulder: 0}\n" + GOAL, "must be a number, above 0"),
        ("actuators: [shoulder]\n" + GOAL, "actuators is .* must be entries such as"),
        (MOTOR + GOAL + "limits: {shoulder: [2, -2]}", "lowest must come first"),
        (MOTOR + GOAL + "control_period: 10", "at least 0.001 and at most 0.1"),
        (MOTOR + GOAL + "weights: {energy: 1}", "Valid: effort, smoothness, speed, time, work"),
        (MOTOR + GOAL + "wiring: {pendulum: {sign: 2}}", "pendulum: sign is '2', .* one of 1, -1"),
        (MOTOR + GOAL + "limits:\n  shoulder:\n", "limits: shoulder is blank, .* or null"),
        (MOTOR + GOAL + "limits:\n  shoulder:\n  - -1\n  -\n", "limits: shoulder is "),
        (MOTOR + GOAL + "speed_limits: {shoulder}", "speed_limits: shoulder is blank"),
        (MOTOR + "goal: {shoulder: , pendulum: 3.14}", "goal: shoulder is blank"),
        (MOTOR + GOAL + "episode_duration:", "episode_duration is blank"),
        (MOTOR + GOAL + "wiring: {pendulum: {offset: }}", "wiring: pendulum: offset is blank"),
    ],
)
def test_a_bad_task_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=f"rig.yaml: .*{message}"):
        Task.load(write_task(tmp_path, FURUTA, text))


def test_a_section_whose_lines_are_commented_out_changes_nothing(tmp_path):
    task = Task.load(write_task(tmp_path, FURUTA, MOTOR + GOAL + "limits:\n#  shoulder: null"))
    assert task.limits[0].tolist() == [-2, 2]


def test_zero_limits_are_said_to_be_none_unless_the_task_states_some(tmp_path, caplog):
    zeros = FURUTA.replace('lower="-2" upper="2"', 'lower="0" upper="0"')
    Task.load(write_task(tmp_path, zeros, MOTOR + GOAL + "limits: {shoulder: null}"))
    assert not caplog.text
    assert Task.load(write_task(tmp_path, zeros, MOTOR + GOAL)).wraps.all()
    assert "position limits of shoulder are zero, which is taken as no limit" in caplog.text


def test_a_locked_joint_cannot_be_driven(tmp_path):
    locked = FURUTA.replace('lower="-2" upper="2"', 'lower="1" upper="1"')
    with pytest.raises(InputError, match="actuators: shoulder cannot move"):
        Task.load(write_task(tmp_path, locked, MOTOR + GOAL))


def test_too_many_joints(tmp_path):
    with pytest.raises(InputError, match=r"has 7 that move .* at most 6"):
        Task.load(write_task(tmp_path, random_tree(np.random.default_rng(0), 7), MOTOR + GOAL))


def test_a_misspelt_built_in():
    with pytest.raises(InputError, match="Did you mean 'furuta'"):
        task_path("furata")
