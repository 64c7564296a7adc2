"""The default learner: fit the equations of motion, then plan on them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mrf_policy_ros.tasks.cartpole.episode import Episode
from mrf_policy_ros.tasks.cartpole.equations import GRAVITY, Body
from mrf_policy_ros.tasks.cartpole.explorer import Explorer
from mrf_policy_ros.tasks.cartpole.identification import fit_physics
from mrf_policy_ros.tasks.cartpole.physics_model import PhysicsModel
from mrf_policy_ros.tasks.cartpole.planner import Resolution, plan
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.settings import PlannerSettings, Task

MIN_TRANSITIONS = 10
WEAK_DRIVE = 5.5  # m/s^2 left after friction


@dataclass(frozen=True)
class PhysicsLearner:
    settings: PlannerSettings = field(default_factory=PlannerSettings)

    def update(
        self, previous: CartPolePolicy, episodes: Sequence[Episode], rng: np.random.Generator
    ) -> CartPolePolicy:
        task = episodes[-1].task
        if sum(len(episode.forces) - episode.crashed for episode in episodes) < MIN_TRANSITIONS:
            return Explorer.of(task)
        known = getattr(previous, "model", None)
        start = known if isinstance(known, PhysicsModel) else None
        model = fit_physics(episodes, start, self.settings.friction_field)
        return self.plan(model, task)

    def plan(self, model: PhysicsModel, task: Task) -> CartPolePolicy:
        resolution = resolution_for(model, task)
        step = max(task.control_period, 0.1 / resolution.tempo)
        return plan(replace(model, step=step), task, self.settings, resolution)

    def warm_up(self) -> None:
        model = PhysicsModel(Body(1.0, 1.0, 1.0), np.zeros(1), 0.0, 1.0, 0.1)
        plan(model, Task(), self.settings, Resolution(knots=(2, 2, 2, 2), sweeps=2)).act(
            np.zeros(4)
        )


def resolution_for(model: PhysicsModel, task: Task) -> Resolution:
    """Scales the grid to the pole's period and to the speed that the cart can reach.

    A weak drive has to pump over several swings. That takes a longer horizon and finer steps of
    energy, but few forces, since it mostly pushes as hard as it can.
    """
    mass = model.body.cart_mass + model.body.pole_mass
    reach = min(task.max_force / mass, GRAVITY) * task.track_half_length
    scaled = Resolution(
        top_speed=0.85 * math.sqrt(reach), tempo=math.sqrt(0.5 / model.body.pole_length)
    )
    if (task.max_force - model.friction.mean()) / mass > WEAK_DRIVE:
        return replace(scaled, knots=(9, 11, 35, 27), warps=(0.27, 0.55), forces=11, sweeps=25)
    return replace(
        scaled, knots=(11, 13, 43, 33), warps=(0.55, 1.0), forces=5, sweeps=32, discount=0.98
    )
