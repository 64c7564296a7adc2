import dataclasses
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.loading import load_episode, load_policy
from mrf_policy_ros.storage.archive import Archive

FORMATS = Path(__file__).parents[2] / "formats" / "v1"
POLICY = FORMATS / "gym_policy.npz"


def test_a_saved_policy_acts_without_gymnasium():
    script = (
        "import sys; sys.modules['gymnasium'] = None\n"
        "from mrf_policy_ros.loading import load_episode, load_policy\n"
        "policy = load_policy(sys.argv[1])\n"
        "print([policy.act([kelvin], previous_action=5) for kelvin in (310, 351, 380)])"
    )
    command = [sys.executable, "-c", script, POLICY]
    assert subprocess.check_output(command, text=True, timeout=300) == "[7, 6, 5]\n"


def test_a_saved_policy_describes_itself():
    text = load_policy(POLICY).describe()
    assert "Heater-v0" in text and "a whole number from 5 to 7" in text


def test_a_saved_episode_opens():
    episode = load_episode(FORMATS / "gym_episode.npz")
    assert (episode.environment, len(episode), episode.terminated) == ("Heater-v0", 40, False)
    assert episode.rewards == pytest.approx(-abs(episode.states[1:, 0] - 350))


@pytest.mark.parametrize("observation", [[np.nan], [1, 2], "warm", None, ([300.0], {})])
def test_a_bad_observation_is_named(observation):
    with pytest.raises(InputError, match="must be 1 finite"):
        load_policy(POLICY).act(observation)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("change_0_terms", lambda terms: terms + np.array([9, 0, 0, 0])),
        ("reward_weights", lambda weights: weights[1:]),
        ("visited_landmarks", lambda landmarks: landmarks[:0]),
        ("values", lambda values: values[1:]),
        ("chart_sources", lambda sources: sources + 3),
        ("stride", lambda stride: 0 * stride),
    ],
)
def test_a_damaged_policy_never_reaches_a_kernel(name, damage):
    archive = Archive.read(POLICY)
    arrays = {**archive.arrays, name: damage(archive.arrays[name])}
    with pytest.raises(InputError, match="damaged gym_"):
        load_policy(dataclasses.replace(archive, arrays=arrays).to_bytes())
