"""Labels each moment of a demonstration as still, moving or repeating, by MAP on a chain."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.fields import PairwiseField, grid_edges, map_labels

STEP = 0.02  # s between the rows of a demonstration
STILL, MOVING, REPEATING = range(3)

# Tuned on scripted demonstrations. Distances are in tolerances: 0.2 rad, or 5% of a travel.
_WINDOW = 0.5  # s over which a joint must stay put
_STILL_WITHIN = 0.12, 0.4  # the least and the most; between them, a share of the brisk motion's
_STILL_SHARE = 0.2
_SHORTEST_PERIOD = 0.35  # s; anything quicker is tremor
_LEAST_SWING = 0.3  # of a cycle, as a deviation
_MISMATCH = 0.45  # of that deviation, by which one round may differ from the next
_JITTER = 2  # neighbouring lags, each 4% apart, that a human's next round may take
_SWITCH = 0.2  # s of clear evidence that a change of label costs


@dataclass(frozen=True, eq=False)
class Labelling:
    labels: Ints  # (rows,)
    period: int  # rows, roughly, of whatever repeats

    def runs(self, label: int) -> list[slice]:
        return runs_of(self.labels == label)


def label(scaled: Floats, watched: Bools, wraps: Floats, field: bool = True) -> Labelling:
    """Args:
    scaled: (rows, joints) smoothed positions, in tolerances.
    watched: the joints that must stay put for a moment to be still. A hanging load need not.
    wraps: (joints,) the length of a turn, in tolerances; infinite where turns count.
    field: false labels each moment alone, for comparisons.
    """
    size, own = round(_WINDOW / STEP), scaled[:, watched]
    excursions = (maximum_filter1d(own, size, 0) - minimum_filter1d(own, size, 0)).max(axis=1)
    threshold = np.clip(_STILL_SHARE * np.percentile(excursions, 95), *_STILL_WITHIN)
    period, mismatch = _self_similarity(scaled, wraps)
    energies = np.zeros((len(scaled), 3))
    energies[:, STILL] = np.log(excursions / threshold + 1e-9).clip(-1, 1)
    energies[:, REPEATING] = 2 * np.log(mismatch / _MISMATCH + 1e-9).clip(-1, 1)
    edges = grid_edges((len(scaled),))
    chain = PairwiseField.potts(energies, edges, np.full(len(edges), field * _SWITCH / STEP))
    return Labelling(map_labels(chain), period)


def runs_of(mask: Bools) -> list[slice]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [slice(begin, end) for begin, end in edges.reshape(-1, 2).tolist()]


def squared_distances(some: Floats, others: Floats, wraps: Floats) -> Floats:
    """(rows,) the short way round."""
    gaps = np.abs(some - others) % wraps
    return np.square(np.minimum(gaps, wraps - gaps)).sum(axis=-1)


def _self_similarity(scaled: Floats, wraps: Floats) -> tuple[int, Floats]:
    """The shortest lag that explains most of what any does, and each row's mismatch at that lag."""
    shortest = _SHORTEST_PERIOD / STEP
    count = int(np.log(max(len(scaled) / 2.2 / shortest, 1)) / np.log(1.04))
    lags = np.unique(np.round(shortest * 1.04 ** np.arange(count)).astype(int)).tolist()
    if not lags:
        return 0, np.full(len(scaled), np.inf)
    mismatches = np.array([_mismatch(scaled, wraps, lag) for lag in lags])
    relaxed = minimum_filter1d(mismatches, 2 * _JITTER + 1, axis=0)
    explained = np.maximum(1 - relaxed / _MISMATCH, 0).sum(axis=1)
    first = int(np.argmax(explained >= 0.6 * explained.max()))
    nearby = slice(first, first + 3 * _JITTER + 1)
    best = first + int(np.maximum(1 - mismatches[nearby] / _MISMATCH, 0).sum(axis=1).argmax())
    return lags[best], relaxed[best]


def _mismatch(scaled: Floats, wraps: Floats, lag: int) -> Floats:
    """(rows,) how unlike the next or the last is the round about each, beside its own swing."""
    gaps = uniform_filter1d(squared_distances(scaled[lag:], scaled[:-lag], wraps), lag)
    means = uniform_filter1d(scaled, lag, axis=0)
    swings = (uniform_filter1d(scaled**2, lag, axis=0) - means**2).sum(axis=1)
    swings = np.minimum(swings[lag:], swings[:-lag])
    ratios = np.sqrt(np.abs(gaps) / np.maximum(swings, 1e-9))
    ratios[swings < _LEAST_SWING**2] = np.inf
    padding = np.full(lag, np.inf)
    return np.minimum(np.append(ratios, padding), np.append(padding, ratios))
