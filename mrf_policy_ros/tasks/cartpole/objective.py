"""What the planner maximises: a shaped reward, the costs of force, and staying on the track."""

from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.tasks.cartpole.settings import Task
from mrf_policy_ros.tasks.dynamics import Prediction

USABLE_TRACK = 0.9  # the planner keeps inside what the brake allows
EFFORT = 0.1


@dataclass(frozen=True)
class Objective:
    task: Task
    tempo: float  # how much faster than a 0.5 m pole this one swings

    def reward(self, states: Floats) -> Floats:
        """(n,) The paper's 1 above the horizon, smoothed, with a peak at rest upright mid-track."""
        x, v, theta, omega = states.T
        c = np.cos(theta)
        unrest = 20 * (1 - c) + 0.1 * (omega / self.tempo) ** 2 + 0.1 * (v * self.tempo) ** 2
        height = 0.1 * (1 + c) + 0.3 * (c > 0) + 0.7 / (1 + unrest)
        return height * (1 - 0.3 * (x / self.task.track_half_length) ** 2) + 0.2

    def survival(self, prediction: Prediction) -> Floats:
        """(n,) The chance that the episode goes on. What the model doubts counts as an ending."""
        x, v = prediction.states[:, 0], prediction.states[:, 1]
        on_track = np.abs(x) < USABLE_TRACK * self.task.track_half_length
        return (on_track & (np.abs(v) < self.task.max_speed)) * (1 - prediction.doubt)

    def effort(self, forces: Floats) -> Floats:
        return EFFORT * (forces / self.task.max_force) ** 2


def uprightness(states: Floats) -> Floats:
    """(n,) Scales every cost of force. Charging a hanging pole for it rewards doing nothing."""
    return ((1 + np.cos(states[:, 2])) / 2) ** 2
