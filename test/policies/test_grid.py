import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrf_policy_ros.policies.grid import StateGrid, warped_axis


@given(st.lists(st.integers(2, 6), min_size=1, max_size=4), st.integers(0, 1000))
def test_interpolation_is_exact_for_a_linear_function(shape, seed):
    rng = np.random.default_rng(seed)
    grid = StateGrid([warped_axis(2.0, count, 0.4) for count in shape])
    slope, states = rng.normal(size=len(shape)), rng.uniform(-3, 3, (30, len(shape)))
    found = grid.interpolate(grid.points() @ slope, states)
    np.testing.assert_allclose(found, states.clip(-2, 2) @ slope, atol=1e-5)


def test_a_periodic_axis_wraps_and_nonsense_stays_on_the_grid():
    grid = StateGrid([np.array([0.0, 1.0, 2.0])], periodic=[0])
    states = np.array([[4.5], [-1.0], [np.nan], [np.inf]])
    assert grid.interpolate(np.array([0.0, 8.0, 0.0]), states).tolist() == [4, 8, 0, 0]


def test_transitions_keep_the_mean_successor_and_lose_what_does_not_survive():
    grid, actions = StateGrid([np.linspace(-1, 1, 70)] * 2), np.array([-0.2, 0.3])
    matrix = grid.transitions(lambda s, a: (s / 2 + a[:, None], np.where(a > 0, 1, 0.25)), actions)
    means = (matrix @ grid.points()).reshape(grid.size, 2, 2)
    np.testing.assert_allclose(means[:, 0], (grid.points() / 2 - 0.2) / 4, atol=1e-6)
    np.testing.assert_allclose(means[:, 1], grid.points() / 2 + 0.3, atol=1e-6)


def test_knots_must_increase():
    with pytest.raises(ValueError, match="increasing"):
        StateGrid([np.array([0.0, 0.0, 1.0])])
