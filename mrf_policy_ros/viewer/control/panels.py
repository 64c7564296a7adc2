"""The charts of a control run: its motion against the limits, and what it has learned."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.episode import Outcome
from mrf_policy_ros.control.joint_space import wrapped
from mrf_policy_ros.control.model.rigid_body import map_range
from mrf_policy_ros.control.policy import MechanismPolicy
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.loading import load_episode
from mrf_policy_ros.viewer.server import PageServer
from mrf_policy_ros.viewer.widgets import BLUE, GREEN, RED, Chart, Line, Text, curve, dots

_MOST_SAMPLES = 600  # two for each pixel of a chart's width


def episode_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("experience/episode_*.npz"))


class MotionPanel:
    """A chart for each actuator's command and each joint's position."""

    def __init__(self, server: PageServer, task: Task) -> None:
        self._task = task
        limit, goal = curve(RED, dash=(4, 4)), curve(GREEN, dash=(2, 3))
        series = limit, limit, goal, curve(BLUE), dots(BLUE)
        titles = [
            f"{kind.name.capitalize()} sent to {name}, {kind.unit(is_slider)}"
            for (name, kind), is_slider in zip(
                task.actuators.items(), task.sliders[task.driven], strict=True
            )
        ]
        titles += [f"{name}, {_units(task, j)[0]}" for j, name in enumerate(task.joints)]
        with server.add_side_panel("Motion"):
            Text(server.gui, Line("Against seconds. Limits are red, and goals green.", "faint"))
            self._charts = [Chart(server.gui, title, series) for title in titles]

    def show(
        self, extent: Any, times: Floats, positions: Floats, efforts: Floats, now: float
    ) -> None:
        """Arrays have a row for each of `times`. A dot marks `now`. Angles are unwrapped."""
        task, first = self._task, positions[0]
        turning = np.unwrap(positions, axis=0) - first + task.start + wrapped(first - task.start)
        positions = np.where(task.wraps, turning, positions)
        nearest_goals = positions[-1] + wrapped(task.goal - positions[-1])
        levels = [(low, high, np.nan) for low, high in task.command_bounds]
        levels += zip(*task.limits.T, np.where(task.wraps, nearest_goals, task.goal), strict=True)
        columns = np.hstack([efforts, positions])
        stride = 1 + len(times) // _MOST_SAMPLES
        times, columns = times[::stride], columns[::stride]
        is_now = np.arange(len(times)) == np.abs(times - now).argmin()
        for chart, lines, values in zip(self._charts, levels, columns.T, strict=True):
            chart.show(extent, times, *lines, values, np.where(is_now, values, np.nan))

    def hide(self) -> None:
        for chart in self._charts:
            chart.hide()


class LearningPanel:
    """Reward by episode, then the fitted model with its friction maps."""

    def __init__(self, gui: Any, task: Task) -> None:
        self._tally = Text(gui, Line("No episode has finished yet", "strong"))
        series = curve(BLUE), dots(BLUE), dots(GREEN), dots(RED)
        title = "Reward by episode: green balanced, red crashed"
        self._rewards = Chart(gui, title, series, span=(1,), whole_x=True)
        self._numbers = Text(gui, style="max-height:9em;overflow-y:auto;margin-bottom:0.7em")
        self._outcomes: dict[Path, tuple[int, Outcome]] = {}
        self._maps = [Chart(gui, "", [curve(BLUE)]) for _ in task.joints]
        self._model = Text(gui)

    def show_rewards(self, folder: Path) -> None:
        known = len(self._outcomes)
        for file in set(episode_files(folder)) - self._outcomes.keys():
            with contextlib.suppress(InputError):  # a replay names it, when it is opened
                if (episode := load_episode(file)).task:
                    self._outcomes[file] = episode.number, episode.outcome()
        if len(self._outcomes) == known:
            return
        episodes = [self._outcomes[file] for file in sorted(self._outcomes)]
        numbers, rewards, balanced, crashed = np.array(
            [(number, o.reward_per_step, o.balanced, o.crashed) for number, o in episodes]
        ).T
        marked = (np.where(marks, rewards, np.nan) for marks in (balanced, crashed))
        self._rewards.show((0.5, numbers.max() + 0.5), numbers, rewards, rewards, *marked)
        tally = f"Balanced in {balanced.sum():g} of {len(numbers)}"
        self._tally.show(Line(f"{tally}; last reward {rewards[-1]:.2f}", "strong"))
        rows = (f"Episode {n}, {o.verdict}  {o.reward_per_step:.2f}" for n, o in episodes[::-1])
        self._numbers.show(*(Line(row, "row") for row in rows))

    def show_policy(self, policy: MechanismPolicy) -> None:
        self._model.show(*_model_lines(policy.describe()))
        if not policy.fitted:
            return
        task, friction = policy.task, policy.dynamics.dry_friction
        for joint, (cells, edges) in enumerate(zip(friction, map_range(task), strict=True)):
            if task.following[joint]:  # whose efforts have no known scale
                continue
            (position, effort), chart = _units(task, joint), self._maps[joint]
            prefix, factor = ("m", 1000) if cells.max() < 0.1 else ("", 1)
            chart.title = (
                f"Friction along {task.joints[joint]}, {prefix}{effort} against {position}"
            )
            chart.show(edges, np.linspace(edges[0], edges[1], len(cells)), factor * cells)


def _units(task: Task, joint: int) -> tuple[str, str]:
    """Of its position and of its effort."""
    return ("m", "N") if task.sliders[joint] else ("rad", "N m")


def _model_lines(description: str) -> list[Line]:
    """A terminal's aligned columns become a table's."""
    return [Line(line, "row" if "  " in line else "faint") for line in description.splitlines()]
