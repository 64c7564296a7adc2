"""Fits the weights of the image features: logistic regression of closing against restarting."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import expit

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.teaching.examples import Example

_GRASPS, _RESTARTS = 60, 250  # points of each kind from a picture of an example


def labelled_looks(
    examples: Sequence[Example], near: float, far: float, rng: Generator
) -> tuple[Floats, Floats]:
    """The features, (k, d), of points `near` a grasp, and of points `far` from all."""
    sides: tuple[list[Floats], list[Floats]] = [], []
    for example in examples:
        grasped, others = example.split(near, far)
        for looks in example.looks:
            sides[0].append(looks.of(rng.permutation(grasped)[:_GRASPS]).dense())
            sides[1].append(looks.of(rng.permutation(others)[:_RESTARTS]).dense())
    return np.vstack(sides[0]), np.vstack(sides[1])


def fit_image_weights(grasped: Floats, others: Floats, decay: float) -> tuple[Floats, float]:
    """Weights (d,) and a bias. Both classes count alike; `decay` is against their mean loss."""
    middle = grasped.mean(axis=0)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        weights, bias = parameters[:-1].astype(np.float32), parameters[-1]
        total, gradient = decay * weights @ weights / 2, np.append(decay * weights, 0.0)
        for sign, features in ((1, grasped), (-1, others)):
            margins = sign * (features @ weights + (bias - middle @ weights))
            slopes = (-sign * expit(-margins) / max(2 * len(features), 1)).astype(np.float32)
            total += np.logaddexp(0, -margins).sum() / max(2 * len(features), 1)
            gradient += np.append(slopes @ features - slopes.sum() * middle, slopes.sum())
        return float(total), gradient

    fitted = minimize(loss, np.zeros(len(middle) + 1), jac=True, method="L-BFGS-B", tol=1e-6).x
    return fitted[:-1], float(fitted[-1] - middle @ fitted[:-1])
