"""The policy of a Gymnasium task. It runs without Gymnasium."""

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.policies.archive import Archive, Saved
from mrf_policy_ros.policies.grid import StateGrid
from mrf_policy_ros.tasks.gym.actions import Actions
from mrf_policy_ros.tasks.gym.attitudes import Attitude, wary
from mrf_policy_ros.tasks.gym.model import Forecast, TaskModel
from mrf_policy_ros.tasks.gym.settings import LearnSettings

_ACTIONS_TRIED = 81
_MAX_STRIDE = 1000


def forecast_within(
    grid: StateGrid, model: TaskModel, states: Floats, actions: Floats, stride: int, discount: float
) -> Forecast:
    """A forecast that stays near the grid, beyond which a polynomial may run away."""
    ends = np.array([(axis[0], axis[-1]) for axis in grid.axes]).T
    margin = np.array([[-1], [1]]) * (ends[1] - ends[0])
    starts, box = np.clip(states, *(ends + margin / 4)), ends + 2 * margin
    return model.forecast(starts, actions, stride, discount, box)


@dataclass(frozen=True, eq=False)
class Plan:
    """What Algorithm 2 found."""

    grid: StateGrid
    stride: int  # the task's steps in one of the planner's
    discount: float  # for each of the task's steps
    values: Floats  # (grid.size,)
    labels: Floats  # (grid.size,) each state's action
    loyalty: Floats  # (grid.size,) the weight of each state's edges

    def nearest(self, state: Floats) -> int:
        cell = [np.abs(knots - x).argmin() for knots, x in zip(self.grid.axes, state, strict=True)]
        return int(np.ravel_multi_index(cell, self.grid.shape))

    def to_arrays(self) -> dict[str, Any]:
        names = "stride", "discount", "values", "labels", "loyalty"
        return {name: np.asarray(getattr(self, name)) for name in names} | self.grid.to_arrays()

    @classmethod
    def from_archive(cls, archive: Archive) -> "Plan":
        grid = StateGrid.from_archive(archive)
        stride, discount = archive.array("stride", dtype=int), archive.array("discount")
        if not (1 <= stride <= _MAX_STRIDE and 0 <= discount <= 1):
            raise ValueError(f"its stride is {stride} and its discount {discount}")
        tables = (archive.array(name, grid.size) for name in ("values", "labels", "loyalty"))
        return cls(grid, stride.item(), discount.item(), *tables)


@dataclass(frozen=True, eq=False)
class GymPolicy(Saved):
    """Algorithm 2's values and labels, refined by looking one stride ahead in the learned model."""

    kind: ClassVar[str] = "gym_policy"

    task: str
    episodes: int
    settings: LearnSettings
    actions: Actions
    model: TaskModel
    plan: Plan

    def act(self, observation: ArrayLike, previous_action: ArrayLike | None = None) -> Any:
        """An int for a Discrete action, else an array (1,). `previous_action` is not needed."""
        size = self.model.chart.box.shape[1]
        try:
            seen = np.asarray(observation, dtype=float).reshape(size)
        except (TypeError, ValueError):
            seen = np.array([np.nan])
        if not np.isfinite(seen).all():
            raise InputError(f"observation is {observation!s}, but must be {size} finite numbers")
        return self.actions.as_action(self.choose(seen, wary))

    def choose(self, observation: Floats, attitude: Attitude) -> float:
        """The best action for `observation` (d,). `attitude` is the one that made the plan."""
        plan, tried = self.plan, self.actions.spread(_ACTIONS_TRIED)
        state = self.model.chart.states(observation[None])
        forecast = forecast_within(
            plan.grid, self.model, state.repeat(len(tried), 0), tried, plan.stride, plan.discount
        )
        later = forecast.survival * plan.grid.interpolate(plan.values, forecast.states)
        node = plan.nearest(state[0])
        scores = attitude(forecast, self.model.rewards) + plan.discount**plan.stride * later
        scores -= plan.loyalty[node] * self.actions.disagreement(tried, plan.labels[node])
        return float(tried[scores.argmax()])

    def to_archive(self) -> Archive:
        meta = {
            "task": self.task,
            "episodes": self.episodes,
            "settings": self.settings.as_dict(),
            "actions": dataclasses.asdict(self.actions),
        }
        return Archive(self.kind, meta, self.model.to_arrays() | self.plan.to_arrays())

    @classmethod
    def from_archive(cls, archive: Archive) -> "GymPolicy":
        meta, model, plan = (
            archive.meta,
            TaskModel.from_archive(archive),
            Plan.from_archive(archive),
        )
        if len(plan.grid.shape) != len(model.chart.sources):
            raise ValueError(f"its grid has shape {plan.grid.shape}, which does not fit its model")
        settings, actions = LearnSettings.from_mapping(meta["settings"]), Actions(**meta["actions"])
        return cls(str(meta["task"]), int(meta["episodes"]), settings, actions, model, plan)

    def describe(self) -> str:
        shape = " x ".join(map(str, self.plan.grid.shape))
        return "\n".join(
            [
                f"Policy for {self.task}: Algorithm 2 on a grid of {shape} states",
                f"episodes: {self.episodes}",
                f"observation: {self.model.chart.box.shape[1]} numbers",
                f"action: {self.actions.describe()}",
                f"discount {self.plan.discount:.4g}, planned {self.plan.stride} steps at a time",
                *self.model.describe(),
            ]
        )
