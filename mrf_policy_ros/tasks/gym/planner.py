"""Plans a learned task with Algorithm 2."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.fields import checks, grid_edges, iterated_modes
from mrf_policy_ros.policies import Stage, plan_backwards
from mrf_policy_ros.tasks.gym.actions import Actions
from mrf_policy_ros.tasks.gym.attitudes import Attitude
from mrf_policy_ros.tasks.gym.layout import Layout
from mrf_policy_ros.tasks.gym.model import Forecast, TaskModel
from mrf_policy_ros.tasks.gym.policy import Plan, forecast_within

Graph = Callable[[Floats], Any]
"""Given observations (n, d), says which should act alike: edges (m, 2), or (edges, weights)."""


class Planner:
    """Builds the MDP once, and plans it under any attitude."""

    def __init__(
        self, model: TaskModel, layout: Layout, actions: Actions, field: float, graph: Graph | None
    ) -> None:
        self._model, self._layout = model, layout
        self._disagreement = actions.disagreement(layout.actions[:, None], layout.actions)
        grid = layout.grid
        if graph is None:
            self._edges = grid_edges(grid.shape, grid.periodic)
            weights: Floats = np.ones(len(self._edges))
        else:
            self._edges, weights = similarities(graph, model.chart.observations(grid.points()))
        self._weights = weights * field * model.rewards.range * layout.stride
        self._forecasts: list[Forecast] = []
        self._transitions = layout.grid.transitions(self._successors, layout.actions)

    def plan(self, attitude: Attitude) -> Plan:
        layout, size = self._layout, self._layout.grid.size
        rewards = np.concatenate([attitude(part, self._model.rewards) for part in self._forecasts])
        field = self._edges, self._weights, self._disagreement
        stage = Stage(rewards.reshape(size, -1), self._transitions, *field)
        steps = plan_backwards(
            [stage] * layout.sweeps,
            layout.discount**layout.stride,
            labelling=partial(iterated_modes, sweeps=1),
        )
        first = deque(steps, maxlen=1).pop()
        loyalty = np.bincount(self._edges.ravel(), self._weights.repeat(2), size).astype(float)
        labels = layout.actions[first.labels]
        return Plan(layout.grid, layout.stride, layout.discount, first.values, labels, loyalty)

    def _successors(self, states: Floats, actions: Floats) -> tuple[Floats, Floats]:
        layout = self._layout
        forecast = forecast_within(
            layout.grid, self._model, states, actions, layout.stride, layout.discount
        )
        self._forecasts.append(forecast)
        return forecast.states, forecast.survival


def similarities(graph: Graph, observations: Floats) -> tuple[Ints, Floats]:
    """The edges (m, 2) and weights (m,) that a user's `graph` gives `observations` (n, d)."""
    if not callable(graph):
        raise InputError("graph must be a function from observations (n, d) to edges (m, 2)")
    answer = graph(observations)
    edges, weights = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, 1.0)
    edges = checks.indices("the graph's edges", edges, ("edges", 2), len(observations))
    weights = checks.edge_weights(weights, len(edges))
    checks.require("the graph's weights", weights, weights >= 0, "at least 0")
    return edges, weights
