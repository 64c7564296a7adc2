"""The charts of a control run: its motion against the limits, and what it has learned."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.policy import ControlPolicy
from mrf_policy_ros.control.task import Task, wrapped
from mrf_policy_ros.viewer.server import PageServer
from mrf_policy_ros.viewer.widgets import BLUE, GREEN, RED, Chart, Line, Text, curve, dots

_MOST_SAMPLES = 600  # two for each pixel of a chart's width


class MotionPanel:
    """A chart for each actuator's effort and each joint's position."""

    def __init__(self, server: PageServer, task: Task) -> None:
        self._task = task
        limit, goal = curve(RED, dash=(4, 4)), curve(GREEN, dash=(2, 3))
        series = limit, limit, goal, curve(BLUE), dots(BLUE)
        self._levels = [(-most, most, np.nan) for most in task.effort_limits]
        # A hinge that wraps is shown in the turn that has both its start and its goal well inside.
        ends = np.where(np.isnan(task.goal), task.start, task.goal)
        self._middle = (task.start + ends) / 2
        self._levels += zip(*task.limits.T, task.goal, strict=True)
        titles = [f"Effort of {task.joints[j]}, {_units(task, j)[1]}" for j in task.driven]
        titles += [f"{name}, {_units(task, j)[0]}" for j, name in enumerate(task.joints)]
        spans: list[Any] = [()] * len(task.actuators)
        turns = self._middle[:, None] + [-np.pi, np.pi]
        spans += [turn if wraps else () for turn, wraps in zip(turns, task.wraps, strict=True)]
        with server.add_side_panel("Motion"):
            Text(server.gui, Line("Against seconds. Limits are red, and goals green.", "faint"))
            self._charts = [
                Chart(server.gui, title, series, span)
                for title, span in zip(titles, spans, strict=True)
            ]

    def show(
        self, extent: Any, times: Floats, positions: Floats, efforts: Floats, now: float
    ) -> None:
        """Arrays have a row for each of `times`. A dot marks `now`."""
        turned = self._middle + wrapped(positions - self._middle)
        columns = np.hstack([efforts, np.where(self._task.wraps, turned, positions)])
        stride = 1 + len(times) // _MOST_SAMPLES
        times, columns = times[::stride], columns[::stride]
        is_now = np.arange(len(times)) == np.abs(times - now).argmin()
        for chart, levels, values in zip(self._charts, self._levels, columns.T, strict=True):
            chart.show(extent, times, *levels, values, np.where(is_now, values, np.nan))


class LearningPanel:
    """Reward by episode, then the fitted model with its friction maps."""

    def __init__(self, gui: Any, task: Task) -> None:
        self._task = task
        self._tally = Text(gui, Line("No episode has finished yet", "strong"))
        series = curve(BLUE), dots(BLUE), dots(GREEN), dots(RED)
        title = "Reward by episode: green balanced, red crashed"
        self._rewards = Chart(gui, title, series, span=(1,), whole_x=True)
        self._maps = [Chart(gui, "", [curve(BLUE)]) for _ in task.joints]
        self._model = Text(gui)

    def show_rewards(self, folder: Path) -> None:
        numbers, rewards, balanced, crashed = _read_table(folder).T
        if len(numbers):
            marked = (np.where(marks, rewards, np.nan) for marks in (balanced, crashed))
            self._rewards.show((0.5, numbers.max() + 0.5), numbers, rewards, rewards, *marked)
            tally = f"Balanced in {balanced.sum():g} of {len(numbers)}"
            self._tally.show(Line(f"{tally}; last reward {rewards[-1]:.2f}", "strong"))

    def show_policy(self, policy: ControlPolicy) -> None:
        self._model.show(*_model_lines(policy.describe()))
        task, parameters = self._task, policy.parameters()
        for joint, (name, chart) in enumerate(zip(task.joints, self._maps, strict=True)):
            cells = parameters.get("friction" if task.robot is None else f"{name}_friction")
            if cells is not None and (task.robot or task.sliders[joint]):
                edges = parameters.get(f"{name}_range", task.limits[joint])
                centres = np.linspace(edges[0], edges[1], 2 * len(cells) + 1)[1::2]
                position, effort = _units(task, joint)
                prefix, factor = ("m", 1000) if cells.max() < 0.1 else ("", 1)
                chart.title = f"Friction along {name}, {prefix}{effort} against {position}"
                chart.show(edges, centres, factor * cells)


def _units(task: Task, joint: int) -> tuple[str, str]:
    """Of its position and of its effort."""
    return ("m", "N") if task.sliders[joint] else ("rad", "N m")


def _model_lines(description: str) -> list[Line]:
    """A terminal's aligned columns become a table's."""
    return [Line(line, "row" if "  " in line else "faint") for line in description.splitlines()]


def _read_table(folder: Path) -> Floats:
    """(episodes, 4), from the table that the learner replaces after each episode."""
    columns = "episode", "reward_per_step", "balanced", "crashed"
    try:
        with (folder / "episodes.csv").open(encoding="utf-8-sig") as file:
            rows = [[float(row[name]) for name in columns] for row in csv.DictReader(file)]
    except (OSError, KeyError, TypeError, ValueError):
        rows = []
    return np.reshape(rows, (-1, len(columns)))
