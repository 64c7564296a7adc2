"""Plans the swing-up with Algorithm 2, on a grid that suits the plant and any model of it."""

import math
from collections import deque
from dataclasses import dataclass
from functools import partial

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.fields import grid_edges, iterated_modes
from mrf_policy_ros.policies import Stage, plan_backwards
from mrf_policy_ros.policies.grid import StateGrid, warped_axis
from mrf_policy_ros.tasks.cartpole.objective import USABLE_TRACK, Objective, uprightness
from mrf_policy_ros.tasks.cartpole.planner_policy import CartPoleModel, PlannerPolicy
from mrf_policy_ros.tasks.cartpole.settings import PlannerSettings, Task

_WEAK_DRIVE, _USEFUL_DRIVE = 5.5, 9.81  # m/s^2


@dataclass(frozen=True)
class Resolution:
    """How finely, and how far ahead, to plan."""

    knots: tuple[int, int, int, int] = (11, 13, 35, 27)
    top_speed: float = 2.5  # m/s
    tempo: float = 1.0  # how much faster than a 0.5 m pole this one swings
    warps: tuple[float, float] = (0.4, 0.7)  # of theta and omega
    forces: int = 13
    sweeps: int = 30
    discount: float = 0.95

    @classmethod
    def suiting(cls, task: Task, tempo: float, drive: float, net_drive: float) -> "Resolution":
        """For a cart that full force accelerates at `drive` m/s^2, or `net_drive` after friction.

        A weak drive has to pump over several swings. That takes a longer horizon and finer steps
        of energy, but few forces, since it mostly pushes as hard as it can.
        """
        top_speed = 0.85 * math.sqrt(min(drive, _USEFUL_DRIVE) * task.track_half_length)
        if net_drive > _WEAK_DRIVE:
            return cls((9, 11, 35, 27), top_speed, tempo, (0.27, 0.55), forces=11, sweeps=25)
        return cls(
            (11, 13, 43, 33), top_speed, tempo, (0.55, 1), forces=5, sweeps=32, discount=0.98
        )

    def step(self, task: Task) -> float:
        """The plan's time step in s. A much shorter one would not leave a grid cell."""
        return max(task.control_period, 0.1 / self.tempo)

    def grid(self, task: Task) -> StateGrid:
        x, v, theta, omega = self.knots
        axes = [
            USABLE_TRACK * task.track_half_length * np.linspace(-1, 1, x),
            min(self.top_speed, task.max_speed) * np.linspace(-1, 1, v),
            warped_axis(math.pi, theta, self.warps[0]),
            warped_axis(11 * self.tempo, omega, self.warps[1]),
        ]
        return StateGrid(axes, periodic=[2])


def plan(
    model: CartPoleModel, task: Task, settings: PlannerSettings, resolution: Resolution
) -> PlannerPolicy:
    objective, grid = Objective(task, resolution.tempo), resolution.grid(task)
    shares = np.linspace(-1, 1, resolution.forces)
    forces, states, edges = task.max_force * shares, grid.points(), grid_edges(grid.shape)
    reward, upright = objective.reward(states), uprightness(states)

    def successors(states: Floats, forces: Floats) -> tuple[Floats, Floats]:
        prediction = model.predict(states, forces)
        return prediction.states, objective.survival(prediction)

    stage = Stage(
        rewards=reward[:, None] - resolution.discount * np.outer(upright, objective.effort(forces)),
        transitions=grid.transitions(successors, forces),
        edges=edges,
        weights=settings.action_field * (upright[edges[:, 0]] + upright[edges[:, 1]]) / 2,
        disagreement=np.minimum(np.abs(shares[:, None] - shares), 1),
    )
    steps = plan_backwards(
        [stage] * resolution.sweeps,
        resolution.discount,
        final_values=reward,
        labelling=partial(iterated_modes, sweeps=1),
    )
    first = deque(steps, maxlen=1).pop()
    # Rounded as they are saved, so that a policy acts the same before and after loading.
    return PlannerPolicy(
        task=task,
        settings=settings,
        model=model,
        grid=grid,
        values=first.values.astype(np.float32),
        labels=shares[first.labels].astype(np.float16),
        discount=resolution.discount,
        tempo=resolution.tempo,
    )
