import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from mrf_policy_ros.cli.main import main
from support import toy_experiment
from support.toy_experiment import ran

# The real command, with a quick experiment under the name of a slow one.
COMMAND = """
import signal, sys
from support import toy_experiment
from mrf_policy_ros.cli.main import main
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.modules["mrf_policy_ros.experiments.gridworld"] = toy_experiment
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture
def words(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mrf_policy_ros.experiments.gridworld", toy_experiment)
    return ["experiment", "gridworld", "--set", f"marks={tmp_path}", "--out", str(tmp_path / "out")]


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_an_interrupted_run_stops_quietly_and_resumes(words, tmp_path, send, number):
    (tmp_path / "hang-3").touch()
    paths = [str(Path(toy_experiment.__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    with subprocess.Popen(
        [sys.executable, "-c", COMMAND, *words, "--jobs", "2"],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, paths))},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            deadline = time.monotonic() + 120
            while len(ran(tmp_path)) < 4 or len([*tmp_path.glob("out/trials/*.json")]) < 3:
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            send(process.pid, number)
            # The pipe closes only when the workers have gone too.
            _, errors = process.communicate(timeout=60)
        finally:
            (tmp_path / "hang-3").unlink()
    assert process.returncode == 130
    assert f"repeat the command with --out {tmp_path / 'out'}" in errors
    assert "Traceback" not in errors
    # The process that tracks the workers' semaphores sometimes races with their removal, and warns.
    assert "Warning" not in errors.replace("Warning: resource_tracker:", "")

    assert main([*words, "--jobs", "1"]) == 0
    assert sorted(seed for seed, _ in ran(tmp_path)) == [0, 1, 2, 3, 3]
    assert json.loads((tmp_path / "out/results.json").read_text())["methods"]["toy"]["trials"] == 4


def test_a_failed_trial_is_printed_with_its_seed_beside_the_others(words, tmp_path, capsys):
    (tmp_path / "raise-12").touch()
    assert main([*words, "--jobs", "1", "--seed", "10"]) == 1
    printed = capsys.readouterr()
    assert "The trial with seed 12 failed: RuntimeError: told to fail" in printed.err
    assert "(n = 3)" in printed.out


def test_another_experiments_folder_is_refused(words, capsys):
    assert main([*words, "--jobs", "1"]) == 0
    assert main(["experiment", "cartpole", *words[-2:]]) == 2
    assert "experiment was toy and is now cartpole. " in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--trials", "0"], "trials is '0', but must be a whole number, at least 1"),
        (["--seed", "-1"], "seed is '-1'"),
        (["--jobs", "many"], "jobs is 'many'"),
        (["--set", "episode=3"], "Did you mean 'episodes'?"),
        (["--set", "episodes"], "NAME=VALUE"),
        (["--set", "methods=planer"], "one of planner, "),
        (["--set", "methods="], "methods is empty"),
    ],
)
def test_bad_options_are_named_before_anything_is_written(tmp_path, capsys, options, message):
    assert main(["experiment", "cartpole", "--out", str(tmp_path / "out"), *options]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
