"""The page that replays a control run. It takes no lock, so the run may still be going on."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.loading import load_episode, load_policy
from mrf_policy_ros.viewer.control.panels import LearningPanel, MotionPanel, episode_files
from mrf_policy_ros.viewer.control.plant import PlantDrawing
from mrf_policy_ros.viewer.server import PageServer
from mrf_policy_ros.viewer.timeline import Timeline
from mrf_policy_ros.viewer.widgets import Line, Text


class ControlReplay:
    def __init__(self, server: PageServer, folder: Path, warn: Callable[[str], None]) -> None:
        self._folder, self._warn, self._task = folder, warn, _task_of(episode_files(folder))
        self._plant = PlantDrawing(server, self._task)
        self._motion = MotionPanel(server, self._task)
        Text(server.gui, Line("The green ghost and the model are the newest policy's.", "faint"))
        self._learning = LearningPanel(server.gui, self._task)
        self._policy_written: float | None = None
        self.timeline = Timeline(server, self, lambda: episode_files(folder))

    def update(self) -> None:
        self._learning.show_rewards(self._folder)
        file = self._folder / "policy.npz"
        if (written := file.stat().st_mtime if file.exists() else 0) == self._policy_written:
            return
        self._policy_written = written
        try:
            policy = load_policy(file)
        except InputError as error:
            self._warn(f"replaying without the model: {error}")
        else:
            self._learning.show_policy(policy)
            self._plant.show_plan(policy)

    def clear(self) -> None:
        self._plant.hide()
        self._motion.hide()

    def open(self, file: Path) -> tuple[Line, float]:
        episode = _load(file)
        if episode.states.shape[1] != 2 * len(self._task.joints):
            raise InputError(f"{file} is an episode of another plant")
        self._times, positions = episode.times - episode.times[0], episode.states[:, ::2]
        self._positions = np.where(self._task.wraps, np.unwrap(positions, axis=0), positions)
        self._efforts = np.vstack([episode.actions, episode.actions[-1:]])
        outcome = episode.outcome()
        verdict = f"stopped: {episode.fault}" if episode.fault else outcome.verdict
        text = f"Episode {episode.number}: reward {outcome.reward_per_step:.2f} a step, {verdict}"
        return Line(text, "fault" if episode.fault else "strong"), self._times[-1]

    def show(self, time: float) -> None:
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
