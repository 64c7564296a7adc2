"""Section 4.5: theta, lambda and xi by maximum likelihood, and a held-out test of the graph."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.policies.demonstrations import Demonstrations
from mrf_policy_ros.policies.likelihood import Parameters, PolicyField
from mrf_policy_ros.settings import Settings, setting

_LARGEST_XI = 1.0
_MOST_FEATURES_TO_WHITEN = 200
_TOLERANCE = 0.01
"""On the gradient, where a unit step is about one standard deviation of the estimate."""


@dataclass(frozen=True)
class ApprenticeSettings(Settings):
    """They are saved with the model: planning must use the sweeps that the fit used."""

    sweeps: int = setting(4, "sum-product sweeps at each time step", low=1, high=100)
    learn_xi: bool = setting(False, "learn xi too, at several times the cost; otherwise it is 0")
    reward_penalty: float = setting(
        0.005, "the penalty on the square of each reward weight times its feature's range", low=1e-9
    )
    edge_penalty: float = setting(0.5, "the penalty on the squares of lambda and lambda xi", low=0)
    max_edge_weight: float = setting(5.0, "the largest lambda", low=0, high=100)
    folds: int = setting(4, "held-out folds that judge the graph; below 2, it is trusted", low=0)
    required_gain: float = setting(
        0.02, "the nats that the graph must gain on held-out steps", low=0
    )


def fit_parameters(
    field: PolicyField, shown: Demonstrations, settings: ApprenticeSettings
) -> tuple[Parameters, float | None]:
    """The parameters, and the nats that the graph gains on held-out steps, if that was tested.

    A graph that gains too little is dropped: the result is then exactly MaxEnt IRL's.
    """
    fitter, plain_field = _Fitter(field, settings), field.without_edges()
    count = field.mdp.features.shape[-1]
    plain = fitter.fit(plain_field, Parameters(np.zeros(count)), shown, 300)
    if 0 < count <= _MOST_FEATURES_TO_WHITEN:
        fitter.whiten(plain_field, plain, shown)
        plain = fitter.fit(plain_field, plain, shown, 100)
    if not len(field.edges):
        return plain, None
    full = fitter.fit(field, _coupled_start(field, plain, settings), shown, 40)
    if full.edge_weight == 0:
        return plain, None
    if settings.folds < 2:
        return full, None
    without = _held_out_score(fitter, plain_field, plain, shown, settings.folds)
    gain = _held_out_score(fitter, field, full, shown, settings.folds) - without
    return full if gain >= settings.required_gain else plain, gain


def _coupled_start(
    field: PolicyField, plain: Parameters, settings: ApprenticeSettings
) -> Parameters:
    """Strong edges and weak rewards. From MaxEnt's own optimum, fits often end in a poorer one."""
    mean_degree = 2 * field.weights.sum() / len(np.unique(field.edges))
    return Parameters(0.3 * plain.reward_weights, min(4 / mean_degree, settings.max_edge_weight))


def _held_out_score(
    fitter: "_Fitter", field: PolicyField, start: Parameters, shown: Demonstrations, folds: int
) -> float:
    """The mean log-probability of the expert's actions, each under a refit that did not see it.

    Each visited state counts once: an expert who lingers at the goal repeats one piece of evidence,
    which even a random graph can match. Probabilities are mixed half and half with chance, so that
    a few confident mistakes do not outweigh everything else.
    """
    chances = np.empty(len(shown))
    for held_out in shown.folds(folds):
        refit = fitter.fit(field, start, shown.where(~held_out), 15)
        chances[held_out] = field.chances(refit, shown.where(held_out))
    scores = np.log((chances + 1 / field.mdp.action_count) / 2)
    return float(np.average(scores, weights=1 / np.bincount(shown.states)[shown.states]))


class _Fitter:
    """L-BFGS-B on the penalised loss, in coordinates where its curvature is about 1.

    Reward weights are measured by their features' ranges, so the features' units do not matter.
    """

    def __init__(self, field: PolicyField, settings: ApprenticeSettings) -> None:
        features = field.mdp.features
        rows = tuple(range(features.ndim - 1))
        ranges, sizes = np.ptp(features, axis=rows), np.abs(features).max(axis=rows)
        self._ranges = np.where(ranges > 1e-12 * sizes, ranges, np.maximum(sizes, 1.0))
        self._axes = sparse.diags(1 / self._ranges)
        self._settings = settings

    def fit(
        self, field: PolicyField, start: Parameters, shown: Demonstrations, iterations: int
    ) -> Parameters:
        # A power of two, so that lambda's bound of 0 is met exactly.
        unit = 2.0 ** -np.round(0.5 * np.log2(1 + len(shown) / 16))

        def parameters(point: Floats) -> Parameters:
            weights = start.reward_weights + self._axes @ point[2:]
            return Parameters(weights, *map(float, unit * point[:2]))

        def objective(point: Floats) -> tuple[float, Floats]:
            loss, (d_weights, *d_pairwise) = self._penalised(field, parameters(point), shown)
            return loss, np.r_[unit * np.array(d_pairwise), self._axes.T @ d_weights]

        xi = _LARGEST_XI * field.with_xi
        strength = self._settings.max_edge_weight * bool(len(field.edges))
        free = np.full(len(self._ranges), np.inf)
        bounds = Bounds(np.r_[0, -xi, -free] / unit, np.r_[strength, xi, free] / unit)
        first = np.r_[start.edge_weight / unit, start.xi / unit, np.zeros(len(free))]
        options = {"maxiter": iterations, "gtol": _TOLERANCE, "ftol": 1e-7, "maxcor": 30}
        best = minimize(objective, first, (), "L-BFGS-B", True, bounds=bounds, options=options)
        return parameters(best.x)

    def whiten(self, field: PolicyField, at: Parameters, shown: Demonstrations) -> None:
        """Takes its coordinates from the Hessian at `at`, by differences of cheap gradients."""

        def slope(weights: Floats) -> Floats:
            return self._penalised(field, Parameters(weights), shown)[1][0] / self._ranges

        step, base = 1e-5, slope(at.reward_weights)
        moved = [slope(at.reward_weights + step * axis) for axis in np.diag(1 / self._ranges)]
        hessian = (np.array(moved) - base) / step
        curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
        curvatures = np.maximum(np.abs(curvatures), 2 * self._settings.reward_penalty)
        self._axes = axes / np.sqrt(curvatures) / self._ranges[:, None]

    def _penalised(
        self, field: PolicyField, parameters: Parameters, shown: Demonstrations
    ) -> tuple[float, Parameters]:
        loss, d = field.loss_and_gradient(parameters, shown)
        weights, strength, xi = parameters
        pull = self._settings.reward_penalty * self._ranges**2
        on_edges = self._settings.edge_penalty
        return loss + pull @ weights**2 + on_edges * strength**2 * (1 + xi**2), Parameters(
            d.reward_weights + 2 * pull * weights,
            d.edge_weight + 2 * on_edges * strength * (1 + xi**2),
            d.xi + 2 * on_edges * strength**2 * xi,
        )
