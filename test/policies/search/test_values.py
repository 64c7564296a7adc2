import numpy as np
import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.policies.search import LSTD, Rollouts, Samples
from support import corridor

POLICIES = np.random.default_rng(0).normal(size=(12, corridor.CELLS))


@pytest.mark.parametrize("slips", [0, 1])
def test_lstd_finds_the_exact_values_of_policies_that_were_never_run(slips):
    samples = corridor.every_transition(slips)
    lstd = LSTD(corridor.policy, corridor.one_hot, corridor.DISCOUNT, ridge=1e-10)
    cells = samples.states[:, 0].astype(int)
    exact = np.array([corridor.exact_values(weights, slips)[cells] for weights in POLICIES])
    assert lstd.state_values(samples, POLICIES) == pytest.approx(exact, abs=1e-7)
    value = lstd(samples, np.random.default_rng(0))
    assert value(POLICIES) == pytest.approx((1 - corridor.DISCOUNT) * exact.mean(axis=1), abs=1e-7)


def test_lstd_promises_no_more_than_the_rewards_allow():
    samples = Samples([[1.0]], [1.0], [1.0], [[1.05]], [False])
    lstd = LSTD(corridor.policy, lambda states, actions: states, discount=0.95)
    assert lstd.state_values(samples, POLICIES[:1])[0, 0] > 1 / (1 - 0.95)
    assert lstd(samples, np.random.default_rng(0))(POLICIES[:1]) == pytest.approx(1)


def test_rollouts_average_over_starts_and_stop_at_a_terminal_state():
    rollouts = Rollouts(
        corridor.policy, lambda samples: corridor.step, lambda rng: np.array([[1.0], [3.0]]), 10
    )
    value = rollouts(corridor.every_transition(), np.random.default_rng(0))
    left, right = -np.ones(corridor.CELLS), np.ones(corridor.CELLS)
    assert value(np.array([left, right])) == pytest.approx([(2 + 1.6) / 20, (1.1 + 1) / 20])


def test_bad_samples_are_named():
    with pytest.raises(InputError, match="2 states, but 1 rewards"):
        Samples([[0], [1]], [0, 0], [0], [[1], [2]], [False, False])
    with pytest.raises(InputError, match="next_states hold NaN"):
        Samples([[0]], [0], [0], [[np.nan]], [False])
