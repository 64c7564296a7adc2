import csv
import sys

import pytest
from PIL import Image

from mrf_policy_ros.cli.main import main
from mrf_policy_ros.loading import load_policy

tasks = pytest.importorskip("support.gym_tasks")
pytestmark = pytest.mark.filterwarnings("ignore:.*share an object")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(tasks.Heater, "resets", 0)


def results(folder):
    """The table's rows, once every other file has proved to be there and to match them."""
    rows = list(csv.DictReader((folder / "episodes.csv").read_text().splitlines()))
    assert load_policy(folder / "policy.npz").progress.episodes == len(rows)
    assert len(list(folder.glob("experience/*.npz"))) == len(rows)
    with Image.open(folder / "learning_curve.png"), Image.open(folder / "episode.gif") as film:
        assert film.n_frames > 1
    return rows


def test_a_task_without_a_time_limit_from_a_module_in_the_current_folder(tmp_path, capsys):
    (tmp_path / "my_rig.py").write_text(
        "import gymnasium\ngymnasium.register('lab/Rig-v0', 'support.gym_tasks:Heater')\n"
    )
    assert main(["learn", "my_rig:lab/Rig-v0", "--episodes", "2"]) == 0
    (folder,) = (tmp_path / "runs").iterdir()
    assert [row["experience_s"] for row in results(folder)] == ["1000.0", "2000.0"]
    assert tasks.Heater.resets == 2
    assert capsys.readouterr().out.count("in 1000 steps") == 2


def test_a_run_resumes_as_if_it_had_never_stopped(tmp_path):
    for out, episodes in [("whole", "4"), ("parts", "3"), ("parts", "1")]:
        assert main(["learn", "Ledge-v0", "--episodes", episodes, "--out", out]) == 0
    whole, parts = (results(tmp_path / out) for out in ("whole", "parts"))
    assert [row["reward_per_step"] for row in whole] == [row["reward_per_step"] for row in parts]
    assert (whole[0]["crashed"], whole[-1]["balanced"]) == ("1", "1")
    with Image.open(tmp_path / "whole" / "episode.gif") as film:
        assert film.size == (50, 8)


def test_a_task_that_fails_to_draw_itself_still_gets_its_animation(tmp_path):
    assert main(["learn", "Blind-v0", "--episodes", "1", "--out", "out"]) == 0
    assert len(results(tmp_path / "out")) == 1


def test_ctrl_c_keeps_the_results(tmp_path):
    assert main(["learn", "InterruptedHeater-v0", "--out", "out"]) == 130
    assert len(results(tmp_path / "out")) == 2


def test_another_tasks_folder_is_left_alone(tmp_path, capsys):
    main(["learn", "Ledge-v0", "--episodes", "1", "--out", "out"])
    assert main(["learn", "Heater-v0", "--out", "out"]) == 2
    assert "holds a run of Ledge-v0" in capsys.readouterr().err
    assert len(results(tmp_path / "out")) == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["Acrobot-v1"], "6 dimensions"),
        (["FrozenLake-v1"], "Discrete space"),
        (["Pendulun-v1"], "Pendulum"),
        (["nowhere:Rig-v0"], "No module named 'nowhere'"),
        (["a:b:c"], "cannot make"),
        (["Pendulum-v1", "--episodes", "0"], "at least 1"),
        (["Pendulum-v1", "--seed", "-1"], "at least 0"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(tmp_path, capsys, words, cause):
    assert main(["learn", *words]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_without_gymnasium_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    assert main(["learn", "Pendulum-v1"]) == 2
    assert "pip install" in capsys.readouterr().err
