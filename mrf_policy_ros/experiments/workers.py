"""Runs trials on this machine's cores or on a Dask cluster."""

import contextlib
import signal
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from typing import NamedTuple

import joblib
from threadpoolctl import threadpool_limits

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.experiments.protocol import Trial
from mrf_policy_ros.experiments.store import to_json

CONNECT_SECONDS = 10


class Outcome(NamedTuple):
    seed: int
    content: bytes | None  # the trial as JSON, or None if it failed
    error: str = ""


def run_trials(
    run_trial: Callable[[int], Trial], seeds: Sequence[int], jobs: int, scheduler: str | None
) -> Iterator[Outcome]:
    """Yields one outcome for each seed, as soon as it is known."""
    waiting = set(seeds)
    backend = _cluster(scheduler) if scheduler else _cores(min(jobs, len(seeds)))
    with backend as lost_worker:
        parallel = joblib.Parallel(return_as="generator_unordered", batch_size=1)
        try:
            for outcome in parallel(joblib.delayed(_attempt)(run_trial, seed) for seed in seeds):
                waiting.remove(outcome.seed)
                yield outcome
        except lost_worker:
            error = "not finished: a worker was lost, perhaps for lack of memory"
            yield from (Outcome(seed, None, error) for seed in sorted(waiting))


def _attempt(run_trial: Callable[[int], Trial], seed: int) -> Outcome:
    try:
        # BLAS rounds differently with more threads, and their number depends on the workers'.
        with threadpool_limits(1):
            return Outcome(seed, to_json(run_trial(seed)))
    except Exception:
        return Outcome(seed, None, traceback.format_exc().strip())


@contextlib.contextmanager
def _cores(jobs: int) -> Iterator[type[Exception]]:
    """Makes joblib use local processes, and gives the error that the loss of one raises."""
    # Ctrl-C reaches the workers too. They leave it to this process, which ends them quietly.
    deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    with joblib.parallel_config(backend="loky", n_jobs=jobs, **deaf):
        yield BrokenExecutor


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[type[Exception]]:
    """Makes joblib use a Dask cluster, and gives the error that the loss of a worker raises."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"the Dask scheduler at {address} has no workers") from error
        with joblib.parallel_config(backend="dask", n_jobs=-1):
            yield KilledWorker
