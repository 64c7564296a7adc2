import numpy as np
import pytest

from mrf_policy_ros.control.episode import Transitions
from mrf_policy_ros.control.model.learned import terms
from mrf_policy_ros.control.model.learned.coverage import Coverage
from mrf_policy_ros.control.model.learned.fit import fit_discrete
from mrf_policy_ros.control.model.learned.regression import MAX_SAMPLES, Regression

FLAT = np.zeros(3)


def foreign(points):
    """A function that the library does not hold."""
    x, y, z = points.T
    return np.tanh(2 * x + y) + 0.5 * np.exp(0.5 * z)


def test_the_kernels_agree_with_numpy():
    x = np.linspace(-9, 9, 1301)
    z = (x - 0.5) / 2
    shapes = {
        terms.ONE: z**0,
        terms.LINE: z,
        terms.SQUARE: z**2,
        terms.SINE: np.sin(2 * np.pi * z),
        terms.SIGN: z.clip(-1, 1),
        terms.SIZE: abs(z),
        terms.RAMP: z.clip(0),
        terms.STEP: np.interp(z, [-1, 1], [0, 1]),
        terms.BUMP: (1 - z**2).clip(0) ** 2,
        terms.WINDOW: np.interp(abs(z), [0.9, 1], [1, 0]),
    }
    table = np.array([[(1, shape, 0.5, 2), (0, terms.LINE, 0, 1)] for shape in shapes], float)
    columns, weights = np.array([np.cos(x), x]), np.arange(len(shapes), dtype=float)
    expected = np.array(list(shapes.values())) * np.cos(x)
    assert terms.design(table, columns) == pytest.approx(expected, abs=1e-6)
    assert terms.weighted_sum(table, weights, columns) == pytest.approx(
        weights @ expected, abs=1e-5
    )


@pytest.mark.parametrize("scale", [1e-6, 1.0, 1e7])
def test_it_finds_a_sparse_law_and_so_extrapolates_in_any_units(scale):
    def law(points):
        x, angle, u = points.T
        return scale * (3 * np.sin(angle) - x / scale * np.cos(angle) + 0.5 * u * u)

    rng = np.random.default_rng(0)
    near, far = (rng.uniform(-size, size, (200, 3)) * [scale, 3, 1] for size in (1, 3))
    targets = law(near) + 0.01 * scale * rng.normal(size=200)
    fit = Regression.fit(near, targets, np.array([0, 2 * np.pi, 0]))
    assert len(fit.weights) == 4
    assert fit.mean(far.T) == pytest.approx(law(far), abs=0.1 * scale)


@pytest.mark.parametrize(("count", "noise"), [(60, 0.1), (300, 0.1), (300, 0.0)])
def test_error_bars_are_calibrated_on_new_data(count, noise):
    scores = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        points = rng.uniform(-1, 1, (count + 500, 3))
        targets = foreign(points) + noise * rng.normal(size=len(points))
        fit, new = Regression.fit(points[:count], targets[:count], FLAT), points[count:].T
        scores.append(abs(targets[count:] - fit.mean(new)) / fit.deviation(new))
    assert 0.9 < np.mean(np.array(scores) < 1.96) < 0.995
    assert 0.45 < np.mean(np.array(scores) < 0.674) < 0.75


def test_error_bars_widen_to_cover_what_lies_beyond_the_data():
    covered, widening = [], []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        points = rng.uniform(-1, 1, (300, 3)) * np.linspace(0.3, 1, 300)[:, None]
        beyond = rng.uniform(1, 1.5, (500, 3)) * rng.choice([-1, 1], (500, 3))
        fit = Regression.fit(points, foreign(points) + 0.03 * rng.normal(size=300), FLAT)
        covered.append(abs(foreign(beyond) - fit.mean(beyond.T)) < 1.96 * fit.deviation(beyond.T))
        widening.append(np.median(fit.deviation(beyond.T)) / np.median(fit.deviation(points.T)))
    assert np.mean(covered) > 0.8
    assert min(widening) > 2


def test_an_average_is_unsure_where_its_members_differ():
    x = np.linspace(-1, 1, 50)[:, None]
    fits = [Regression.fit(x, targets, np.zeros(1)) for targets in (x[:, 0], x[:, 0] ** 2)]
    average, at = Regression.average(fits), np.array([[-1.0, 1.0]])
    assert average.mean(at) == pytest.approx([0, 1], abs=1e-3)
    assert average.deviation(at) == pytest.approx([2**0.5, 0], abs=0.02)


def test_impacts_do_not_bend_a_robust_fit():
    points = np.random.default_rng(0).uniform(-1, 1, (300, 3))
    targets = points[:, 0] + 5 * (np.arange(300) % 40 == 0)
    errors = Regression.fit(points, targets, FLAT).mean(points.T) - points[:, 0]
    assert np.quantile(abs(errors), 0.95) < 0.01


def test_a_rare_reward_survives_thinning():
    points = np.random.default_rng(0).uniform(-1, 1, (20 * MAX_SAMPLES, 3))
    fit = Regression.fit(points, 1.0 * (abs(points[:, 1] - 0.37) < 0.002), FLAT, robust=False)
    assert fit.mean(np.array([[0, 0.37, 0], [0, 0.4, 0]]).T) == pytest.approx([1, 0], abs=0.05)


@pytest.mark.parametrize("count", [1, 2, 30])
def test_constant_data_give_a_constant(count):
    fit = Regression.fit(np.full((count, 3), 7.0), np.full(count, -2.0), FLAT)
    assert fit.mean(np.zeros((3, 1))) == pytest.approx([-2])
    assert np.isfinite(fit.deviation(np.zeros((3, 1)))).all()


def test_distance_is_zero_among_the_data_and_goes_the_short_way_round():
    angles = np.linspace(2.0, 3.0, 30)[:, None]
    coverage = Coverage.of(angles, np.array([2 * np.pi]))
    assert coverage.distance(angles.T).max() == 0
    assert coverage.distance(np.array([[1.0, -3.0]])) == pytest.approx([1, 2 * np.pi - 6], abs=1e-5)


def test_dynamics_see_past_stops_and_seams_and_doubt_the_unknown():
    def step(states, actions):
        level, angle = states.T
        return np.c_[(level + actions).clip(0), (angle + 0.5 * level + np.pi) % (2 * np.pi) - np.pi]

    rng = np.random.default_rng(0)
    states, actions = rng.uniform([0, -np.pi], [1, np.pi], (200, 2)), rng.uniform(-1, 1, 200)
    after = step(states, actions)
    after[:, 1] += 0.01 * rng.normal(size=200)
    stops = np.array([[0, -np.inf], [np.inf, np.inf]])
    steps = Transitions(states, actions[:, None], actions[:, None], after, *np.zeros((4, 200)))
    model = fit_discrete(steps, np.array([0, 2 * np.pi]), stops)
    seen = model.step(states, steps.actions, 1)
    assert np.sin(seen.states) == pytest.approx(np.sin(step(states, actions)), abs=0.01)
    assert seen.uncertainty.max() < 0.01
    assert model.step(np.array([[10.0, 0]]), np.zeros((1, 1)), 1).uncertainty > 0.5
