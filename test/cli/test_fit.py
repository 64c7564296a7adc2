import numpy as np
import pytest

from mrf_policy_ros.cli.main import main
from mrf_policy_ros.control import Task, fit
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.recordings.schemas import FLOAT_ARRAY, JOINT_STATE
from mrf_policy_ros.recordings.writer import BagWriter, header, message
from mrf_policy_ros.tasks.mechanisms import task_path
from support.mujoco_plant import MujocoPlant, holds

TASK = Task.load(task_path("furuta"))


@pytest.fixture(scope="module")
def rows():
    return MujocoPlant(TASK, seed=2).run(fit(TASK, []).controller())


def write_csv(path, rows):
    names = "time,shoulder_position,pendulum_position,shoulder_effort"
    np.savetxt(path, np.column_stack(rows), delimiter=",", header=names, comments="")
    return path


def write_bag(path, rows):
    layout, none = message("std_msgs/msg/MultiArrayLayout", [], 0), np.zeros(0)
    with BagWriter(path) as bag:
        for seconds, positions, efforts in zip(*rows, strict=True):
            time = 10**18 + round(seconds * 1e9)
            state = message(JOINT_STATE, header(time), list(TASK.joints), positions, none, none)
            bag.write("/joint_states", time, state)
            bag.write("/motor", time + 10**5, message(FLOAT_ARRAY, layout, efforts))
    return path


@pytest.mark.parametrize("write", [write_csv, write_bag])
def test_a_log_gives_a_policy_that_holds_the_goal(tmp_path, capsys, rows, write):
    log, out = write(tmp_path / "log", rows), tmp_path / "policy.npz"
    assert main(["fit", "furuta", str(log), "--out", str(out), "--seed", "3"]) == 0
    assert "delay 10 ms" in capsys.readouterr().out
    assert holds(TASK, *MujocoPlant(TASK, seed=2).run(load_policy(out).controller())[:2])


def test_a_bad_log_is_named_and_nothing_is_written(tmp_path, capsys, rows):
    good = write_csv(tmp_path / "good.csv", rows)
    bad = write_csv(tmp_path / "bad.csv", (1000 * rows[0], *rows[1:]))
    assert main(["fit", "furuta", str(good), str(bad), "--out", str(tmp_path / "out.npz")]) == 2
    assert "bad.csv: the log's rows are 10 apart" in capsys.readouterr().err
    assert not (tmp_path / "out.npz").exists()


def test_a_log_is_never_overwritten(tmp_path, capsys, rows):
    log = str(write_csv(tmp_path / "log.txt", rows))
    assert main(["fit", "furuta", log, "--out", log]) == 2
    assert "would overwrite a log" in capsys.readouterr().err
