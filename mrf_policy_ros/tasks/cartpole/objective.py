"""What the planner maximises: a shaped reward, the costs of force, and staying on the track."""

from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.tasks.cartpole.equations import GRAVITY
from mrf_policy_ros.tasks.cartpole.settings import Task
from mrf_policy_ros.tasks.dynamics import Prediction

USABLE_TRACK = 0.9  # the planner keeps inside what the brake allows
EFFORT = 0.1

_FREE_TRACK = 0.2  # share of the track in which a balanced cart may rest anywhere
_SPRING, _DAMPER = 0.8, 0.7  # in 1/s^2 and 1/s, for a 0.5 m pole
_MAX_LEAN = 0.05  # rad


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

    def homeward_lean(self, state: Floats) -> float:
        """The angle to balance at, so that the cart follows the pole back to mid-track.

        A grid is too coarse to show what so slight a lean gains, and without it a balanced cart
        wanders until it meets a track end. It fades to 0 while the pole swings.
        """
        x, v, theta, omega = state
        free = _FREE_TRACK * self.task.track_half_length
        pull = _SPRING * self.tempo**2 * (np.clip(x, -free, free) - x) - _DAMPER * self.tempo * v
        calm = np.exp(-50 * (1 - np.cos(theta)) - (omega / (1.5 * self.tempo)) ** 2)
        return float(calm * np.clip(pull / GRAVITY, -_MAX_LEAN, _MAX_LEAN))


def uprightness(states: Floats) -> Floats:
    """(n,) Scales every cost of force. Charging a hanging pole for it rewards doing nothing."""
    return ((1 + np.cos(states[:, 2])) / 2) ** 2
