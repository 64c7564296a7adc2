from dataclasses import replace

from mrf_policy_ros.cli.main import main
from mrf_policy_ros.control.run_folder import RunFolder
from mrf_policy_ros.control.training import Training
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.settings import CartPole
from support.cartpole import explored, table


class Listener:
    """A learner that only notes which episodes it was given."""

    def update(self, episodes, previous):
        self.numbers = [episode.number for episode in episodes]
        return previous


def opened(out, learner):
    saved = out / "policy.npz"
    policy = load_policy(saved) if saved.exists() else CartPolePolicy(task=CartPole().task())
    return Training(learner, policy, RunFolder(out))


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
    assert learner.numbers == [*range(1, 9), *range(17, 41)]
    assert len(table(tmp_path)) == len(list(tmp_path.glob("experience/*.npz"))) == 40


def test_a_folder_of_another_task_is_refused_and_left_alone(tmp_path, capsys):
    training = opened(tmp_path, None)
    training.add(sent(training, "a"))
    training.folder.close()
    assert main(["learn", "Pendulum-v1", "--out", str(tmp_path)]) == 2
    assert "a run of another task" in capsys.readouterr().err
    assert opened(tmp_path, None).count == 1
