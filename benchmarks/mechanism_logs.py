"""Fits one run of a real double pendulum, and predicts another run's swing-up 0.3 s ahead.

Then the same for a real Qube that is fed volts, 0.1 s ahead.
"""

import argparse
import itertools
import sys
import tempfile
from pathlib import Path

from mrf_policy_ros.control import fit
from mrf_policy_ros.control.log_file import read_log

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.real_logs import prediction_error, qube_errors, qube_task, real_task


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, help="the folder of the CSV files and the URDF")
    logs = parser.parse_args().logs.absolute()
    with tempfile.TemporaryDirectory() as folder:
        task, qube = real_task(logs, Path(folder)), qube_task(logs, Path(folder))
    print("| fitted to | predicts | error, rad | the URDF's |\n" + "| --- " * 4 + "|")
    for robot in ("pendubot", "acrobot"):
        for seen, unseen in itertools.permutations(sorted(logs.glob(f"{robot}_*.csv")), 2):
            policies = fit(task, [read_log(seen, task)]), fit(task, [])
            errors = (f"{prediction_error(policy, unseen):.3f}" for policy in policies)
            print("|", " | ".join([seen.stem, unseen.stem, *errors]), "|", flush=True)
    for seen, unseen in itertools.permutations(sorted(logs.glob("qube_*.csv"))):
        error, baseline = qube_errors(fit(qube, [read_log(seen, qube)]), unseen)
        print(f"| {seen.stem} | {unseen.stem} | {error:.3f} | constant speeds: {baseline:.3f} |")


if __name__ == "__main__":
    main()
