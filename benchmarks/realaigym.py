"""The RealAIGym score (simulation, version 2) of DFKI's double pendulum, learned in two episodes.

The plant is that benchmark's: textbook equations, with no friction, noise or delay. The learner
gets a URDF whose masses, centres and inertias are wrong.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import yaml
from threadpoolctl import threadpool_limits

from mrf_policy_ros.control import Log, Task, fit

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.mechanisms import joint, link, urdf, write_task

MASSES, LENGTHS = np.array([0.52346, 0.62557]), np.array([0.2, 0.3])
CENTRES, INERTIAS = np.array([0.2, 0.25569]), np.array([0.031887, 0.05087])  # about the joints
GRAVITY, MAX_TORQUE, DT, HEIGHT = 9.81, 6.0, 0.002, 0.45
MOTORS = {"acrobot": "elbow", "pendubot": "shoulder"}
NORMALISERS = {"time": 20, "work": 60, "torque cost": 20, "roughness": 0.1, "speed cost": 400}


def rates(state, torques):
    """Of (shoulder, elbow, their speeds)."""
    q1, q2, v1, v2 = state
    coupling = MASSES[1] * LENGTHS[0] * CENTRES[1]
    m22, m12 = INERTIAS[1], INERTIAS[1] + coupling * np.cos(q2)
    m11 = INERTIAS[0] + MASSES[1] * LENGTHS[0] ** 2 + 2 * m12 - m22
    outer = GRAVITY * MASSES[1] * CENTRES[1] * np.sin(q1 + q2)
    inner = GRAVITY * (MASSES[0] * CENTRES[0] + MASSES[1] * LENGTHS[0]) * np.sin(q1)
    f1 = torques[0] + coupling * np.sin(q2) * v2 * (2 * v1 + v2) - inner - outer
    f2 = torques[1] - coupling * np.sin(q2) * v1**2 - outer
    determinant = m11 * m22 - m12**2
    a1, a2 = (m22 * f1 - m12 * f2) / determinant, (m11 * f2 - m12 * f1) / determinant
    return np.array([v1, v2, a1, a2])


def run(policy, duration):
    """Times, states and torques from hanging, a row for each step."""
    controller, state, rows = policy.controller(), np.zeros(4), []
    for time in DT * np.arange(round(duration / DT)):
        torques = np.zeros(2)
        command = controller.step(time, state[:2], state[2:])
        torques[policy.task.driven] = np.clip(command, -MAX_TORQUE, MAX_TORQUE)
        rows.append((time, state, torques))
        k1 = rates(state, torques)
        k2 = rates(state + DT / 2 * k1, torques)
        k3 = rates(state + DT / 2 * k2, torques)
        state = state + DT / 6 * (k1 + 2 * k2 + 2 * k3 + rates(state + DT * k3, torques))
    return tuple(map(np.array, zip(*rows, strict=True)))


def score(times, states, torques):
    """The score, then its terms in the order of NORMALISERS."""
    low = np.flatnonzero(-np.cos(states[:, :2].cumsum(axis=1)) @ LENGTHS <= HEIGHT)[-1]
    terms = [
        times[low] + DT,
        np.abs(torques[:-1] * np.diff(states[:, :2], axis=0)).sum(),
        DT * (torques**2).sum(),
        np.diff(torques, axis=0).std(axis=0).sum(),
        DT * (states[:, 2:] ** 2).sum(),
    ]
    penalties = np.tanh(np.pi * np.array(terms) / list(NORMALISERS.values()))
    return [(low < len(times) - 1) * (1 - penalties.mean()), *terms]


def wrong_task(robot, weights, rng):
    masses, centres = MASSES * rng.uniform(0.6, 1.5, 2), CENTRES * rng.uniform(0.8, 1.2, 2)
    inertias = (INERTIAS - MASSES * CENTRES**2) * 2 ** rng.uniform(-1, 1, 2)
    description = urdf(
        joint("shoulder", "continuous", "base", "upper"),
        link("upper", masses[0], (0, 0, -centres[0]), [inertias[0]] * 3),
        joint("elbow", "continuous", "upper", "lower", (0, 0, -LENGTHS[0])),
        link("lower", masses[1], (0, 0, -centres[1]), [inertias[1]] * 3),
    )
    task = {
        "actuators": {MOTORS[robot]: MAX_TORQUE},
        "goal": {"shoulder": np.pi, "elbow": 0},
        "control_period": DT,
        "weights": weights,
    }
    with tempfile.TemporaryDirectory() as folder:
        return Task.load(write_task(Path(folder), description, yaml.safe_dump(task)))


def trial(robot, weights, seed):
    task, logs = wrong_task(robot, weights, np.random.default_rng(seed)), []
    policy = fit(task, logs, seed)
    for _ in range(2):
        times, states, torques = run(policy, 5.0)
        logs.append(Log(times, states[:, :2], torques[:, task.driven]))
        policy = fit(task, logs, seed, policy)
    return score(*run(policy, 10.0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    threadpool_limits(1)
    weights = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())["weights"]
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    print(f"| robot | score: mean | lowest | highest | {' | '.join(NORMALISERS)} |")
    print("| --- " * (4 + len(NORMALISERS)) + "|")
    for robot in MOTORS:
        scores, *terms = np.array([trial(robot, weights, seed) for seed in seeds]).T
        cells = [f"{each:.3f}" for each in (scores.mean(), scores.min(), scores.max())]
        print("|", " | ".join([robot, *cells, *(f"{np.mean(term):.3g}" for term in terms)]), "|")


if __name__ == "__main__":
    main()
