"""Learns a task of your own: a motor that must turn a heavy wheel to 1 rad and hold it there."""

import gymnasium
import numpy as np

from mrf_policy_ros.fields import knn_edges
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.tasks.gym import learn


class Wheel(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,))  # angle, speed
    action_space = gymnasium.spaces.Box(-12, 12, (1,))  # volts

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.angle, self.speed = self.np_random.uniform(-1, 1), 0.0
        return np.float32([self.angle, self.speed]), {}

    def step(self, action):
        self.speed += 0.05 * (0.5 * action[0] - 2 * self.speed)
        self.angle += 0.05 * self.speed
        return np.float32([self.angle, self.speed]), -abs(self.angle - 1), False, False, {}


def similar_states(observations):
    """States should act alike if they would coast to rest at the same angle."""
    angle, speed = observations.T
    return knn_edges(np.c_[angle + speed / 2, 0.1 * speed], 4)


env = Wheel()
learned = learn(env, episodes=4, max_steps=80, bounds=([-2, -3], [3, 3]), graph=similar_states)
learned.save("wheel.npz")

policy = load_policy("wheel.npz")  # from here on, Gymnasium is needed only for the plant
observation, _ = env.reset(seed=1)
for _ in range(60):
    observation, *_ = env.step(policy.act(observation))
print(f"angle after 3 s: {observation[0]:.3f} rad")
