"""Shows mechanisms their tasks by scripted demonstrations, and lets them learn in MuJoCo.

The plants have wrong masses, encoder steps and delay. Each learns from two episodes.
A name is a case of test/support/shown_tasks.py, `kinds` or `agreement`.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from mrf_policy_ros.control.objectives.inference import infer_objective
from mrf_policy_ros.control.objectives.objective import JointDemonstration
from mrf_policy_ros.errors import InputError

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.demonstrator import SCRIPTED, polyline, random_demonstration, trace
from support.other_mechanisms import named_task
from support.shown_tasks import BASELINES, CASES, learned, tip


def summary(rows: list[dict]) -> str:
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    if "held" in columns:
        return f"held in {columns['held'].sum()} of {len(rows)}"
    spans = ", ".join(f"{name} {np.median(v):.3f}, {v.max():.3f}" for name, v in columns.items())
    if "period" not in columns:
        return spans
    close = np.maximum(columns["amplitude"], columns["period"]) < 0.1
    return f"within 10% in {close.sum()} of {len(rows)}; {spans}"


def learning(name: str, folder: Path, seeds: range) -> str:
    ours, theirs, within = [], [], 0
    for seed in seeds:
        case = CASES[name](folder, seed)
        _, plant, (times, positions, _) = learned(case, seed)
        ours.append(case.measure(times, positions))
        within += not plant.passed_limit
        if name in BASELINES:
            plant.reset()
            theirs.append(case.measure(*plant.run(BASELINES[name](case))[:2]))
    baseline = f"{BASELINES[name].__name__}: {summary(theirs)}" if theirs else ""
    return f"{summary(ours)}; {within} within limits | {baseline}"


def kinds(folder: Path, first: int) -> str:
    tasks, right = {name: named_task(name, folder) for name in SCRIPTED}, {True: 0, False: 0}
    for seed in range(first, first + 100):
        kind = ("pose", "path", "cycle")[seed % 3]
        task, script = random_demonstration(tasks, kind, np.random.default_rng(seed))
        for field in right:
            try:
                right[field] += (
                    infer_objective(task, [JointDemonstration("", *script)], None, field).kind
                    == kind
                )
            except InputError:
                continue
    return f"right in {right[True]} of 100 | with no field: {right[False]}"


def agreement(folder: Path, first: int) -> str:
    """Three shapes that agree, to 0.005 rad, at their third corner, and to 0.06 rad elsewhere."""
    task, found = named_task("two_link_arm", folder), {True: [], False: []}
    corners = np.array([[0, 0], [0.9, 0.1], [1.1, 1.0], [0.2, 1.3], [0.1, 0.3], [0.8, 0.6]])
    route = tip(task, polyline(corners))
    for seed in range(first, first + 30):
        rng, scatter = np.random.default_rng(seed), [0, 0.3, 0.025, 0.3, 0.3, 0.3]
        shown = [
            JointDemonstration("", *trace(task, corners, t, rng, scatter)) for t in (3, 4.5, 6)
        ]
        for field, rows in found.items():
            path = infer_objective(task, shown, "path", field).motion
            off = np.linalg.norm(tip(task, path.poses)[:, None] - route, axis=2).min(axis=1).max()
            at = np.linalg.norm(path.poses - corners[:, None], axis=2).argmin(axis=1)
            octaves = np.log2(path.spreads).mean(axis=1)
            chatter = np.abs(np.diff(np.log2(path.spreads), axis=0)).sum() / 2
            rows.append((off, octaves[at[2]] < octaves[at[[1, 3]]].mean(), chatter))
    words = "{:.3f} m off the shape, tightest there in {:.0%}, a weight changes by {:.0f} octaves"
    on, off = (words.format(*np.mean(rows, axis=0)) for rows in found.values())
    return f"{on} | with no field: {off}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*CASES, "kinds", "agreement"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    threadpool_limits(1)
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    print("| shown | ours: median, worst | baseline |\n| --- | --- | --- |")
    for name in arguments.names:
        with tempfile.TemporaryDirectory() as folder:
            if name in CASES:
                row = learning(name, Path(folder), seeds)
            else:
                row = {"kinds": kinds, "agreement": agreement}[name](Path(folder), seeds[0])
        print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
