"""The default learner: fit the equations of motion, then plan on them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mrf_policy_ros.tasks.cartpole.episode import Episode
from mrf_policy_ros.tasks.cartpole.equations import Body
from mrf_policy_ros.tasks.cartpole.explorer import Explorer
from mrf_policy_ros.tasks.cartpole.identification import fit_physics
from mrf_policy_ros.tasks.cartpole.physics_model import PhysicsModel
from mrf_policy_ros.tasks.cartpole.planner import Resolution, plan
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.settings import PlannerSettings, Task

MIN_TRANSITIONS = 10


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
        mass, tempo = (
            model.body.cart_mass + model.body.pole_mass,
            (0.5 / model.body.pole_length) ** 0.5,
        )
        net_force = task.max_force - model.friction.mean()
        resolution = Resolution.suiting(task, tempo, task.max_force / mass, net_force / mass)
        return plan(replace(model, step=resolution.step(task)), task, self.settings, resolution)

    def warm_up(self) -> None:
        model = PhysicsModel(Body(1.0, 1.0, 1.0), np.zeros(1), 0.0, 1.0, 0.1)
        coarse = Resolution(knots=(2, 2, 2, 2), sweeps=2)
        plan(model, Task(), self.settings, coarse).act(np.zeros(4))
