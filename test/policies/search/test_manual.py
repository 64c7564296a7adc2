import re
from pathlib import Path

import numpy as np

from mrf_policy_ros.policies.search import SearchSchedule

PAGE = Path(__file__).parents[3] / "docs/policy-search.md"


def test_the_example_learns_to_hold_the_boat():
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], names)
    middles = np.linspace(-0.9, 0.9, 10)
    ideal = (-middles - 0.2 * np.cos(middles)).clip(-1, 1)
    assert np.abs(names["state"].weights.clip(-1, 1) - ideal).mean() < 0.2


def test_the_page_lists_every_setting():
    assert all(f"`{name}`" in PAGE.read_text() for name in SearchSchedule.names())
