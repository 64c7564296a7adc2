"""The page that replays a control run. It takes no lock, so the run may still be going on."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.loading import load_episode, load_policy
from mrf_policy_ros.viewer.control.panels import LearningPanel, MotionPanel
from mrf_policy_ros.viewer.control.plant import PlantDrawing
from mrf_policy_ros.viewer.server import PageServer
from mrf_policy_ros.viewer.timeline import Opened, Timeline
from mrf_policy_ros.viewer.widgets import Line, Text


class ControlReplay:
    def __init__(
        self, server: PageServer, folder: Path, files: Sequence[Path], warn: Callable[[str], None]
    ) -> None:
        self._files, self._task = files, _task_of(files)
        self.timeline = Timeline(server, len(files), self._open, self._show)
        self._plant = PlantDrawing(server, self._task)
        self._motion = MotionPanel(server, self._task)
        Text(server.gui, Line("The green ghost and the model are the final policy's.", "faint"))
        learning = LearningPanel(server.gui, self._task)
        learning.show_rewards(folder)
        try:
            policy = load_policy(folder / "policy.npz")
        except InputError as error:
            warn(f"replaying without the model: {error}")
        else:
            learning.show_policy(policy)
            self._plant.show_plan(policy)

    def _open(self, index: int) -> Opened:
        episode = _load(self._files[index])
        if episode.states.shape[1] != 2 * len(self._task.joints):
            raise InputError(f"{self._files[index]} is an episode of another plant")
        self._times, positions = episode.times - episode.times[0], episode.states[:, ::2]
        self._positions = np.where(self._task.wraps, np.unwrap(positions, axis=0), positions)
        self._efforts = np.vstack([episode.actions, episode.actions[-1:]])
        outcome = episode.outcome()
        verdict = f"stopped: {episode.fault}" if episode.fault else outcome.verdict
        text = f"Episode {episode.number}: reward {outcome.reward_per_step:.2f} a step, {verdict}"
        return Line(text, "fault" if episode.fault else "strong"), self._times[-1]

    def _show(self, time: float) -> None:
        now = [np.interp(time, self._times, joint) for joint in self._positions.T]
        self._plant.move(np.array(now), time)
        self._motion.show(self._times[[0, -1]], self._times, self._positions, self._efforts, time)


def _load(file: Path) -> Episode:
    episode = load_episode(file)
    if episode.task is None:
        raise InputError(
            f"{file} is an episode of {episode.environment}, which has no URDF to draw"
        )
    return episode


def _task_of(files: Sequence[Path]) -> Task:
    """That of the newest episode that can be read."""
    faults = []
    for file in reversed(files):
        try:
            if task := _load(file).task:
                return task
        except InputError as error:
            faults.append(error)
    raise faults[0]
