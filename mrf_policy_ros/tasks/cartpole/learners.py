"""`learner:=planner`: fit a model of the cart-pole, then plan on a grid that suits it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mrf_policy_ros.control.episode import Episode, Transitions
from mrf_policy_ros.control.model.cartpole import CartPoleDynamics
from mrf_policy_ros.control.model.cartpole_fit import fit_cartpole
from mrf_policy_ros.control.model.learned.fit import fit_continuous
from mrf_policy_ros.control.planners.grid import GridPlanner
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.fields import grid_edges
from mrf_policy_ros.policies.grid import StateGrid, warped_axis
from mrf_policy_ros.tasks.cartpole.controllers import hanging_rates
from mrf_policy_ros.tasks.cartpole.cost import Shaping, SwingUpCost, uprightness
from mrf_policy_ros.tasks.cartpole.policy import Explorer, PlannerPolicy, candidate_forces
from mrf_policy_ros.tasks.cartpole.settings import CartPole, PlannerSettings

MIN_TRANSITIONS = 10

# What is not physics here was tuned on the plants of benchmarks/cartpole.py.
_WEAK_DRIVE, _USEFUL_DRIVE = 5.5, 9.81  # m/s^2
_USUAL_SWING = 4.7  # rad/s of the paper's 0.5 m pole, on its cart
_UNCERTAINTY_WEIGHTS = 0.01, 0.04  # before the pole has been up, and after
_EXPLORATION = 0.15  # of the force limit, before the pole has been up


@dataclass(frozen=True)
class _Resolution:
    knots: tuple[int, int, int, int]
    warps: tuple[float, float]  # of theta and omega
    forces: int
    sweeps: int
    discount: float


_USUAL = _Resolution((9, 11, 35, 27), (0.27, 0.55), forces=11, sweeps=25, discount=0.95)
# A weak drive has to pump over several swings. That takes a longer horizon and finer steps of
# energy, but few forces, since it mostly pushes as hard as it can.
_PUMPING = _Resolution((11, 13, 43, 33), (0.55, 1), forces=5, sweeps=32, discount=0.98)


def steps_of(episodes: Sequence[Episode]) -> tuple[Transitions, Task]:
    """Every step that did not end in a crash, and the newest episode's task."""
    steps, task = Transitions.of(episodes), episodes[-1].task
    assert task is not None
    return steps.where(~steps.terminal).unwrapped(task), task


def fit_physics(
    episodes: Sequence[Episode], previous: Any = None, field: float = 0.3
) -> CartPoleDynamics:
    """`previous` is a policy, whose model is a second start if it has the same form."""
    model = getattr(previous, "model", None)
    start = model if isinstance(model, CartPoleDynamics) else None
    return fit_cartpole(*steps_of(episodes), start, field)


@dataclass(frozen=True)
class PhysicsLearner:
    """Fits the equations of motion."""

    settings: PlannerSettings = PlannerSettings()  # noqa: RUF009 (it is frozen)
    shaping: Shaping = Shaping()  # noqa: RUF009

    def update(self, episodes: Sequence[Episode], previous: Any) -> Any:
        steps, task = steps_of(episodes)
        if len(steps) < MIN_TRANSITIONS:
            return Explorer.of(task)
        return self.plan(fit_physics(episodes, previous, self.settings.friction_field), task)

    def plan(self, model: CartPoleDynamics, task: Task) -> PlannerPolicy:
        body, limit = model.body, task.effort_limits.item()
        drives = np.array([limit, limit - model.friction.mean()]) / (
            body.cart_mass + body.pole_mass
        )
        return self._plan(model, task, math.sqrt(0.5 / body.pole_length), *drives)

    def _plan(
        self, model: Any, task: Task, frequency: float, drive: float, net_drive: float
    ) -> PlannerPolicy:
        """For a cart that full force accelerates at `drive` m/s^2, or `net_drive` with friction."""
        rig, resolution = CartPole.of(task), _USUAL if net_drive > _WEAK_DRIVE else _PUMPING
        cost = SwingUpCost(rig, replace(self.shaping, frequency=frequency))
        grid, shares = _grid(cost, resolution, drive), np.linspace(-1, 1, resolution.forces)
        states, edges = grid.points(), grid_edges(grid.shape)
        planner = GridPlanner(
            grid,
            actions=rig.max_force * shares[:, None],
            dt=_time_step(task, frequency),
            discount=resolution.discount,
            sweeps=resolution.sweeps,
            edges=edges,
            edge_weights=self.settings.action_field * uprightness(states)[edges].mean(axis=1),
            disagreement=np.minimum(np.abs(shares[:, None] - shares), 1),
            candidates=candidate_forces(rig),
            final_values=cost.reward(states),
        )
        plan = planner.plan(model, cost).plan
        return PlannerPolicy(task=task, settings=self.settings, model=model, cost=cost, plan=plan)


@dataclass(frozen=True)
class RegressionLearner(PhysicsLearner):
    """`dynamics:=learned`: the same planner, on a model that is given no equations."""

    def update(self, episodes: Sequence[Episode], previous: Any) -> Any:
        steps, task = steps_of(episodes)
        if len(steps) < 2 * MIN_TRANSITIONS:
            return Explorer.of(task)
        # Until the pole has been up, there is little to lose and much to learn from the unknown.
        success = min(max(episode.outcome().reward_per_step for episode in episodes) / 0.5, 1)
        model, limit = fit_continuous(steps, task), task.effort_limits.item()
        x = task.limits[0, 1] * np.linspace(-0.6, 0.6, 8)
        left, right = (hanging_rates(model, x, side / 2, 0, side * limit)[1] for side in (-1, 1))
        drives = np.maximum((right - left) / 2, 1.0)
        stiffness = -np.diff(hanging_rates(model, 0, 0, np.array([-0.2, 0.2]), 0)[3]).item() / 0.4
        frequency = min(max(math.sqrt(max(stiffness, 0)) / _USUAL_SWING, 0.5), 2.5)
        weight = np.interp(success, (0, 1), _UNCERTAINTY_WEIGHTS).item()
        model = replace(model, substep=_time_step(task, frequency) / 3, uncertainty_weight=weight)
        policy = self._plan(model, task, frequency, drives.max(), drives.mean())
        return replace(policy, exploration=_EXPLORATION * (1 - success) * limit)


def _time_step(task: Task, frequency: float) -> float:
    """The plan's, in s. A much shorter one would not leave a grid cell."""
    return max(task.control_period, 0.1 / frequency)


def _grid(cost: SwingUpCost, resolution: _Resolution, drive: float) -> StateGrid:
    rig, shaping, (x, v, theta, omega) = cost.rig, cost.shaping, resolution.knots
    top_speed = 0.85 * math.sqrt(min(drive, _USEFUL_DRIVE) * rig.track_half_length)
    axes = [
        shaping.usable_track * rig.track_half_length * np.linspace(-1, 1, x),
        min(top_speed, rig.max_speed) * np.linspace(-1, 1, v),
        warped_axis(math.pi, theta, resolution.warps[0]),
        warped_axis(11 * shaping.frequency, omega, resolution.warps[1]),
    ]
    return StateGrid(axes, periodic=[2])
