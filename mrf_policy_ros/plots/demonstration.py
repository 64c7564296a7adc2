"""What a mechanism was shown, beside what it does."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.objectives.motion import load_places
from mrf_policy_ros.control.task import Task

_SHOWN, _DONE, _MEANT = "#e08a1e", "#2b6cb0", "#2f9e44"


def shown_and_done(task: Task, episode: Episode) -> Figure:
    """A row for each joint against time and, for a motion of several, its shape in space."""
    joints, motion = (
        np.flatnonzero(~np.isnan(task.goal) | np.isfinite(task.limits).all(axis=1)),
        task.objective.motion,
    )
    has_shape = bool(motion) and len(task.joints) > 1
    figure = Figure(
        figsize=(8 + 4 * has_shape, max(1.5 * len(joints), 3) + 0.9), constrained_layout=True
    )
    figure.suptitle(_plain(f"It was shown {task.objective.describe(task)}"), wrap=True)
    grid = figure.add_gridspec(len(joints), 2 + has_shape)
    positions = _unwrapped(task, episode.states[:, ::2])
    for row, joint in enumerate(joints.tolist()):
        left = figure.add_subplot(grid[row, 0])
        right = figure.add_subplot(grid[row, 1], sharey=left)
        for each in task.objective.shown:
            left.plot(each.times, each.positions[:, joint], color=_SHOWN, linewidth=1)
        right.plot(episode.times, positions[:, joint], color=_DONE)
        for axes, end in ((left, task.objective.shown[0].positions), (right, positions)):
            _mark_meant(axes, task, joint, end[len(end) // 2 :, joint])
        left.set_ylabel(_plain(f"{task.joints[joint]} ({'m' if task.sliders[joint] else 'rad'})"))
        if row == 0:
            left.set_title("Shown")
            right.set_title(f"Episode {episode.number}: {episode.outcome().verdict}")
    left.set_xlabel("time (s)")
    right.set_xlabel("time (s)")
    if has_shape:
        _draw_shape(figure.add_subplot(grid[:, 2]), task, positions)
    return figure


def _mark_meant(axes: Axes, task: Task, joint: int, late: Floats) -> None:
    """The goal, or a cycle's extremes, in the turn that was reached."""
    motion = task.objective.motion
    levels = task.goal[[joint]]
    if motion and motion.repeats:
        levels = np.percentile(motion.poses[:, joint], [0, 100])
    turns = (
        task.wraps[joint] * 2 * np.pi * np.round((np.median(late) - levels.mean()) / (2 * np.pi))
    )
    for level in (levels + turns)[np.isfinite(levels)]:
        axes.axhline(level, color=_MEANT, linewidth=1, linestyle="--")


def _draw_shape(axes: Axes, task: Task, positions: Floats) -> None:
    """The last link's centre of mass, along the two axes in which it moves most."""
    meant = load_places(task, task.objective.motion.poses)
    plane = np.sort(np.ptp(meant, axis=0).argsort()[1:])
    for number, each in enumerate(task.objective.shown):
        places = load_places(task, each.positions)[:, plane]
        axes.plot(*places.T, color=_SHOWN, linewidth=1, label=None if number else "shown")
    axes.plot(*meant[:, plane].T, color=_MEANT, linewidth=5, alpha=0.4, label="taken to be meant")
    axes.plot(*load_places(task, positions)[:, plane].T, color=_DONE, label="done")
    axes.set(
        title="The last link", xlabel=f"{'xyz'[plane[0]]} (m)", ylabel=f"{'xyz'[plane[1]]} (m)"
    )
    axes.set_aspect("equal", "datalim")
    axes.legend()


def _unwrapped(task: Task, positions: Floats) -> Floats:
    first = task.start + task.difference(positions[0], task.start)
    return np.where(task.wraps, np.unwrap(positions, axis=0) - positions[0] + first, positions)


def _plain(text: str) -> str:
    return text.replace("$", r"\$")
