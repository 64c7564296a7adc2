"""Runs trials on this machine's cores or on a Dask cluster."""

import asyncio
import functools
import signal
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from typing import Any, NamedTuple

import joblib
from threadpoolctl import threadpool_limits

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.experiments.protocol import Trial
from mrf_policy_ros.experiments.store import to_json

CONNECT_SECONDS = 10


class JobResult(NamedTuple):
    seed: int
    content: bytes | None  # the trial as JSON, or None if it failed
    error: str = ""


def run_trials(
    run_trial: Callable[[int], Trial], seeds: Sequence[int], jobs: int, scheduler: str | None
) -> Iterator[JobResult]:
    """Yields one outcome for each seed, as soon as it is known."""
    attempt = functools.partial(_attempt, run_trial)
    return _on_cluster(attempt, seeds, scheduler) if scheduler else _on_cores(attempt, seeds, jobs)


def _attempt(run_trial: Callable[[int], Trial], seed: int) -> JobResult:
    try:
        # BLAS rounds differently with more threads, and their number depends on the workers'.
        with threadpool_limits(1):
            return JobResult(seed, to_json(run_trial(seed)))
    except Exception:
        return JobResult(seed, None, traceback.format_exc().strip())


def _on_cores(
    attempt: Callable[[int], JobResult], seeds: Sequence[int], jobs: int
) -> Iterator[JobResult]:
    parallel = joblib.Parallel(
        min(jobs, len(seeds)),
        return_as="generator_unordered",
        batch_size=1,
        # Ctrl-C reaches the workers too. They leave it to this process, which ends them quietly.
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
    )
    waiting = set(seeds)
    try:
        for outcome in parallel(map(joblib.delayed(attempt), seeds)):
            waiting.remove(outcome.seed)
            yield outcome
    except BrokenExecutor:
        error = "not finished: a worker died, perhaps for lack of memory"
        yield from (JobResult(seed, None, error) for seed in sorted(waiting))


def _on_cluster(
    attempt: Callable[[int], JobResult], seeds: Sequence[int], address: str
) -> Iterator[JobResult]:
    """Not through joblib, which would run everything here if the cluster had a single thread."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        _require_ready(client, address)
        seed_of = {client.submit(attempt, seed, pure=False): seed for seed in seeds}
        for future in as_completed(seed_of):
            try:
                outcome = future.result()
            except Exception as error:  # the trial keeps killing workers, or the scheduler is lost
                outcome = JobResult(
                    seed_of[future], None, " ".join(f"not finished: {error}".split())
                )
            yield outcome


def _require_ready(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        # Any function of this package shows whether they can import it.
        client.run_on_scheduler(to_json, None)
        client.run(to_json, None)
    except asyncio.TimeoutError as error:
        raise InputError(f"the Dask scheduler at {address} has no workers") from error
    except ImportError as error:
        raise InputError(
            f"install mrf_policy_ros on the Dask scheduler at {address} and its workers: {error}"
        ) from error
