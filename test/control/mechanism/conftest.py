import functools

import pytest

from mrf_policy_ros.control import Log, fit
from support.mujoco_plant import MujocoPlant
from support.other_mechanisms import named_task


@pytest.fixture(scope="session")
def learned(tmp_path_factory):
    """A mechanism's plant, the log of its first episode, and the policy fitted to that."""

    @functools.cache
    def learned(name, delay):
        task = named_task(name, tmp_path_factory.mktemp(name))
        plant = MujocoPlant(task, seed=1, delay=delay)
        log = Log(*plant.run(fit(task, [], seed=1).controller()))
        assert not plant.passed_limit
        return plant, log, fit(task, [log], seed=1)

    return learned
