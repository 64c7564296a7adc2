"""What several demonstrations agree on. Time and spread are each found by MAP on a chain."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import interp1d
from scipy.ndimage import gaussian_filter1d

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.fields import PairwiseField, grid_edges, map_labels

KNOTS = 100
LEAST_SPREAD = 0.05  # tolerances: 0.01 rad

# These were tuned on scripted demonstrations.
_MOMENTS = 200  # of a demonstration, among which each knot chooses
_STEADINESS = 0.01  # the energy of going at twice the usual pace for a knot, in tolerances squared
_QUICKEST = 8.0  # times the usual pace, as through a pause
_SPREADS = LEAST_SPREAD * 2 ** np.arange(0, 7, 0.5)
_SMOOTHNESS = 2.0  # the energy of a spread that doubles from one knot to the next


def resampled(rows: Floats, shares: Floats) -> Floats:
    """At `shares`, from 0 to 1, of the way through evenly spaced `rows`."""
    return interp1d(np.linspace(0, 1, len(rows)), rows, axis=0)(shares.clip(0, 1))


def time_warps(routes: Sequence[Floats], field: bool = True) -> Floats:
    """(routes, KNOTS) the share of each route's time at which it passes each common knot.

    This is dynamic time warping onto the route of middling length, then onto the mean of all.
    Without the `field`, each knot takes its nearest moment, whatever its neighbours take.
    """
    even = np.linspace(0, 1, KNOTS)
    if len(routes) == 1:
        return even[None]
    template = resampled(sorted(routes, key=len)[len(routes) // 2], even)
    for _ in range(2):
        warps = np.array([_warp(route, template, field) for route in routes])
        template = np.mean([*map(resampled, routes, warps)], axis=0)
    return warps


def spreads(examples: Floats, field: bool = True) -> Floats:
    """(knots, channels) the deviation among aligned `examples` (count, knots, channels).

    A few examples give a very noisy variance, so the field ties each knot's to its neighbours'.
    """
    count, knots, channels = examples.shape
    squares = np.square(examples - examples.mean(axis=0)).sum(axis=0).T.reshape(-1, 1)
    energies = max(count - 1, 1) * np.log(_SPREADS) + squares / _SPREADS**2 / 2
    edges = np.vstack([grid_edges((knots,)) + knots * channel for channel in range(channels)])
    octaves = np.abs(np.log2(_SPREADS[:, None] / _SPREADS))
    weights = np.full(len(edges), field * _SMOOTHNESS)
    levels = map_labels(PairwiseField.weighted(energies, edges, weights, octaves))
    return _SPREADS[levels].reshape(channels, knots).T


def _warp(route: Floats, template: Floats, field: bool) -> Floats:
    shares = np.linspace(0, 1, _MOMENTS)
    energies = np.square(template[:, None] - resampled(route, shares)).sum(axis=2)
    energies[0, 1:] = energies[-1, :-1] = np.inf
    paces = (shares - shares[:, None]) * (KNOTS - 1)
    steps = np.where((paces < 0) | (paces > _QUICKEST), np.inf, _STEADINESS * (paces - 1) ** 2)
    edges = grid_edges((KNOTS,))
    warp = shares[
        map_labels(PairwiseField.weighted(energies, edges, np.full(len(edges), 1.0 * field), steps))
    ]
    even = np.linspace(0, 1, KNOTS)
    rounded = even + gaussian_filter1d(warp - even, 1.0)  # moments are discrete, and time is not
    return (rounded - rounded[0]) / (rounded[-1] - rounded[0])
