import contextlib
import json
import os
import socket
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.experiments import workers
from mrf_policy_ros.experiments.protocol import estimate
from mrf_policy_ros.experiments.runner import RunSettings, run_experiment
from mrf_policy_ros.storage.files import claim_folder
from support.toy_experiment import EXPERIMENT, ToySettings, ran

LOOPBACK = {
    "threads_per_worker": 1,
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
}


@pytest.fixture
def run(tmp_path):
    def run(out="out", scale=1.0, scheduler=None, trials=4, **options):
        settings = ToySettings(marks=str(tmp_path), scale=scale)
        plan = RunSettings(trials=trials, **options)
        return run_experiment(EXPERIMENT, settings, plan, tmp_path / out, scheduler)

    return run


def local_cluster(n_workers):
    distributed = pytest.importorskip("distributed")
    return distributed.LocalCluster(n_workers=n_workers, **LOOPBACK)


@contextlib.contextmanager
def separate_cluster(*first_on_path):
    """A scheduler and a worker in a process of their own. Gives it, and the address."""
    pytest.importorskip("distributed")
    program = f"""
import sys
sys.path[:0] = {[*map(str, first_on_path), *sys.path]}
from distributed import LocalCluster
cluster = LocalCluster(n_workers=1, processes=False, protocol="tcp", **{LOOPBACK})
print(cluster.scheduler_address, flush=True)
sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def test_the_estimate_is_the_mean_and_its_standard_error():
    assert estimate([1, 2, 6]) == pytest.approx({"mean": 3, "stderr": (7 / 3) ** 0.5, "trials": 3})
    assert estimate([5]) == {"mean": 5, "stderr": 0, "trials": 1}


def test_writes_results_and_figures_and_shows_progress(run, tmp_path, capsys):
    results = run(seed=10)
    assert results["draws"] == [np.random.default_rng(seed).normal() for seed in range(10, 14)]
    assert json.loads((tmp_path / "out/results.json").read_text()) == results
    assert (tmp_path / "out/toy.png").read_bytes().startswith(b"\x89PNG")
    assert "4/4" in capsys.readouterr().err


def test_results_do_not_depend_on_the_jobs(run, tmp_path):
    parallel = run("two", jobs=2)
    assert os.getpid() not in {process for _, process in ran(tmp_path)}
    assert parallel == run("one", jobs=1)


def test_a_dask_cluster_gives_the_same_results_and_failures(run, tmp_path):
    (tmp_path / "raise-2").touch()
    with local_cluster(2) as cluster:
        remote = run("dask", scheduler=cluster.scheduler_address)
        processes = {worker.pid for worker in cluster.workers.values()}
    assert {process for _, process in ran(tmp_path)} <= processes
    assert remote == run("local")
    assert [failure["seed"] for failure in remote["failed"]] == [2]


def test_a_cluster_without_workers_is_named(run, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 2)
    with local_cluster(0) as cluster, pytest.raises(InputError, match="has no workers"):
        run(scheduler=cluster.scheduler_address)


def test_a_cluster_that_lacks_the_package_is_named(run, tmp_path):
    (tmp_path / "mrf_policy_ros.py").write_text("raise ModuleNotFoundError('not installed')")
    with separate_cluster(tmp_path) as (_, address):  # noqa: SIM117
        with pytest.raises(InputError, match="install mrf_policy_ros on the Dask scheduler"):
            run(scheduler=address)


def test_a_lost_scheduler_loses_no_finished_trial(run, tmp_path):
    def kill_when_it_hangs():
        while process.poll() is None and 2 not in dict(ran(tmp_path)):
            time.sleep(0.05)
        process.kill()

    run(trials=2)
    (tmp_path / "hang-2").touch()
    with separate_cluster() as (process, address):
        threading.Thread(target=kill_when_it_hangs, daemon=True).start()
        results = run(trials=3, scheduler=address)
    assert [failure["seed"] for failure in results["failed"]] == [2]
    assert results["methods"]["toy"]["trials"] == 2


def test_a_scheduler_that_does_not_answer_is_named(run, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=f"cannot reach a Dask scheduler at {address}"):
            run(scheduler=address)


@pytest.mark.parametrize(("order", "cause"), [("raise", "told to fail"), ("nan", "JSON")])
def test_a_failed_trial_is_named_and_alone_runs_again(run, tmp_path, order, cause):
    (tmp_path / f"{order}-1").touch()
    results = run()
    assert results["methods"]["toy"]["trials"] == 3
    (failure,) = results["failed"]
    assert failure["seed"] == 1
    assert cause in failure["error"]

    (tmp_path / f"{order}-1").unlink()
    resumed = run()
    assert [seed for seed, _ in ran(tmp_path)] == [0, 1, 2, 3, 1]
    assert resumed == run("fresh")


def test_when_every_trial_fails_the_results_say_so(run, tmp_path):
    (tmp_path / "raise-0").touch()
    results = run(trials=1)
    assert results["methods"] == {}
    assert len(results["failed"]) == 1


def test_a_dead_worker_loses_no_finished_trial(run, tmp_path):
    run(trials=2)
    (tmp_path / "die-3").touch()
    results = run(jobs=2)
    assert 3 in [failure["seed"] for failure in results["failed"]]
    assert results["methods"]["toy"]["trials"] == 4 - len(results["failed"]) >= 2


def test_more_trials_extend_a_run_and_a_damaged_one_runs_again(run, tmp_path):
    run(trials=2)
    (tmp_path / "out/trials/seed-0.json").write_text('{"draw": [0.')
    extended = run(trials=3)
    assert [seed for seed, _ in ran(tmp_path)] == [0, 1, 0, 2]
    assert extended == run("fresh", trials=3)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"scale": 2}, "scale was 1.0 and is now 2.0"), ({"seed": 7}, "seed was 0 and is now 7")],
)
def test_other_settings_are_refused_by_name_and_nothing_changes(run, tmp_path, change, message):
    run()
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.json")}
    with pytest.raises(InputError, match=message):
        run(**change)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.json")} == before


def test_results_of_unknown_origin_are_not_overwritten(run, tmp_path):
    run()
    (tmp_path / "out/experiment.json").write_text("")
    with pytest.raises(InputError, match="damaged"):
        run()
    (tmp_path / "out/experiment.json").unlink()
    with pytest.raises(InputError, match="how they were made"):
        run()


def test_one_run_a_folder(run, tmp_path):
    with claim_folder(tmp_path / "out"), pytest.raises(InputError, match="another run"):
        run()
