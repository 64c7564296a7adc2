"""The experience that a fit uses: short unbroken segments, of a bounded total length."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicHermiteSpline, CubicSpline

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.model.kalman import FILLED_STEP, LONGEST_STEP
from mrf_policy_ros.control.model.rigid_body import MAX_DELAY, STEP
from mrf_policy_ros.control.task import Task

MAX_ROWS = 2000  # which keeps a fit's time bounded, however long the run
_LONGEST, _SHORTEST, _SHORTEST_SLOW = 250, 12, 6  # readings in a segment
_GAP = 4  # times the usual spacing of rows, which ends a segment
_AGEING = 0.9  # how much less an episode is worth than the next, since rigs drift
# Of the liveliest segment's motion. Below it stiction holds the joints, which the model smooths.
_STUCK = 0.005


@dataclass(frozen=True, eq=False)
class Segment:
    stamps: Floats  # (rows,) s
    positions: Floats  # (rows, joints) with no jumps of a turn; interpolated between slow readings
    readings: Floats  # (rows, joints or 2 * joints) as the Kalman filter takes them
    sent: Floats  # (commands,) s, from before the first stamp
    commands: Floats  # (commands, actuators)

    @property
    def has_velocities(self) -> bool:
        return self.readings.shape != self.positions.shape

    def command_at(self, times: Floats) -> Floats:
        """(times, actuators): the last command sent by then."""
        return self.commands[np.maximum(np.searchsorted(self.sent, times, "right") - 1, 0)]


def select_segments(
    task: Task, episodes: Sequence[Episode], velocities: bool = False
) -> list[Segment]:
    """The newest and liveliest: holding still must not crowd out the swings.

    With `velocities`, those of the episodes count as readings. Slow positions say too little alone.
    """
    rated = [
        (_AGEING**age * np.ptp(segment.positions / task.travel, axis=0).clip(0, 1).sum(), segment)
        for age, episode in enumerate(reversed(episodes))
        for segment in _segments(task, episode, velocities)
    ]
    rated.sort(key=lambda pair: -pair[0])
    ranked = [segment for motion, segment in rated if motion > _STUCK * rated[0][0]]
    rows = np.cumsum([len(segment.stamps) for segment in ranked])
    most = MAX_ROWS // 2 if velocities else MAX_ROWS  # their rows take twice the steps to simulate
    return ranked[: max(np.searchsorted(rows, most, "right").item(), 1)]


def reading_noise(task: Task, segments: Sequence[Segment]) -> Floats:
    """(joints,) the readings' deviation, from fifth differences while each joint moves."""
    view = np.lib.stride_tricks.sliding_window_view
    read = [(each, np.isfinite(each.readings[:, 0])) for each in segments]
    times = np.concatenate([view(each.stamps[rows], 6) for each, rows in read])
    windows = np.concatenate([view(each.positions[rows], 6, axis=0) for each, rows in read])
    weights = 1 / (times[:, :, None] - times[:, None, :] + np.eye(6)).prod(axis=2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    scatter, moving = np.abs(np.einsum("kjw,kw->kj", windows, weights)), np.ptp(windows, axis=2) > 0
    medians = [
        np.median(column[moved]) if moved.any() else 0.0
        for column, moved in zip(scatter.T, moving.T, strict=True)
    ]
    return np.maximum(1.48 * np.array(medians), 2e-6 * task.travel)


def velocity_noise(task: Task, segments: Sequence[Segment]) -> Floats:
    """(2, joints) first guesses at the deviations of positions and of velocities.

    The two share the blame for the error of the trapezoidal rule between readings.
    """
    errors: list[Floats] = []
    periods: list[float] = []
    for each in segments:
        rows = np.isfinite(each.readings[:, 0])
        (positions, speeds), dt = np.hsplit(each.readings[rows], 2), np.diff(each.stamps[rows])
        errors.extend(np.diff(positions, axis=0) - dt[:, None] * (speeds[1:] + speeds[:-1]) / 2)
        periods.extend(dt)
    deviation = np.maximum(np.median(np.abs(errors), axis=0), 2e-6 * task.travel)
    return np.array([deviation, deviation / np.median(periods)])


def unwrapped(angles: Floats) -> Floats:
    """Only if they look wrapped: a wheel may really make half a turn between two rows."""
    return np.unwrap(angles) if np.ptp(angles) < 2 * np.pi + 0.1 else angles


def _segments(task: Task, episode: Episode, velocities: bool) -> Iterator[Segment]:
    spacing = float(np.median(np.diff(episode.times)))
    # A slow episode that soon crashed is short, and has the most to teach.
    shortest = _SHORTEST_SLOW if velocities and spacing > LONGEST_STEP else _SHORTEST
    stride = max(1, int(1.05 * STEP / spacing))
    positions = episode.states[:, ::2].copy()
    for joint in np.flatnonzero(task.wraps):
        positions[:, joint] = unwrapped(positions[:, joint])
    stamps, positions = episode.times[::stride], positions[::stride]
    readings = np.hstack([positions, episode.states[::stride, 1::2]]) if velocities else positions
    sent = np.append(episode.times[0] - 1.0, episode.times[:-1])
    # Until then there was no effort, and a joint that follows its command already did.
    actions = np.vstack([episode.actions[:1] * task.following[task.driven], episode.actions])
    # At a limit there may be an end stop, which the model knows nothing of.
    free = (np.abs(positions[:, :, None] - task.limits).min(axis=2) / task.travel).min(
        axis=1
    ) > 0.005
    broken = (np.diff(stamps) > _GAP * stride * spacing) | ~free[1:] | ~free[:-1]
    for run in np.split(np.arange(len(stamps)), np.flatnonzero(broken) + 1):
        if len(run) < shortest:
            continue
        for rows in np.array_split(run, -(-(len(run) - 1) // _LONGEST)):
            first, last = np.searchsorted(sent, [stamps[rows[0]] - MAX_DELAY, stamps[rows[-1]]])
            commands = slice(first - 1, last)
            filled = _filled(stamps[rows], readings[rows], len(task.joints), spacing)
            yield Segment(*filled, sent[commands], actions[commands])


def _filled(
    stamps: Floats, readings: Floats, joints: int, spacing: float
) -> tuple[Floats, Floats, Floats]:
    """Stamps, positions and readings, with rows between readings that are too far apart."""
    positions, speeds = np.hsplit(readings, [joints])
    if speeds.size:  # a recording's steps are uneven
        spacing = np.diff(stamps).max()
    if spacing <= LONGEST_STEP:
        return stamps, positions, readings
    parts = math.ceil(spacing / FILLED_STEP - 0.1)
    times = np.interp(np.arange(parts * (len(stamps) - 1) + 1) / parts, range(len(stamps)), stamps)
    sparse = np.full((len(times), readings.shape[1]), np.nan)
    sparse[::parts] = readings
    if speeds.size:
        return times, CubicHermiteSpline(stamps, positions, speeds)(times), sparse
    return times, CubicSpline(stamps, positions)(times), sparse
