"""Tiny Gymnasium tasks. `support.gym_tasks:Heater-v0` names one for `mrf-policy learn`."""

import os
import signal
from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces


class Heater(gymnasium.Env):
    """Holds 350 K with a switch numbered from 5. It has no time limit, and reuses its array."""

    observation_space = spaces.Box(-1e12, 1e12, (1,), np.float64)
    action_space = spaces.Discrete(3, start=5)
    resets = 0

    def __init__(self, interrupt_at=None):
        self.kelvin, self.interrupt_at = np.zeros(1), interrupt_at

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        Heater.resets += 1
        if Heater.resets == self.interrupt_at:
            os.kill(os.getpid(), signal.SIGINT)
        self.kelvin[0] = self.np_random.uniform(300, 320)
        return self.kelvin, {}

    def step(self, action):
        assert type(action) is int and self.action_space.contains(action)
        self.kelvin += 4 * (action - 5) - 0.1 * (self.kelvin - 300)
        return self.kelvin, -abs(self.kelvin[0] - 350), False, False, {}


class Ledge(gymnasium.Env):
    """Steps cost a little. A fall on the left ends it badly, and the far right ends it well."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))
    action_space = spaces.Box(-1e-3, 1e-3, (1,))
    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-0.1, 0.1)
        return np.float32([self.x]), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.x += 100 * float(action[0])
        fell, arrived = self.x < -0.4, self.x > 3
        return np.float32([self.x]), 20 * arrived - 10 * fell - 0.1, fell or arrived, False, {}

    def render(self):
        picture = np.zeros((8, 50, 3), np.uint8)
        picture[:, round(10 * self.x) + 6] = 255
        return picture


class Blind(Ledge):
    def render(self):
        raise gymnasium.error.DependencyNotInstalled("pygame is not installed")


class Spaces(gymnasium.Env):
    """Has the given spaces, and nothing else."""

    def __init__(self, observation_space=Ledge.observation_space, action_space=Ledge.action_space):
        self.observation_space, self.action_space = observation_space, action_space


gymnasium.register("Heater-v0", Heater)
gymnasium.register("InterruptedHeater-v0", Heater, max_episode_steps=40, kwargs={"interrupt_at": 3})
gymnasium.register("Ledge-v0", Ledge, max_episode_steps=80)
gymnasium.register("Blind-v0", Blind, max_episode_steps=80)
