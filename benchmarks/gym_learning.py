"""`learn` with its default settings, on Gymnasium's tasks and on ours. Times are CPU time."""

import argparse
import resource
import time

import gymnasium
import numpy as np
from gym_tasks import TASKS
from threadpoolctl import threadpool_limits

from mrf_policy_ros.tasks.gym.environment import Environment
from mrf_policy_ros.tasks.gym.learning import GymLearner, learn
from mrf_policy_ros.tasks.gym.settings import LearnSettings

# Episodes to learn from, and starts to judge the policy on.
CLASSIC = {
    "Pendulum-v1": (5, 50),
    "MountainCarContinuous-v0": (5, 10),
    "MountainCar-v0": (5, 10),
    "CartPole-v1": (10, 5),
}
SIZES = CLASSIC | dict.fromkeys(TASKS, (8, 10))


def mean_return(name: str, act, starts: int) -> float:
    env, total = gymnasium.make(name), 0.0
    for start in range(starts):
        (observation, _), over = env.reset(seed=start), False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            total, over = total + reward, terminated or truncated
    return total / starts


def trial(name: str, seed: int, settings: dict) -> tuple[float, float]:
    """The policy's mean return, and the slowest update."""
    episodes, starts = SIZES[name]
    environment = Environment(gymnasium.make(name), 0)
    learner = GymLearner(environment, LearnSettings(episodes=episodes, seed=seed, **settings))
    updates, update = [], learner.update

    def timed(*arguments):
        started = time.process_time()
        policy = update(*arguments)
        updates.append(time.process_time() - started)
        return policy

    learner.update = timed
    *_, training = learner.train()
    return mean_return(name, training.policy.act, starts), max(updates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(SIZES))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--no-field", action="store_true", help="plan with action_field=0")
    arguments = parser.parse_args()
    settings = {"action_field": 0} if arguments.no_field else {}
    learn(gymnasium.make("Pendulum-v1"), episodes=1)  # compiles
    print("| task | episodes | return | worst seed | best seed | from equations | update, s |")
    print("| --- " * 7 + "|")
    for name in arguments.tasks:
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
        returns, updates = np.transpose([trial(name, seed, settings) for seed in seeds])
        error = returns.std(ddof=1) / np.sqrt(len(returns))
        expert = f"{mean_return(name, TASKS[name]().expert, 10):.1f}" if name in TASKS else ""
        print(
            f"| {name} | {SIZES[name][0]} | {returns.mean():.1f} ± {error:.1f} | "
            f"{returns.min():.1f} | {returns.max():.1f} | {expert} | {updates.max():.2f} |",
            flush=True,
        )
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
