"""Small tasks of the kinds that users bring, each with a controller written from its equations.

`mrf-policy learn gym_tasks:Tank-v0` learns one, from this folder.
"""

import gymnasium
import numpy as np
from gymnasium import spaces

INF = np.inf


class Task(gymnasium.Env):
    """A subclass gives `start`, `move` (next state, reward, terminated) and `expert`."""

    steps, sensor_noise = 100, 0.0

    def __init__(self):
        self.observation_space = spaces.Box(*np.array(self.box, float), dtype=np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.uniform(*self.start)
        return self.observe(), {}

    def step(self, action):
        state, reward, terminated = self.move(*self.state, np.ravel(action)[0].item())
        self.state = np.array(state, float)
        return self.observe(), float(reward), bool(terminated), False, {}

    def observe(self):
        return self.state + self.np_random.normal(size=len(self.state)) * self.sensor_noise


class Oven(Task):
    """One coordinate far from zero, huge bounds, and a switch whose positions start at 1."""

    box, start, action_space = ([-1e9], [1e9]), ([290.0], [330.0]), spaces.Discrete(3, start=1)

    def move(self, kelvin, setting):
        kelvin += 9 * (setting - 1) - 0.06 * (kelvin - 293) + self.np_random.normal(0, 0.5)
        return [kelvin], -abs(kelvin - 473), False

    def expert(self, seen):
        return int(np.clip(round((473 - seen[0] + 0.06 * (seen[0] - 293)) / 9), 0, 2)) + 1


class Tank(Task):
    """Square-root outflow, a one-sided pump, a narrow reward, and an overflow that ends it."""

    box, start, action_space = ([0.0], [INF]), ([0.0], [0.5]), spaces.Box(0, 0.002, (1,))

    def move(self, level, flow):
        level = max(level + 100 * flow - 0.08 * level**0.5, 0)
        return [level], np.exp(-(((level - 1.7) / 0.1) ** 2)) - 20 * (level > 2), level > 2

    def expert(self, seen):
        return [np.clip((1.7 - seen[0] + 0.08 * seen[0] ** 0.5) / 100, 0, 0.002)]


class Stage(Task):
    """A double integrator in micrometres and metres per second, without bounds."""

    box, start = ([-INF] * 2, [INF] * 2), ([-4000.0, -0.001], [4000.0, 0.001])
    action_space, steps = spaces.Box(-50, 50, (1,)), 150

    def move(self, x, v, force):
        v += 0.05 * force * 1e-4
        return [x + 0.05e6 * v, v], -((x / 1000 - 1) ** 2) - 1e-5 * force**2, False

    def expert(self, seen):
        return [np.clip(-0.12 * (seen[0] - 1000) - 70e3 * seen[1], -50, 50)]


class Dock(Task):
    """Pays only on coming to rest in a small region, which ends the episode."""

    box, start = ([-2.0, -1.5], [2.0, 1.5]), ([-1.2, 0.0], [-0.6, 0.0])
    action_space, steps = spaces.Discrete(3, start=-1), 200

    def move(self, x, v, push):
        v = np.clip(v + 0.1 * (push - 0.2 * v), -1.5, 1.5)
        x = np.clip(x + 0.1 * v, -2, 2)
        docked = abs(x - 0.8) < 0.2 and abs(v) < 0.3
        return [x, v * (abs(x) < 2)], 100 * docked - 1, docked

    def expert(self, seen):
        return int(np.sign(0.8 - seen[0] - 0.42 * seen[1] * abs(seen[1])))


class Swing(Task):
    """A weak pendulum with noisy sensors, whose angle wraps, in degrees."""

    box, start = ([-INF] * 2, [INF] * 2), ([-20.0, -10.0], [20.0, 10.0])
    action_space, steps, sensor_noise = spaces.Box(-1, 1, (1,)), 200, np.array([0.3, 2.0])

    def move(self, angle, speed, torque):
        speed += 0.05 * (220 * torque - 560 * np.sin(np.radians(angle)) - 0.1 * speed)
        angle = (angle + 0.05 * speed + 180) % 360 - 180
        return [angle, speed], (1 - np.cos(np.radians(angle))) / 2, False

    def expert(self, seen):
        off, speed = np.radians(seen[0] % 360 - 180), np.radians(seen[1])
        lack = 9.8 * (1 - np.cos(off)) - speed**2 / 2
        return [np.clip(-8 * off - 2 * speed if abs(off) < 0.4 else 5 * lack * speed, -1, 1)]


class Levitator(Task):
    """An unstable magnet with a lagging current. Losing the ball ends the episode."""

    box, start = ([-INF] * 3, [INF] * 3), ([0.009, -0.005, 0.9], [0.011, 0.005, 1.1])
    action_space, steps = spaces.Box(0, 2, (1,)), 200

    def move(self, gap, speed, current, volts):
        current += 0.4 * (volts - current)
        speed += 0.004 * 9.81 * (1 - (current * 0.01 / gap) ** 2)
        gap += 0.004 * speed
        return [gap, speed, current], 1 - 100 * abs(gap - 0.01), not 0.005 < gap < 0.016

    def expert(self, seen):
        return [np.clip(1 + 400 * (seen[0] - 0.01) + 6 * seen[1] - (seen[2] - 1), 0, 2)]


class Beam(Task):
    """Ball and beam: four coordinates, three integrations from the action, and a fall."""

    box, start = ([-INF] * 4, [INF] * 4), ([-0.5, 0, 0, 0], [0.5, 0, 0, 0])
    action_space, steps = spaces.Box(-3, 3, (1,)), 200

    def move(self, x, v, tilt, rate, torque):
        rate += 0.05 * (torque - rate)
        tilt += 0.05 * rate
        v += 0.05 * (x * rate**2 - 9.81 * np.sin(tilt)) / 1.4
        x += 0.05 * v
        return [x, v, tilt, rate], 1 - abs(x), abs(x) > 1 or abs(tilt) > 0.6

    def expert(self, seen):
        return [np.clip(np.dot([11.5, 15.4, -54, -11], seen), -3, 3)]


class Boat(Task):
    """Steers by a heading seen as sine and cosine, to a harbour that ends the episode."""

    box, start = ([-INF, -INF, -1, -1], [INF, INF, 1, 1]), ([-60.0, -60, -3], [-30.0, 60, 3])
    action_space = spaces.Discrete(3)

    def move(self, x, y, heading, rudder):
        heading += 0.3 * (rudder - 1)
        x, y = x + 3 * np.cos(heading), y + 3 * np.sin(heading)
        return [x, y, heading], -np.hypot(x, y) / 50, np.hypot(x, y) < 8

    def observe(self):
        return np.array([*self.state[:2], np.sin(self.state[2]), np.cos(self.state[2])])

    def expert(self, seen):
        error = np.angle(-(seen[0] + 1j * seen[1]) / (seen[3] + 1j * seen[2]))
        return int(np.clip(round(error / 0.3), -1, 1)) + 1


class Runaway(Task):
    """Unstable, with nothing to stop it: random actions take it to a thousand times its start."""

    box, start = ([-INF] * 2, [INF] * 2), ([-0.5, -0.2], [0.5, 0.2])
    action_space = spaces.Box(-4, 4, (1,))

    def move(self, x, v, push):
        v += 0.05 * (2 * x + push)
        return [x + 0.05 * v, v], -(x**2) - 0.1 * v**2, False

    def expert(self, seen):
        return [np.clip(-20 * seen[0] - 8 * seen[1], -4, 4)]


class Lander(Task):
    """Touching down ends the episode: well if gently, badly if not."""

    box, start = ([-INF] * 2, [INF] * 2), ([8.0, -1.0], [12.0, 0.0])
    action_space, steps = spaces.Discrete(2), 200

    def move(self, height, speed, burn):
        speed += 0.1 * (3.5 * burn - 1.6)
        height += 0.1 * speed
        landing = (100 - 50 * abs(speed)) * (height <= 0)
        return [height, speed], landing - 0.3 * burn - 0.1, height <= 0

    def expert(self, seen):
        return int(seen[1] < -np.sqrt(3.2 * max(seen[0] - 0.3, 0.02)))


TASKS = {f"{task.__name__}-v0": task for task in Task.__subclasses__()}
for name, task in TASKS.items():
    gymnasium.register(name, task, max_episode_steps=task.steps, disable_env_checker=True)
