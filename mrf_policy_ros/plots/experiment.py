"""Bars and curves with standard errors. Samples have one row a trial."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats


def draw_bars(axes: Axes, samples: Mapping[str, ArrayLike], digits: int = 2) -> None:
    """One labelled horizontal bar for each name's samples (trials,), top to bottom."""
    means, errors = np.transpose([_mean_and_error(values) for values in samples.values()])
    bars = axes.barh(list(samples), means, xerr=errors, capsize=3, color="C0")
    axes.bar_label(bars, fmt=f"%.{digits}f", padding=4)
    axes.invert_yaxis()
    axes.margins(x=0.15)
    axes.spines[["top", "right"]].set_visible(False)


def draw_curves(axes: Axes, x: ArrayLike, samples: Mapping[str, ArrayLike]) -> None:
    """One curve for each name's samples (trials, len(x)), in a band of one standard error."""
    for name, values in samples.items():
        mean, error = _mean_and_error(values)
        (line,) = axes.plot(x, mean, label=name, marker=".")
        axes.fill_between(x, mean - error, mean + error, color=line.get_color(), alpha=0.2, lw=0)
    axes.legend(frameon=False, fontsize="small")
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def _mean_and_error(samples: ArrayLike) -> tuple[Floats, Floats]:
    values = np.asarray(samples, dtype=float)
    spread = values.std(axis=0, ddof=1 if len(values) > 1 else 0)
    return values.mean(axis=0), spread / np.sqrt(len(values))
