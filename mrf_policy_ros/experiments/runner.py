"""Runs the trials that a folder still lacks, then writes the results and the figures."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from mrf_policy_ros.experiments.protocol import Experiment, Report, S
from mrf_policy_ros.experiments.store import TrialStore, to_json
from mrf_policy_ros.experiments.workers import run_trials
from mrf_policy_ros.plots.output import save_figure
from mrf_policy_ros.settings import Settings, setting
from mrf_policy_ros.storage.files import claim_folder, write_atomically


@dataclass(frozen=True)
class RunSettings(Settings):
    trials: int = setting(1, "how many trials the folder is to hold", low=1, high=100_000)
    seed: int = setting(0, "the first trial's seed; the others count up", low=0, high=2**63)
    jobs: int = setting(1, "how many trials run at once on this machine", low=1)


def run_experiment(
    experiment: Experiment[S],
    settings: S,
    run: RunSettings,
    folder: Path,
    scheduler: str | None = None,
) -> dict[str, Any]:
    """Returns what it writes to results.json. Its "failed" lists each failed trial by seed."""
    identity = {"experiment": experiment.name, "seed": run.seed, **settings.as_dict()}
    seeds = range(run.seed, run.seed + run.trials)
    with claim_folder(folder):
        store = TrialStore(folder, identity)
        failed = _run_missing(experiment, settings, store, seeds, run.jobs, scheduler)
        trials = list(store.finished(seeds).values())
        report = experiment.report(settings, trials) if trials else Report({"methods": {}}, {})
        results = {
            "experiment": experiment.name,
            "measure": experiment.measure,
            "seed": run.seed,
            "settings": settings.as_dict(),
            **report.results,
            "failed": [{"seed": seed, "error": failed[seed]} for seed in sorted(failed)],
        }
        write_atomically(folder / "results.json", to_json(results, indent=2))
        for name, figure in report.figures.items():
            save_figure(figure, folder / name)
    return results


def _run_missing(
    experiment: Experiment[S],
    settings: S,
    store: TrialStore,
    seeds: range,
    jobs: int,
    scheduler: str | None,
) -> dict[int, str]:
    """Saves each trial as it finishes. Returns the errors by seed."""
    finished = store.finished(seeds)
    missing = [seed for seed in seeds if seed not in finished]
    failed: dict[int, str] = {}
    if not missing:
        return failed
    run_trial = functools.partial(experiment.run_trial, settings)
    with tqdm(desc=experiment.name, total=len(seeds), initial=len(finished), unit="trial") as bar:
        for outcome in run_trials(run_trial, missing, jobs, scheduler):
            if outcome.content is None:
                failed[outcome.seed] = outcome.error
                bar.set_postfix(failed=len(failed))
            else:
                store.save(outcome.seed, outcome.content)
            bar.update()
    return failed
