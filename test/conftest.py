import itertools
import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
# A shell starts background jobs deaf to Ctrl-C, and nohup to hang-ups. Children inherit both.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


# `make quick-test` leaves out what needs nodes, a browser or public data, or learns at length.
SLOW_FIXTURES = {"ros_domain", "browser", "view", "public_data"}
SLOW_TESTS = (
    "experiments/",
    "tasks/cartpole/",
    "tasks/gym/test_learning.py",
    "control/mechanism/test_learning.py",
    "cli/test_learn.py",
    "cli/test_experiment_command.py",
    "cli/test_teach.py",
    "manipulation/test_calibration.py",
    "manipulation/test_marks.py",
    "manipulation/test_teaching.py",
    "manipulation/test_appearance.py",
    "sim/test_tabletop.py",
)


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out of `make quick-test`")


def pytest_itemcollected(item):
    name = item.path.relative_to(Path(__file__).parent).as_posix()
    if SLOW_FIXTURES & set(item.fixturenames) or name.startswith(SLOW_TESTS):
        item.add_marker("slow")


def _own_domains():
    """This worker's share of 1 to 100, which are safe on Linux. Each run starts elsewhere in it."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    share = range(1 + worker, 101, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)))
    return (share[number % len(share)] for number in itertools.count(37 * os.getpid()))


_domains = _own_domains()


@pytest.fixture
def ros_domain(monkeypatch):
    """Gives this test, and every process it starts, a ROS domain of its own."""
    domain = next(_domains)
    monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
    return domain


@pytest.fixture(scope="session")
def public_data():
    """The folder of public objects, bags, clouds and fields, which the project does not ship."""
    if not os.environ.get("MRF_POLICY_DATA"):
        pytest.skip("MRF_POLICY_DATA does not name the folder of public test data")
    return Path(os.environ["MRF_POLICY_DATA"])


@pytest.fixture
def ros(ros_domain, tmp_path_factory):
    """Starts real nodes and talks to them; see `support.ros.Graph`."""
    from support.ros import Graph

    graph = Graph(tmp_path_factory.mktemp("processes"))
    yield graph
    graph.close()
