"""`learner:=planner`: fit a model of the cart-pole, then plan on a grid that suits it."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.episode import Episode, Transitions
from mrf_policy_ros.control.model.batched import BatchedModel
from mrf_policy_ros.control.model.identification import Identification, identify
from mrf_policy_ros.control.model.learned.fit import fit_continuous
from mrf_policy_ros.control.model.learned.model import LearnedDynamics
from mrf_policy_ros.control.model.maps import JointMap
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel
from mrf_policy_ros.control.model.segments import select_segments
from mrf_policy_ros.control.model.validation import by_name, validated
from mrf_policy_ros.control.planners.grid import GridPlanner
from mrf_policy_ros.control.task import Task, states_at
from mrf_policy_ros.fields import grid_edges
from mrf_policy_ros.policies.grid import StateGrid, warped_axis
from mrf_policy_ros.tasks.cartpole.cost import Shaping, SwingUpCost, uprightness
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy, PlannerPolicy, candidate_forces
from mrf_policy_ros.tasks.cartpole.robot import Sizes
from mrf_policy_ros.tasks.cartpole.settings import CartPole, PlannerSettings

_FEWEST_STEPS = 20  # for a model with no equations; with them, half as many

# What is not physics here was tuned on the plants of benchmarks/cartpole.py.
_WEAK_DRIVE, _USEFUL_DRIVE = 5.5, 9.81  # m/s^2
_USUAL_SWING = 4.7  # rad/s of the paper's 0.5 m pole, on its cart
_UNCERTAINTY_WEIGHTS = 0.01, 0.04  # before the pole has been up, and after
_FRICTION_STEP, _FRICTION_SPREAD = 0.025, 1.5  # of the force limit: between cells, and of a cell
_EXPLORATION = 0.15  # of the force limit, before the pole has been up


@dataclass(frozen=True)
class _Resolution:
    knots: tuple[int, int, int, int]
    warps: tuple[float, float]  # of theta and omega
    forces: int
    sweeps: int
    discount: float


_USUAL = _Resolution((9, 11, 35, 27), (0.27, 0.55), forces=9, sweeps=18, discount=0.95)
# A weak drive has to pump over several swings. That takes a longer horizon and finer steps of
# energy, but few forces, since it mostly pushes as hard as it can.
_PUMPING = _Resolution((11, 13, 43, 33), (0.55, 1), forces=5, sweeps=32, discount=0.98)
_edges = cache(grid_edges)


@dataclass(frozen=True, eq=False)
class PhysicsLearner:
    """Fits the rigid bodies of the task's URDF, and the friction along the track."""

    task: Task
    settings: PlannerSettings = PlannerSettings()  # noqa: RUF009 (it is frozen)
    shaping: Shaping = Shaping()  # noqa: RUF009

    def update(self, episodes: Sequence[Episode], previous: Any = None) -> CartPolePolicy:
        fitted, left_out = validated_physics(self.task, episodes, self.settings.friction_field)
        policy = self.plan(fitted) if fitted else CartPolePolicy(task=self.task)
        return replace(policy, warnings=(*left_out, *policy.warnings))

    def warm_up(self) -> None:
        warm_up(self)

    def plan(self, fitted: Identification) -> PlannerPolicy:
        model, limit = BatchedModel.of(fitted.model), self.task.effort_limits.item()
        cart, pole, length, *_ = Sizes.of(model)
        drives = np.array([limit, limit - model.cells.mean()]) / (cart + pole)
        return self._plan(fitted, model, math.sqrt(0.5 / length), *drives)

    def _plan(
        self,
        fitted: Identification | None,
        model: Any,
        frequency: float,
        drive: float,
        net_drive: float,
    ) -> PlannerPolicy:
        """For a cart that full force accelerates at `drive` m/s^2, or `net_drive` with friction."""
        task = self.task
        rig, resolution = CartPole.of(task), _USUAL if net_drive > _WEAK_DRIVE else _PUMPING
        cost = SwingUpCost(rig, replace(self.shaping, frequency=frequency))
        grid, shares = _grid(cost, resolution, drive), np.linspace(-1, 1, resolution.forces)
        states, edges = grid.points(), _edges(grid.shape)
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
        return PlannerPolicy(
            task=task, fitted=fitted, settings=self.settings, model=model, cost=cost, plan=plan
        )


@dataclass(frozen=True, eq=False)
class RegressionLearner(PhysicsLearner):
    """`dynamics:=learned`: the same planner, on a model that is given no equations.

    The rigid bodies are fitted too, but serve only to brake and to return to the start.
    """

    def update(self, episodes: Sequence[Episode], previous: Any = None) -> CartPolePolicy:
        task = self.task
        episodes = [*itertools.chain(*task.demonstrated.values()), *episodes]
        if sum(map(len, episodes)) <= _FEWEST_STEPS:
            return CartPolePolicy(task=task)
        steps = Transitions.of(episodes)
        steps = steps.where(~steps.terminal).unwrapped(task)
        # Until the pole has been up, there is little to lose and much to learn from the unknown.
        success = min(
            max(replace(each, task=task).outcome().reward_per_step for each in episodes) / 0.5, 1
        )
        model, limit = fit_continuous(steps, task), task.effort_limits.item()
        x = task.limits[0, 1] * np.linspace(-0.6, 0.6, 8)
        left, right = (_hanging_rates(model, x, side / 2, 0, side * limit)[1] for side in (-1, 1))
        drives = np.maximum((right - left) / 2, 1.0)
        stiffness = -np.diff(_hanging_rates(model, 0, 0, np.array([-0.2, 0.2]), 0)[3]).item() / 0.4
        frequency = min(max(math.sqrt(max(stiffness, 0)) / _USUAL_SWING, 0.5), 2.5)
        weight = np.interp(success, (0, 1), _UNCERTAINTY_WEIGHTS).item()
        model = replace(model, substep=_time_step(task, frequency) / 3, uncertainty_weight=weight)
        policy = self._plan(
            fit_physics(task, episodes), model, frequency, drives.max(), drives.mean()
        )
        return replace(policy, exploration=_EXPLORATION * (1 - success) * limit)


def warm_up(learner: Any) -> None:
    """Compiles or loads a learner's kernels, by learning from the URDF's own motion."""
    task = replace(learner.task, demonstrated={})
    learner = replace(learner, task=task)
    times = task.control_period * np.arange(2 * _FEWEST_STEPS)
    forces = 0.1 * task.effort_limits * np.cos(np.arange(len(times)))[:, None]
    states = RigidBodyModel.from_urdf(task).simulate(states_at(task.start), times, times, forces)
    learner.update([Episode(times, states, forces[:-1], task=task)]).act(states[0])


def validated_physics(
    task: Task, episodes: Sequence[Episode], field: float = PlannerSettings.friction_field
) -> tuple[Identification | None, list[str]]:
    """The fit, and a line for each episode left out. Raises Misfit if it explains none."""
    fit = partial(fit_physics, task, field=field)
    return validated(task, by_name(episodes), fit, velocities=True)


def fit_physics(
    task: Task, episodes: Sequence[Episode], field: float = PlannerSettings.friction_field
) -> Identification | None:
    """The mechanism's fit, with a map of the track's friction. None if too little has moved."""
    segments = select_segments(task, episodes, velocities=True)
    if not segments or sum(map(len, episodes)) < _FEWEST_STEPS / 2:
        return None
    # `field` is the energy of a step of 1 N on the paper's rig, whose limit is 60 N.
    scale = _FRICTION_STEP * task.effort_limits.item()
    coupling = field * 60 * _FRICTION_STEP / math.sqrt(2)
    friction = JointMap(
        "friction_map", 0, scale, False, coupling, _FRICTION_SPREAD / _FRICTION_STEP, 0.0
    )
    return identify(RigidBodyModel.from_urdf(task), segments, "none", [friction])


def _hanging_rates(model: LearnedDynamics, x: Any, v: Any, tilt: Any, force: Any) -> Floats:
    """(4, n) the rates of change, with the pole near hanging."""
    *states, forces = np.broadcast_arrays(x, v, np.pi + tilt, 0.0, force)
    return model.columns(np.array(states), forces[None])[-4:]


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
