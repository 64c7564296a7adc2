from dataclasses import replace

import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.tasks.cartpole.episode import Episode
from mrf_policy_ros.tasks.cartpole.explorer import Explorer
from mrf_policy_ros.tasks.cartpole.settings import Task
from mrf_policy_ros.tasks.cartpole.training import EARLIEST, NEWEST, Training
from mrf_policy_ros.tasks.run_folder import RunFolder
from support.cartpole import explored, table


class Listener:
    """A learner that only notes which episodes it was given."""

    def update(self, previous, episodes, rng):
        self.numbers = [episode.number for episode in episodes]
        return previous


def opened(out, learner):
    saved = out / "policy.npz"
    policy = load_policy(saved) if saved.exists() else Explorer.of(Task())
    return Training(RunFolder(out, Episode.kind), policy, learner, seed=0)


def sent(training, token):
    return replace(explored(), run=training.policy.progress.run, token=token)


def test_a_run_killed_before_its_update_catches_up_and_takes_no_episode_twice(tmp_path):
    training = opened(tmp_path, Listener())
    training.add(sent(training, "a"))
    training.folder.close()
    (tmp_path / "episodes.csv").write_text("a spreadsheet;saved this")

    resumed = opened(tmp_path, Listener())
    assert resumed.is_behind
    assert not resumed.is_new(sent(training, "a"))
    assert resumed.is_new(sent(training, "b"))
    resumed.catch_up()
    assert load_policy(tmp_path / "policy.npz").progress.token == "a"
    assert [row["episode"] for row in table(tmp_path)] == [1]


def test_every_episode_is_kept_but_learning_sees_a_bounded_number(tmp_path):
    training = opened(tmp_path, learner := Listener())
    for number in range(40):
        training.add(sent(training, str(number)))
    training.catch_up()
    assert learner.numbers == [*range(1, EARLIEST + 1), *range(41 - NEWEST, 41)]
    assert len(table(tmp_path)) == len(list(tmp_path.glob("experience/*.npz"))) == 40


def test_a_folder_of_another_task_is_refused_and_left_alone(tmp_path):
    training = opened(tmp_path, None)
    training.add(sent(training, "a"))
    training.folder.close()
    with pytest.raises(InputError, match="a run of another task"):
        RunFolder(tmp_path, "other_episode")
    assert opened(tmp_path, None).folder.last_episode == 1
