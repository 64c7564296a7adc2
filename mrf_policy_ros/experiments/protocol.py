"""What an experiment gives the runner, and the statistics that every experiment reports."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.settings import Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

S = TypeVar("S", bound=Settings)
Trial = dict[str, Any]


@dataclass(frozen=True)
class Report:
    """What an experiment concludes from its finished trials."""

    results: Mapping[str, Any]  # for results.json; "methods" maps each name to an `estimate`
    figures: Mapping[str, "Figure"]  # by file name, such as "curves.png"


@dataclass(frozen=True)
class Experiment(Generic[S]):
    """An experiment's module holds one of these, as `EXPERIMENT`.

    `run_trial(settings, seed)` runs every method once, perhaps on another machine. It is a
    module-level function that depends on its arguments alone and writes no file. It returns finite
    numbers, lists and dicts; numpy's are converted. `report(settings, trials)` receives those of at
    least one trial, in the order of their seeds.
    """

    name: str
    measure: str  # what a method's mean is, in words
    settings: type[S]
    default_trials: int
    run_trial: Callable[[S, int], Trial]
    report: Callable[[S, Sequence[Trial]], Report]


def estimate(samples: ArrayLike) -> dict[str, Any]:
    """The mean of one number a trial, and its standard error, which is 0 for a single trial."""
    values = np.asarray(samples, dtype=float)
    spread = values.std(ddof=1) if len(values) > 1 else 0.0
    return {
        "mean": float(values.mean()),
        "stderr": float(spread / np.sqrt(len(values))),
        "trials": len(values),
    }
