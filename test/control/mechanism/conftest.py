import functools

import pytest

from mrf_policy_ros.control import Log, fit
from support.driven_rigs import named_plant


@pytest.fixture(scope="session")
def learned(tmp_path_factory):
    """A mechanism's plant, the log of its first episode, and the policy fitted to that."""

    @functools.cache
    def learned(name, delay):
        plant = named_plant(name, tmp_path_factory.mktemp(name), seed=1, delay=delay)
        task = plant.task
        log = Log(*plant.run(fit(task, [], seed=1).controller()))
        assert not plant.passed_limit
        return plant, log, fit(task, [log], seed=1)

    return learned
