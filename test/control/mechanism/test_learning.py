import numpy as np
import pytest

from mrf_policy_ros.control.mechanism.policy import MechanismPolicy
from mrf_policy_ros.tasks.mechanisms import BUILT_IN


def holds(task, times, positions):
    return task.at_goal(positions[times >= times[-1] - 1.5]).all()


@pytest.mark.parametrize(
    ("name", "delay"), [*((name, 0.01) for name in BUILT_IN), ("furuta", 0.03)]
)
def test_the_second_episode_holds_the_goal(learned, name, delay):
    plant, _, policy = learned(name, delay)
    plant.reset()
    times, positions, _ = plant.run(MechanismPolicy.load(policy.to_bytes()).controller())
    assert holds(policy.task, times, positions)
    assert not plant.passed_limit
    assert policy.dynamics.delay == pytest.approx(delay, abs=0.002)


@pytest.mark.parametrize("name", ["furuta", "pendubot"])
def test_it_recovers_from_a_knock_and_then_settles(learned, name):
    plant, _, policy = learned(name, 0.01)
    task, controller = policy.task, policy.controller()
    plant.reset()
    plant.run(controller, 3)
    plant.knock(1 - task.driven[0], 6.0)
    times, positions, _ = plant.run(controller, 9)
    assert not task.at_goal(positions).all()
    assert holds(task, times, positions)
    plant.run(policy.homing(task), 8)
    assert np.abs(task.difference(plant.positions, task.start)).max() < 0.05
    assert np.abs(plant.velocities).max() < 0.2
    assert not plant.passed_limit
