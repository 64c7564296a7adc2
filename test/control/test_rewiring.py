"""Resuming a run after its wiring parameters have changed."""

from dataclasses import replace

import numpy as np
import pytest

from mrf_policy_ros.compat.wiring import agrees_with_wiring
from mrf_policy_ros.control.episode import wiring_of
from mrf_policy_ros.control.run_folder import RunFolder
from mrf_policy_ros.control.training import Training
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
def test_an_episode_with_no_recorded_wiring_counts_unless_it_contradicts(gain, zero, agrees):
    states = explored().states * gain + [0, 0, zero, 0]
    assert agrees_with_wiring(replace(explored(), states=states, wiring="", number=1)) == agrees
