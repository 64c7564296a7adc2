import numpy as np
import pytest

from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.tasks.gym.coordinates import Coordinates
from mrf_policy_ros.tasks.gym.experience import Experience
from mrf_policy_ros.tasks.gym.rewards import RewardModel
from mrf_policy_ros.tasks.gym.termination import TerminationModel

SPIN = 0.3 * np.arange(60)


def coordinates_of(*columns, declared=None):
    seen = np.transpose(columns)
    unbounded = np.repeat([[-np.inf], [np.inf]], len(columns), axis=1)
    coordinates = Coordinates.of(
        seen[:-1], seen[1:], unbounded if declared is None else np.array(declared)
    )
    assert coordinates.observations(coordinates.states(seen)) == pytest.approx(seen)
    return coordinates


def episode(observations, rewards, terminated=False):
    observations = np.reshape(observations, (len(observations), -1)).astype(float)
    actions = np.random.default_rng(0).normal(size=(len(observations) - 1, 1))
    times, rewards = np.arange(len(observations)), rewards * np.ones(len(actions))
    return Episode(times, observations, actions, terminated, rewards=rewards)


def test_a_sine_and_a_cosine_become_one_angle():
    assert coordinates_of(np.sin(SPIN), SPIN, np.cos(SPIN)).periods == pytest.approx([2 * np.pi, 0])
    scaled = coordinates_of(5 + 2 * np.cos(SPIN), np.sin(SPIN), declared=[[3.0, -1], [7, 1]])
    assert scaled.periods == pytest.approx([2 * np.pi])


@pytest.mark.parametrize(
    ("values", "declared", "period"),
    [
        ((SPIN + np.pi) % (2 * np.pi) - np.pi, [[-4.0], [4]], 2 * np.pi),
        (np.degrees(SPIN) % 360, None, 360),
        (SPIN % 2, [[0.0], [2]], 2),
        (np.sin(SPIN), [[-1.0], [1]], 0),
        (1.0 * (np.sin(SPIN) > 0), [[0.0], [1]], 0),
        (np.random.default_rng(0).uniform(-3, 3, 60), None, 0),
    ],
)
def test_only_a_coordinate_that_wraps_is_periodic(values, declared, period):
    assert coordinates_of(values, declared=declared).periods == pytest.approx([period])


def test_a_coordinate_that_rests_at_one_is_no_cosine():
    assert not coordinates_of(np.ones(60), 0.3 * np.sin(SPIN)).periods.any()


def test_a_bound_that_the_task_oversteps_is_dropped():
    assert coordinates_of(SPIN, declared=[[0.0], [1]]).box.tolist() == [[0], [np.inf]]


def test_termination_generalises_along_a_wall_but_not_around_a_spot():
    survived = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    examples = np.array([[1.2, 0.5], [1.1, -0.5], [0.0, 0.0]])
    model = TerminationModel.fit(
        survived, examples, np.array([-5.0, -5, 9]), np.array([0, 0, 1], bool)
    )
    chance, bonus, _ = model.predict(np.array([[1.01, 7], [0, 0], [0, 0.5], [-3, 0]]))
    assert chance.tolist() == [1, 1, 0, 0]
    assert bonus.tolist() == [-5, 9, 0, 0]


def test_walls_that_explain_the_same_ending_share_its_chance():
    model = TerminationModel.fit(np.eye(2), np.array([[2.0, 2]]), np.zeros(1), np.zeros(1, bool))
    assert model.predict(np.array([[3.0, 0], [0, 3], [0, 0]]))[0].tolist() == [0.5, 0.5, 0]


def test_a_time_limit_reported_as_termination_is_no_ending():
    timed_out, fell = episode(range(21), 1, True), episode(range(8), 1, True)
    seen = Experience.within([timed_out, fell, timed_out], time_limit=1000)
    assert (seen.time_limit, np.flatnonzero(seen.terminal).tolist()) == (20, [26])


@pytest.mark.parametrize(("usual", "last", "well"), [(-1, -1, True), (1, 1, False), (0, 100, True)])
def test_an_ending_is_good_if_it_beats_going_on(usual, last, well):
    seen = Experience.within(
        [episode(range(5), np.array([usual] * 3 + [last]), True)], time_limit=100
    )
    assert seen.ended_well()[-1] == well


def test_a_runaway_is_cut_short_but_a_long_journey_is_not():
    growth, travel = 1.1 ** np.arange(101), np.arange(101)
    cut = Experience.within([episode(growth, -(growth[1:] ** 2))], 100).without_runaways()
    assert 15 < len(cut.actions) < 35
    assert len(Experience.within([episode(travel, -1)], 100).without_runaways().actions) == 100


def test_the_reward_for_nearing_a_goal_carries_over_to_a_new_goal():
    x = np.random.default_rng(0).uniform(-1, 1, 51)
    goals = [episode(np.c_[x, np.full(51, g)], -abs(x[1:] - g)) for g in (-0.6, 0.1, 0.7)]
    rewards, new = (
        RewardModel.fit(Experience.within(goals, 50)),
        np.array([[-0.25, -0.25], [0.5, -0.25]]),
    )
    assert rewards.mean(np.zeros((2, 2)), np.zeros((2, 1)), new) == pytest.approx(
        [0, -0.75], abs=0.01
    )
