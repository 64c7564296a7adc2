import re
from pathlib import Path

import numpy as np

from mrf_policy_ros.policies.search import SearchSchedule

PAGE = Path(__file__).parents[3] / "docs/policy-search.md"


def test_the_example_learns_to_hold_the_boat():
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], names)
    learned, adrift = (
        np.mean([names["execute"](weights).rewards for _ in range(20)])
        for weights in (names["state"].weights, np.zeros(10))
    )
    assert learned > adrift + 0.2


def test_the_page_lists_every_setting():
    assert all(f"`{name}`" in PAGE.read_text() for name in SearchSchedule.names())
