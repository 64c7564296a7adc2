import sys

import pytest

from support.browser import chromium
from support.ros import Child


@pytest.fixture
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def server():
    pytest.importorskip("viser")
    from mrf_policy_ros.viewer.server import PageServer
    from mrf_policy_ros.viewer.settings import PageSettings

    started = PageServer(PageSettings(view_port=0), "test", pytest.fail)
    yield started
    started.stop()


@pytest.fixture
def view(tmp_path):
    """Starts `mrf-policy view` in `tmp_path`."""
    children = []

    def start(*words):
        command = [sys.executable, "-m", "mrf_policy_ros", "view", "--port", "0", *map(str, words)]
        children.append(Child(command, tmp_path / f"view_{len(children)}.log"))
        return children[-1]

    yield start
    for child in children:
        child.kill()
