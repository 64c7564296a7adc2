"""The page of a control run as it happens."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.policy import MechanismPolicy
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.viewer.control.panels import LearningPanel, MotionPanel
from mrf_policy_ros.viewer.control.plant import PlantDrawing
from mrf_policy_ros.viewer.server import PageServer

_WINDOW, _SAMPLES = 6.0, 600  # the charts hold so many s, in at most so many samples
_FRAMES_A_REBUILD, _FRAMES_A_LOOK = 80, 10  # of the charts; at the run's folder
_FRAMES_A_CHART = 4  # a browser draws charts more slowly than the scene


class ControlPage:
    """Told of each message in order of arrival, it changes the page only in `draw`."""

    def __init__(self, server: PageServer, task: Task, folder: Path | None) -> None:
        self._task, self._folder = task, folder
        self._plant, self._motion = PlantDrawing(server, task), MotionPanel(server, task)
        self._learning = LearningPanel(server.gui, task)
        names = [task.joints[source] for source in task.wiring.sources]
        self._readings = dict(zip(names, task.wiring.readings(task.start), strict=True))
        self._commands = np.zeros(len(task.actuators))
        self._samples: deque[tuple[float, list[float], Floats]] = deque(maxlen=_SAMPLES)
        self._now = 0.0
        self._episode: tuple[str, float] | None = None  # its number, and when it began
        self._frames = 0

    def add_state(self, time: float, names: Sequence[str], readings: Sequence[float]) -> None:
        heard = zip(names, readings, strict=False)
        ours = {name: x for name, x in heard if name in self._readings and np.isfinite(x)}
        if not ours:
            return
        self._readings |= ours
        self._now, samples = time, self._samples
        if samples and abs(time - samples[-1][0]) > _WINDOW / 6:  # the plant's clock has jumped
            samples.clear()
        if not samples or time - samples[-1][0] > 0.99 * _WINDOW / _SAMPLES:
            samples.append((time, list(self._readings.values()), self._commands))
        while samples[0][0] < time - _WINDOW:
            samples.popleft()

    def add_command(self, commands: Sequence[float]) -> None:
        if len(commands) == len(self._commands):
            self._commands = np.array(commands)

    def set_episode(self, number: str | None) -> None:
        if number is None:
            self._episode = None
        elif self._episode is None or self._episode[0] != number:
            self._episode = number, self._now

    def show_policy(self, policy: MechanismPolicy) -> None:
        self._learning.show_policy(policy)
        self._plant.show_plan(policy)

    def draw(self) -> None:
        wiring = self._task.wiring
        positions = wiring.positions(np.array(list(self._readings.values())))
        self._plant.move(positions, self._now - self._episode[1] if self._episode else None)
        if self._folder and self._frames % _FRAMES_A_LOOK == 0:
            self._learning.show_rewards(self._folder)
        self._frames += 1
        if self._samples and self._frames % _FRAMES_A_CHART == 0:
            times, readings, commands = map(np.array, zip(*self._samples, strict=True))
            efforts = self._task.task_commands(commands)
            # uPlot loses its ticks if it is resized as data arrives. A new extent rebuilds it.
            extent = -_WINDOW, 1e-6 * (self._frames // _FRAMES_A_REBUILD % 2)
            self._motion.show(extent, times - self._now, wiring.positions(readings), efforts, now=0)
