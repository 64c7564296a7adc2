"""The experience that a fit uses: short unbroken stretches, of a bounded total length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.model.rigid_body import MAX_DELAY, STEP
from mrf_policy_ros.control.task import Task

MAX_ROWS = 2000  # which keeps a fit's time bounded, however long the run
_LONGEST, _SHORTEST = 250, 12  # rows in a stretch
_GAP = 4  # times the usual spacing of rows, which ends a stretch
_AGEING = 0.9  # how much less an episode is worth than the next, since rigs drift
# Of the liveliest stretch's motion. Below it stiction holds the joints, which the model smooths.
_STUCK = 0.005


@dataclass(frozen=True, eq=False)
class Stretch:
    stamps: Floats  # (rows,) s
    positions: Floats  # (rows, joints) as measured, with no jumps of a turn
    sent: Floats  # (commands,) s, from before the first stamp
    efforts: Floats  # (commands, actuators)

    def effort_at(self, times: Floats) -> Floats:
        """(times, actuators): the last command sent by then."""
        return self.efforts[np.maximum(np.searchsorted(self.sent, times, "right") - 1, 0)]


def select_stretches(task: Task, episodes: Sequence[Episode]) -> list[Stretch]:
    """The newest and liveliest: holding still must not crowd out the swings."""
    rated = [
        (_AGEING**age * np.ptp(stretch.positions / task.travel, axis=0).clip(0, 1).sum(), stretch)
        for age, episode in enumerate(reversed(episodes))
        for stretch in _stretches(task, episode)
    ]
    rated.sort(key=lambda pair: -pair[0])
    ranked = [stretch for motion, stretch in rated if motion > _STUCK * rated[0][0]]
    rows = np.cumsum([len(stretch.stamps) for stretch in ranked])
    return ranked[: np.searchsorted(rows, MAX_ROWS, "right")]


def reading_noise(task: Task, stretches: Sequence[Stretch]) -> Floats:
    """(joints,) the readings' deviation, from fifth differences while each joint moves."""
    view = np.lib.stride_tricks.sliding_window_view
    times = np.concatenate([view(each.stamps, 6) for each in stretches])
    windows = np.concatenate([view(each.positions, 6, axis=0) for each in stretches])
    weights = 1 / (times[:, :, None] - times[:, None, :] + np.eye(6)).prod(axis=2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    scatter, moving = np.abs(np.einsum("kjw,kw->kj", windows, weights)), np.ptp(windows, axis=2) > 0
    medians = [
        np.median(column[moved]) if moved.any() else 0.0
        for column, moved in zip(scatter.T, moving.T, strict=True)
    ]
    return np.maximum(1.48 * np.array(medians), 2e-6 * task.travel)


def unwrapped(angles: Floats) -> Floats:
    """Only if they look wrapped: a wheel may really make half a turn between two rows."""
    return np.unwrap(angles) if np.ptp(angles) < 2 * np.pi + 0.1 else angles


def _stretches(task: Task, episode: Episode) -> Iterator[Stretch]:
    if len(episode) < _SHORTEST:
        return
    spacing = float(np.median(np.diff(episode.times)))
    stride = max(1, int(1.05 * STEP / spacing))
    positions = episode.states[:, ::2].copy()
    for joint in np.flatnonzero(task.wraps):
        positions[:, joint] = unwrapped(positions[:, joint])
    stamps, positions = episode.times[::stride], positions[::stride]
    sent = np.append(episode.times[0] - 1.0, episode.times[:-1])
    efforts = np.vstack([0 * episode.actions[:1], episode.actions])
    # At a limit there may be an end stop, which the model knows nothing of.
    free = (np.abs(positions[:, :, None] - task.limits).min(axis=2) / task.travel).min(
        axis=1
    ) > 0.005
    broken = (np.diff(stamps) > _GAP * stride * spacing) | ~free[1:] | ~free[:-1]
    for run in np.split(np.arange(len(stamps)), np.flatnonzero(broken) + 1):
        if len(run) < _SHORTEST:
            continue
        for rows in np.array_split(run, -(-(len(run) - 1) // _LONGEST)):
            first, last = np.searchsorted(sent, [stamps[rows[0]] - MAX_DELAY, stamps[rows[-1]]])
            commands = slice(first - 1, last)
            yield Stretch(stamps[rows], positions[rows], sent[commands], efforts[commands])
