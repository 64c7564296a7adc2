"""Works out which part of one demonstration was meant, and as what."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.interpolate import interp1d
from scipy.signal import butter, sosfiltfilt

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.objectives.alignment import KNOTS, resampled
from mrf_policy_ros.control.objectives.labelling import (
    REPEATING,
    STEP,
    STILL,
    Labelling,
    label,
    runs_of,
    squared_distances,
)
from mrf_policy_ros.control.objectives.motion import channels
from mrf_policy_ros.control.objectives.objective import JointDemonstration
from mrf_policy_ros.control.objectives.statics import Statics
from mrf_policy_ros.control.task import Task

# These were tuned on scripted demonstrations. Distances are in tolerances.
DIRECT = 0.19  # of the distance covered, by which a lift may stray from a straight line
_TREMOR = 3.0  # Hz, above which a hand means nothing
_LEAST_MOTION = 0.6
_HELD, _HELD_BEFORE_A_DROP = 0.7, 1.5  # s
_STEADY = 0.9  # of the widest rounds' range, from which a round is no longer building up or dying
_NOTABLE_RANGE, _NOTABLE_SHARE = 1.2, 0.35  # of a motor's joint in a cycle; or of all the motion


@dataclass(frozen=True, eq=False)
class Interpretation:
    task: Task
    shown: JointDemonstration
    statics: Statics
    field: bool = True

    @property
    def moves(self) -> bool:
        return bool(np.ptp(self._scaled(self._smoothed), axis=0).max() > _LEAST_MOTION)

    @cached_property
    def kind(self) -> str:
        if self.rounds and not self._is_dropped():
            return "cycle"
        if self.is_balanced or self._interior_hold() or self.detour(self.route) < DIRECT:
            return "pose"
        return "path"

    @property
    def is_balanced(self) -> bool:
        return self._meant != slice(None)

    @cached_property
    def pose(self) -> Floats:
        """(joints,) that which was held."""
        positions, holds = self._smoothed[self._meant], self._labelling.runs(STILL)
        if self.is_balanced:
            longest = max(holds, key=_length, default=slice(0, 0))
            rows = longest if _length(longest) > len(positions) / 4 else slice(None)
        else:
            rows = self._interior_hold() or self._ends[1]
        return np.median(positions[rows], axis=0)

    @cached_property
    def route(self) -> Floats:
        """(rows, joints) from leaving the first rest to reaching the last."""
        first, last = self._ends
        return self._smoothed[self._meant][
            max(first.stop - 5, 0) : max(last.start + 5, first.stop + 5)
        ]

    @cached_property
    def rounds(self) -> list[tuple[float, Floats]]:
        """The period in s, and the poses (KNOTS, joints), of each steady round of a cycle."""
        repeating, period = self._labelling.runs(REPEATING), self._labelling.period
        if sum(map(_length, repeating)) < 1.4 * period or not repeating:
            return []
        marks, raw = (
            self._marks(repeating[0].start, repeating[-1].stop),
            self._positions[self._meant],
        )
        shares = np.linspace(0, 1, KNOTS)
        rounds = [
            (STEP * (end - begin), resampled(raw[begin : end + 1], shares))
            for begin, end in pairwise(marks)
        ]
        ranges = np.array([np.ptp(self._scaled(poses), axis=0) for _, poses in rounds])
        sizes = np.linalg.norm(ranges, axis=1)
        steady = sizes > _STEADY * np.sort(sizes)[-1 - (len(sizes) > 3)]
        usual = np.median(ranges[steady], axis=0)
        whole = np.ptp(self._scaled(raw), axis=0).max()
        if usual[self.task.driven].max() < _NOTABLE_RANGE and usual.max() < _NOTABLE_SHARE * whole:
            return []
        return [each for each, kept in zip(rounds, steady, strict=True) if kept]

    def detour(self, route: Floats) -> float:
        """How far it strays from the straight way between its ends, as a share of that way.

        A hand moves straight in space, and a joystick in the joints, so either may count.
        """
        task = self.task
        places = channels(task, route, True)[:, -3:]
        return min(_detour(self._scaled(route)[:, task.driven]), 1.3 * _detour(places))

    @cached_property
    def _positions(self) -> Floats:
        times, positions = self.shown.times, self.shown.positions
        even = interp1d(times, positions, axis=0)(np.arange(times[0], times[-1] - 1e-6, STEP))
        turns = even[0] - self.task.start - self.task.difference(even[0], self.task.start)
        return np.where(self.statics.wheels, self.task.start, even - turns)

    @cached_property
    def _smoothed(self) -> Floats:
        tremor = butter(4, _TREMOR, fs=1 / STEP, output="sos")
        return sosfiltfilt(tremor, self._positions, axis=0, padtype="even")

    @cached_property
    def _meant(self) -> slice:
        """If it was ever balanced, the way up and the fall afterwards mean nothing."""
        longest = max(
            runs_of(self.statics.is_balanced(self._smoothed)), key=_length, default=slice(0, 0)
        )
        return longest if STEP * _length(longest) > _HELD else slice(None)

    @cached_property
    def _labelling(self) -> Labelling:
        passive, ranges = self.task.passive, np.ptp(self._scaled(self._smoothed), axis=0)
        watched = ~passive | self.is_balanced | (ranges > 2 * ranges[~passive].max())
        return label(self._scaled(self._smoothed[self._meant]), watched, self._wraps, self.field)

    @cached_property
    def _ends(self) -> tuple[slice, slice]:
        """The rests at its start and its end, which may be a single row."""
        rows, holds = len(self._labelling.labels), self._labelling.runs(STILL)
        first = holds[0] if holds and holds[0].start == 0 and holds[0].stop < rows else slice(0, 1)
        is_held = holds and holds[-1].stop == rows and holds[-1].start > 0
        return first, holds[-1] if is_held else slice(rows - 1, rows)

    @property
    def _wraps(self) -> Floats:
        return np.where(self.task.wraps, 2 * np.pi / self.task.tolerance, np.inf)

    def _scaled(self, positions: Floats) -> Floats:
        return positions / self.task.tolerance

    def _interior_hold(self) -> slice | None:
        """Where it was taken straight, and held for far the longest, before it was let back."""
        positions, (first, last) = self._smoothed[self._meant], self._ends
        holds = [each for each in self._labelling.runs(STILL) if each not in (first, last)]
        if not holds:
            return None
        *others, longest = sorted(holds, key=_length)
        is_long = _length(longest) > max([_HELD / STEP, *(2 * _length(each) for each in others)])
        start, held = self._scaled(positions[[0, longest.start]])
        back = np.linalg.norm(self._scaled(positions[-50:].mean(axis=0)) - start)
        is_direct = self.detour(positions[: longest.start + 1]) < DIRECT
        return (
            longest if is_long and is_direct and back < 0.3 * np.linalg.norm(held - start) else None
        )

    def _is_dropped(self) -> bool:
        """Whether what repeats is only the swing after a pose was let go."""
        hold, repeating = self._interior_hold(), self._labelling.runs(REPEATING)
        return bool(
            hold and hold.start < repeating[0].start and STEP * _length(hold) > _HELD_BEFORE_A_DROP
        )

    def _marks(self, begin: int, end: int) -> list[int]:
        """The rows at which it is in one phase: where it best matches its round in the middle."""
        scaled, period = self._scaled(self._smoothed[self._meant]), self._labelling.period
        rows = np.flatnonzero(self._labelling.labels == REPEATING)
        middle = int(np.clip(rows[len(rows) // 2] - period // 2, 0, len(scaled) - period - 1))
        window = np.arange(-(period // 4), period // 4 + 1)

        def around(row: int) -> Floats:
            return scaled[(row + window).clip(0, len(scaled) - 1)]

        marks, steps = [middle], np.arange(round(0.75 * period), round(1.3 * period))
        for side in (1, -1):
            row = middle
            while begin - period / 4 <= row + side * period <= end + period / 4:
                tried = (row + side * steps).clip(0, len(scaled) - 1).tolist()
                gaps = [squared_distances(around(k), around(row), self._wraps).sum() for k in tried]
                best = int(np.argmin(gaps))
                if best in (0, len(tried) - 1) or tried[best] in (0, len(scaled) - 1):
                    break
                marks.append(row := tried[best])
        return sorted(marks) if len(marks) > 1 else [middle, middle + period]


def _length(rows: slice) -> int:
    return int(rows.stop - rows.start)


def _detour(points: Floats) -> float:
    chord = points[-1] - points[0]
    length = float(np.linalg.norm(chord)) + 1e-9
    along = (points - points[0]) @ chord / length**2
    # Going back on itself is a detour too.
    nearest = np.maximum.accumulate(along.clip(0, 1))
    return float(
        np.linalg.norm(points - points[0] - np.outer(nearest, chord), axis=1).max() / length
    )
