import numpy as np
import pytest
import yaml

from mrf_policy_ros.cli.main import main
from mrf_policy_ros.control import Log, Task, fit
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


MISTAKES = {
    "effort of shoulder is reversed": lambda q, u: (q, -u),
    "another unit than their limit, such as mA": lambda q, u: (q, 1000 * u),
    "shoulder and pendulum are swapped": lambda q, u: (q[:, ::-1], u),
    "as if zeroed upright": lambda q, u: (q + np.array([0, np.pi]), u),
    "encoder of pendulum is reversed": lambda q, u: (q * [1, -1], u),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_is_named_and_its_line_mends_it(tmp_path, capsys, rows, words):
    mistake, out = MISTAKES[words], tmp_path / "policy.npz"
    log = str(write_csv(tmp_path / "log.csv", (rows[0], *mistake(*rows[1:]))))
    assert main(["fit", "furuta", log, "--out", str(out)]) == 2
    said = capsys.readouterr().err
    assert words in said
    assert not out.exists()

    keys = yaml.safe_load(task_path("furuta").read_text()) | yaml.safe_load(said.split("`")[1])
    keys["urdf"] = str(task_path("furuta").with_suffix(".urdf"))
    (tmp_path / "task.yaml").write_text(yaml.safe_dump(keys))
    assert main(["fit", str(tmp_path / "task.yaml"), log, "--out", str(out)]) == 0
    controller, gain = load_policy(out).controller(), mistake(rows[1], 1.0)[1]

    class Miswired:
        def step(self, time, positions):
            return controller.step(time, mistake(positions[None], 0)[0][0]) / gain

    assert holds(TASK, *MujocoPlant(TASK, seed=2).run(Miswired())[:2])


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda q, u: (q * [1, 0], u), "the encoder of pendulum is dead"),
        (lambda q, u: (q, u[::-1]), "does not fit the motion.*no everyday mistake"),
    ],
)
def test_a_log_that_no_line_mends_is_refused(rows, spoil, words):
    with pytest.raises(ValueError, match=words):
        fit(TASK, [Log(rows[0], *spoil(*rows[1:]))])


@pytest.mark.parametrize("words", [*MISTAKES][::3])
def test_one_bad_log_among_good_ones_is_left_out(rows, words):
    times, *others = MujocoPlant(TASK, seed=2).run(fit(TASK, [], seed=5).controller())
    policy = fit(
        TASK,
        [Log(*rows), Log(times, *MISTAKES[words](*others)), Log(times, 0 * others[0], others[1])],
    )
    idle, warning = policy.warnings
    assert idle.startswith("log 3 is left out: nothing moves")
    assert warning.startswith("log 2 is left out") and words in warning
    assert holds(TASK, *MujocoPlant(TASK, seed=2).run(policy.controller())[:2])


def test_a_log_that_is_left_out_hides_no_mistake_in_the_rest(rows):
    times, positions, efforts = rows
    zeroed = positions + np.array([0, np.pi])
    with pytest.raises(ValueError, match="zeroed upright"):
        fit(TASK, [*[Log(times, zeroed, efforts)] * 2, Log(times, zeroed, efforts[::-1])])
