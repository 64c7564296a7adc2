"""Resuming a run after its wiring parameters have changed."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mrf_policy_ros.control.episode import wiring_of
from mrf_policy_ros.control.run_folder import RunFolder
from mrf_policy_ros.control.training import Training
from mrf_policy_ros.loading import load_episode
from mrf_policy_ros.storage.archive import Archive
from mrf_policy_ros.tasks.cartpole.settings import CartPole, Joints
from support.cartpole import EXPLORER, explored


class Counter:
    def update(self, episodes, previous):
        self.seen, self.previous = [episode.number for episode in episodes], previous
        return EXPLORER


def test_episodes_count_only_under_their_own_wiring_and_none_is_deleted(tmp_path):
    learner, other = Counter(), wiring_of(CartPole().task(Joints(pole_sign=-1)))
    training = Training(learner, EXPLORER, RunFolder(tmp_path))
    steps = [({}, [1]), ({"wiring": other}, [2]), ({}, [1, 3]), ({"fault": "frozen"}, [1, 3])]
    for change, counted in steps:
        training.add(replace(explored(), **change))
        training.catch_up()
        assert learner.seen == counted
    assert (training.set_aside, learner.previous) == ([2], None)
    assert len([*tmp_path.glob("experience/*.npz")]) == 4


@pytest.mark.parametrize(
    ("gain", "zero", "agrees"),
    [
        ([1, 1, 1, 1], 0, True),
        ([1, 1, 1, 1], np.pi, False),
        ([1, 1, -1, -1], 0, False),
        ([-1, -1, -1, -1], 0, False),
        ([1000, 1000, 1, 1], 0, False),
        ([1, 0, 1, 0], 0, False),
    ],
)
def test_an_episode_with_no_recorded_wiring_counts_unless_it_contradicts(
    tmp_path, gain, zero, agrees
):
    old = Archive.read(Path(__file__).parents[1] / "formats/v1/cartpole_episode.npz")
    arrays = {**old.arrays, "states": old.arrays["states"] * gain + [0, 0, zero, 0]}
    (tmp_path / "experience").mkdir()
    (tmp_path / "experience/episode_000001.npz").write_bytes(replace(old, arrays=arrays).to_bytes())
    training = Training(Counter(), EXPLORER, RunFolder(tmp_path, load_episode))
    assert (len(training.episodes), training.set_aside) == ((1, []) if agrees else (0, [1]))
