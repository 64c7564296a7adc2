"""What the cart-pole's planner is after: the pole up, little force, and the cart on its track."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.prediction import Prediction
from mrf_policy_ros.control.planners.grid import GridPlan
from mrf_policy_ros.robots.kinematics import GRAVITY
from mrf_policy_ros.settings import Settings, setting
from mrf_policy_ros.tasks.cartpole.settings import CartPole


@dataclass(frozen=True)
class Shaping(Settings):
    """Tuned on the plants of benchmarks/cartpole.py, for a 0.5 m pole. A policy saves its own."""

    alive: float = setting(0.2, "reward for any step")
    height: float = setting(0.1, "reward for each pole length of height")
    above_horizon: float = setting(0.3, "the paper's reward")
    at_rest: float = setting(0.7, "reward for standing upright and still")
    tilt_sharpness: float = setting(20.0, "how fast that falls off with tilt")
    speed_sharpness: float = setting(0.1, "and with either speed")
    off_centre: float = setting(0.3, "share of the reward that is lost at a track end")
    usable_track: float = setting(0.9, "share of the track to plan on; the brake allows more")
    label_weight: float = setting(0.5, "pull towards the plan's label, without which it chatters")
    free_track: float = setting(0.2, "share of the track in which a balanced cart may rest")
    spring: float = setting(0.8, "of the lean towards mid-track, 1/s^2")
    damper: float = setting(0.7, "of that lean, 1/s")
    max_lean: float = setting(0.05, "rad", low=0)
    frequency: float = setting(1.0, "how much faster than a 0.5 m pole this one swings", low=1e-6)


@dataclass(frozen=True)
class SwingUpCost:
    rig: CartPole
    shaping: Shaping
    weights: Mapping[str, float] = field(default_factory=lambda: {"swing_up": 1.0, "effort": 0.095})

    def residuals(self, state: Floats, action: Floats, prediction: Any = None) -> dict[str, Floats]:
        effort = uprightness(state) * (action[..., 0] / self.rig.max_force) ** 2
        return {"swing_up": -self.reward(state), "effort": effort}

    def reward(self, states: Floats) -> Floats:
        """The paper's 1 above the horizon, smoothed, with a peak at rest upright mid-track."""
        s, (x, v, theta, omega) = self.shaping, states.T
        c, speeds = np.cos(theta), (omega / s.frequency) ** 2 + (v * s.frequency) ** 2
        rest = s.at_rest / (1 + s.tilt_sharpness * (1 - c) + s.speed_sharpness * speeds)
        centred = 1 - s.off_centre / self.rig.track_half_length**2 * x**2
        return ((s.height * (1 + c) + s.above_horizon * (c > 0) + rest) * centred + s.alive).T

    def survival(self, prediction: Prediction) -> Floats:
        """What the model is uncertain of counts as the end of the episode."""
        x, v = prediction.states[:, 0], prediction.states[:, 1]
        on_track = np.abs(x) < self.shaping.usable_track * self.rig.track_half_length
        return (on_track & (np.abs(v) < self.rig.max_speed)) * (1 - prediction.uncertainty)

    def label_penalty(self, plan: GridPlan, state: Floats, actions: Floats) -> Floats:
        label = plan.grid.interpolate(plan.labels[:, 0], state[None])
        weight = plan.discount * self.shaping.label_weight * uprightness(state)
        return weight / self.rig.max_force * np.abs(actions[:, 0] - label)

    def lean(self, state: Floats) -> float:
        """The angle to balance at, so that the cart follows the pole back to mid-track.

        This is a hand-written outer loop. A grid is too coarse to show what so slight a lean gains,
        and without it a balanced cart wanders to a track end. It fades while the pole swings.
        """
        s, (x, v, theta, omega) = self.shaping, state.tolist()
        free = s.free_track * self.rig.track_half_length
        beyond = x - min(max(x, -free), free)
        pull = -s.spring * s.frequency**2 * beyond - s.damper * s.frequency * v
        calm = np.exp(-50 * (1 - np.cos(theta)) - np.square(omega / (1.5 * s.frequency)))
        return float(calm * min(max(pull / GRAVITY, -s.max_lean), s.max_lean))


def uprightness(states: Floats) -> Floats:
    """Scales every cost of force. Charging a hanging pole for it rewards doing nothing."""
    return ((1 + np.cos(states[..., 2])) / 2) ** 2
