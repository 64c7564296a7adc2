"""What the executor leaves in `out`: a table of its attempts, and each one for replay."""

import csv
from pathlib import Path

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.picker import Outcome
from mrf_policy_ros.manipulation.attempts import Attempt
from mrf_policy_ros.manipulation.grasping.grasp import GraspPlan
from mrf_policy_ros.storage.files import claim_folder

_COLUMNS = ("episode", "attempted", "lifted", "note")
_SAMPLE_PERIOD = 0.03  # s


class PickResults:
    """A folder that already holds attempts is added to."""

    def __init__(self, folder: Path, arm: Arm) -> None:
        self._arm = arm
        self._seen: tuple[Floats, GraspPlan, Floats] | None = None
        self._motion: list[tuple[float, Floats, Floats]] = []
        self.folder, self._lock = folder, claim_folder(folder)
        self._table = folder / "attempts.csv"
        self.count = len(self._table.read_bytes().splitlines()[1:]) if self._table.is_file() else 0

    def begin(self, points: Floats, plan: GraspPlan, to_root: Floats) -> None:
        """An attempt begins with its cloud, in metres."""
        self._seen, self._motion = (points, plan, to_root), []

    def follow(self, time: float, positions: Floats, fingers: Floats) -> None:
        if self._seen and (not self._motion or time > self._motion[-1][0] + _SAMPLE_PERIOD):
            self._motion.append((time, positions, fingers))

    def add(self, outcome: Outcome) -> None:
        self.count += 1
        row = self.count, int(outcome.attempted), int(outcome.lifted), outcome.note
        with self._table.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(
                [row] if file.tell() else [_COLUMNS, row]
            )

        if self._seen and self._motion:
            self._attempt(f"Attempt {self.count}: {outcome}", *self._seen).keep(
                self.folder, self.count
            )
        self._seen = None

    def _attempt(self, verdict: str, points: Floats, plan: GraspPlan, to_root: Floats) -> Attempt:
        arm, times = self._arm, np.array([time for time, _, _ in self._motion])
        motion = np.array([arm.all_positions(*joints) for _, *joints in self._motion])
        path = arm.hand_pose(np.array([positions for _, positions, _ in self._motion]))[:, :3, 3]
        return Attempt(
            verdict, points, plan, arm.hand, to_root, times - times[0], motion, path, arm.robot
        )

    def close(self) -> None:
        self._lock.close()
