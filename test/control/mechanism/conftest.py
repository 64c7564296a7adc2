import functools

import pytest

from mrf_policy_ros.control import Log, Task, fit
from mrf_policy_ros.tasks.mechanisms import task_path
from support.mujoco_plant import MujocoPlant


@pytest.fixture(scope="session")
def learned():
    """A built-in's plant, the log of its first episode, and the policy fitted to that."""

    @functools.cache
    def learned(name, delay=0.01):
        task = Task.load(task_path(name))
        plant = MujocoPlant(task, seed=1, delay=delay)
        log = Log(*plant.run(fit(task, [], seed=1).controller()))
        assert not plant.passed_limit
        return plant, log, fit(task, [log], seed=1)

    return learned
