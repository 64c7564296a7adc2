"""A Gaussian Markov field on a policy's weights."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError


class FieldPrior:
    """Weights with the given `mean` and standard deviations `scales` (p,), tied along `edges`.

    In units of the scales, the precision is I + coupling * (the graph's Laplacian), rescaled so
    that the field changes only how weights move together, not how far each one moves. Along a
    chain, a coupling of r / (1 - r)^2 gives neighbours the correlation r: 20 gives 0.8.
    """

    def __init__(
        self, scales: ArrayLike, edges: ArrayLike = (), coupling: float = 20, mean: ArrayLike = 0
    ) -> None:
        scales = np.asarray(scales, dtype=float)
        if scales.ndim != 1 or not (np.isfinite(scales) & (scales > 0)).all():
            raise InputError(f"scales are {scales}, but must be one positive number a weight")
        if not 0 <= coupling < np.inf:
            raise InputError(f"coupling is {coupling}, but must be a number, at least 0")
        covariance = np.linalg.inv(np.eye(len(scales)) + coupling * _laplacian(len(scales), edges))
        stretch = scales / np.sqrt(np.diag(covariance))
        self._root = stretch[:, None] * np.linalg.cholesky(covariance)
        self._mean = np.broadcast_to(np.asarray(mean, dtype=float), scales.shape)

    def __len__(self) -> int:
        return len(self._mean)

    def weights(self, whitened: Floats) -> Floats:
        """Maps standard normal draws (c, p) to draws from the prior."""
        return self._mean + whitened @ self._root.T

    def whiten(self, weights: Floats) -> Floats:
        """The inverse of `weights`."""
        return solve_triangular(self._root, (weights - self._mean).T, lower=True).T


def _laplacian(size: int, edges: ArrayLike) -> Floats:
    ends = np.asarray(edges, dtype=int).reshape(-1, 2)
    outside = ends[(ends < 0) | (ends >= size)]
    if outside.size:
        raise InputError(f"an edge names weight {outside[0]}, but they run from 0 to {size - 1}")
    differences = np.eye(size)[ends[:, 0]] - np.eye(size)[ends[:, 1]]
    return differences.T @ differences
