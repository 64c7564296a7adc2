import numpy as np
import pytest
from scipy import stats

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.policies.search import FieldPrior
from mrf_policy_ros.policies.search.sampler import metropolis_hastings

CHAINS = 4000


def covariance_of(prior):
    root = prior.weights(np.eye(len(prior))) - prior.weights(np.zeros(len(prior)))
    return root.T @ root


def test_samples_a_gaussian_posterior_known_in_closed_form():
    mean, target, temperature = np.array([1.0, 0, -1]), np.array([2.0, -1, 0.5]), 0.5
    prior = FieldPrior([1, 2, 0.5], [(0, 1), (1, 2)], coupling=3, mean=mean)

    def score(weights):
        return -((weights - target) ** 2).sum(axis=1) / 2

    chains, scores = metropolis_hastings(
        np.zeros((CHAINS, 3)), prior, score, temperature, 300, np.random.default_rng(0)
    )
    precision = np.linalg.inv(covariance_of(prior))
    covariance = np.linalg.inv(precision + np.eye(3) / temperature)
    centre = covariance @ (precision @ mean + target / temperature)
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), (chains - centre).T)
    assert np.cov(whitened) == pytest.approx(np.eye(3), abs=0.08)
    assert all(stats.kstest(coordinate, "norm").pvalue > 0.001 for coordinate in whitened)
    assert scores == pytest.approx(score(chains))


@pytest.mark.parametrize("forbidden", [-np.inf, np.nan])
def test_a_stepped_score_gives_each_region_its_exact_mass(forbidden):
    def score(weights):
        return np.select([weights[:, 0] < -1, weights[:, 0] > 0.5], [forbidden, 2.0], 0.0)

    start = np.full((CHAINS, 1), -2.0)
    chains, _ = metropolis_hastings(start, FieldPrior([1]), score, 2, 300, np.random.default_rng(1))
    high, low = np.e * stats.norm.sf(0.5), stats.norm.cdf(0.5) - stats.norm.cdf(-1)
    assert chains.min() >= -1
    assert (chains > 0.5).mean() == pytest.approx(high / (high + low), abs=0.025)


def test_the_field_correlates_neighbours_and_leaves_each_scale_alone():
    scales = np.linspace(1, 3, 62)
    covariance = covariance_of(FieldPrior(scales, [(i, i + 1) for i in range(60)], coupling=20))
    correlation = covariance / np.outer(scales, scales)
    assert np.diag(correlation) == pytest.approx(1)
    assert correlation[30, 30:34] == pytest.approx(0.8 ** np.arange(4), abs=1e-4)
    assert correlation[61, :61] == pytest.approx(0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 0],), "positive"),
        ((3,), "one positive number a weight"),
        (([1, 1], [(0, 2)]), "names weight 2"),
        (([1, 1], [(-1, 0)]), "names weight -1"),
        (([1, 1], [(0, 1)], -1), "coupling is -1"),
    ],
)
def test_a_bad_prior_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        FieldPrior(*arguments)
