from importlib.util import find_spec

import pytest

from mrf_policy_ros.cli import compile as compiling
from mrf_policy_ros.cli.main import main


def test_a_step_that_fails_is_named_and_the_others_still_run(monkeypatch, tmp_path, capsys):
    steps = [
        compiling._Step("broken", ["-c", "raise SystemExit('no compiler')"]),
        compiling._Step("absent", ["-c", "raise SystemExit(1)"], ("no_such_module",)),
        compiling._Step("sound", ["-c", "open('runs', 'w')"]),
    ]
    monkeypatch.setattr(compiling, "_steps", lambda: steps)
    monkeypatch.chdir(tmp_path)
    assert main(["compile"]) == 1
    out, err = capsys.readouterr()
    assert "  sound: " in out and "absent" not in out + err
    assert "broken failed" in err and "no compiler" in err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["fitting", "fields", "the cartpole demo"])
def test_each_kind_of_step_runs(name, ros_domain):
    (step,) = (each for each in compiling._steps() if each.name == name)
    assert compiling._take(step)


def test_a_full_install_leaves_no_step_out():
    assert all(find_spec(module) for step in compiling._steps() for module in step.needs)
