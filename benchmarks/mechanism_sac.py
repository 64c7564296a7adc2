"""The Furuta pendulum in MuJoCo, for Stable-Baselines3's SAC and for us: what until it is held?

SAC is no dependency: pip install stable-baselines3. Its settings are those that RL Baselines3 Zoo
publishes for Pendulum-v1. Both see only the encoders, and the trials count for neither.
"""

import argparse
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import torch
from stable_baselines3 import SAC
from threadpoolctl import threadpool_limits

from mrf_policy_ros.control import Log, Task, fit
from mrf_policy_ros.control.learner import MechanismLearner
from mrf_policy_ros.tasks.mechanisms import task_path

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.mujoco_plant import MujocoPlant, holds

TASK = Task.load(task_path("furuta"))
PERIOD = 0.02  # s for which SAC holds an action, so that its discount of 0.99 spans a swing-up
STEPS = round(TASK.episode_duration / PERIOD)
SPEED = 20.0  # rad/s that it sees as 1


class Furuta(gymnasium.Env):
    """Up to 1 a step, for a pendulum that is up and an arm at its goal. A limit ends it."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (6,))
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, seed):
        self.plant, self.rows = MujocoPlant(TASK, seed), []

    def reset(self, seed=None, options=None):
        self.plant.reset()
        self.rows = [self.plant.readings()]
        return self.observation(np.zeros(2), [0.0]), {}

    def step(self, action):
        self.plant.step(action * TASK.effort_limits, PERIOD)
        self.rows.append(self.plant.readings())
        (arm, pendulum), speeds = self.rows[-1], (self.rows[-1] - self.rows[-2]) / PERIOD
        height, reach = (1 - np.cos(pendulum)) / 2, abs(arm) / TASK.limits[0, 1]
        reward = (0.1 + 0.9 * height**2) * (1 - reach / 2) * np.exp(-((speeds[1] / SPEED) ** 2) / 2)
        is_over = len(self.rows) > STEPS
        return self.observation(speeds, action), reward, self.plant.passed_limit, is_over, {}

    def observation(self, speeds, action):
        arm, pendulum = self.rows[-1]
        return np.array([arm, np.cos(pendulum), np.sin(pendulum), *speeds / SPEED, *action], "f4")


def sac_holds(agent, env):
    (observation, _), crashed, is_over = env.reset(), False, False
    while not (crashed or is_over):
        observation, _, crashed, is_over, _ = env.step(
            agent.predict(observation, None, None, True)[0]
        )
    return not crashed and holds(TASK, PERIOD * np.arange(len(env.rows)), np.array(env.rows))


def sac(seed, budget):
    """Whether it held, and the s of experience and of CPU. It is tried after every 5 s."""
    agent, trial, cpu = (
        SAC("MlpPolicy", Furuta(seed), learning_rate=1e-3, seed=seed),
        Furuta(seed),
        0,
    )
    held = False
    while not held and cpu < budget:
        started = time.process_time()
        agent.learn(STEPS, reset_num_timesteps=False)
        cpu += time.process_time() - started
        held = sac_holds(agent, trial)
        progress = (
            f"{PERIOD * agent.num_timesteps:.0f} s, CPU {cpu:.0f} s: {trial.rows[-1].round(2)}"
        )
        print(f"SAC after {progress}", file=sys.stderr, flush=True)
    return held, PERIOD * agent.num_timesteps, cpu


def ours(seed, budget):
    plant, policy, logs, cpu, held = MujocoPlant(TASK, seed), fit(TASK, [], seed), [], 0, False
    while not held and cpu < budget:
        started = time.process_time()
        plant.reset()
        logs.append(Log(*plant.run(policy.controller())))
        policy = fit(TASK, logs, seed, policy)
        cpu += time.process_time() - started
        plant.reset()
        held = holds(TASK, *plant.run(policy.controller())[:2]) and not plant.passed_limit
    return held, TASK.episode_duration * len(logs), cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--minutes", type=float, default=20, help="of CPU, for each seed")
    arguments = parser.parse_args()
    threadpool_limits(1)
    torch.set_num_threads(1)
    MechanismLearner(TASK).warm_up()
    print("| seed | learner | held | experience, s | CPU, s |\n" + "| --- " * 5 + "|")
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
        for name, learner in (("ours", ours), ("SAC", sac)):
            held, experience, cpu = learner(seed, 60 * arguments.minutes)
            verdict = "yes" if held else "no"
            print(f"| {seed} | {name} | {verdict} | {experience:.0f} | {cpu:.1f} |", flush=True)


if __name__ == "__main__":
    main()
