"""Turns what users pass into arrays that compiled kernels can trust, or says what is wrong."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.errors import InputError

MAX_ENTRIES = 2**28
"""The most numbers that one array of a field may hold: 2 GiB of them."""

Shape = tuple[int | str, ...]
"""A length for each axis. A word matches any length, and names the axis in messages."""


def within_limit(what: str, entries: int) -> None:
    """Refuses work that needs an array of more than `MAX_ENTRIES` numbers."""
    if entries > MAX_ENTRIES:
        raise InputError(f"{what} would hold {entries:,} numbers; the limit is {MAX_ENTRIES:,}")


def real(name: str, values: ArrayLike) -> NDArray[Any]:
    """`values` as an array of real numbers, without a copy."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} has rows of unequal length") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be an array of real numbers, not of {array.dtype}")
    return array


def shaped(name: str, values: ArrayLike, shape: Shape) -> NDArray[Any]:
    """`values` as a real array of `shape`, without a copy. `[]` stands for no rows."""
    array = real(name, values)
    if array.shape == (0,) and all(isinstance(length, int) for length in shape[1:]):
        array = np.empty((0, *map(int, shape[1:])))
    if array.ndim != len(shape) or any(
        not isinstance(wanted, str) and wanted != length
        for wanted, length in zip(shape, array.shape, strict=True)
    ):
        described = ", ".join(map(str, shape)) + ("," if len(shape) == 1 else "")
        raise InputError(f"{name} has shape {array.shape}, but must have shape ({described})")
    within_limit(name, array.size)
    return array


def require(name: str, array: NDArray[Any], valid: NDArray[np.bool_], rule: str) -> None:
    """Names the first entry of `array` that is not `valid`."""
    if not valid.all():
        where = np.unravel_index(np.argmin(valid), valid.shape)
        value = "NaN" if np.isnan(array[where]) else array[where]
        raise InputError(f"{name}[{', '.join(map(str, where))}] is {value}, but must be {rule}")


def finite(name: str, values: ArrayLike, shape: Shape) -> Floats:
    """A float64 copy of `values`, all finite."""
    array = shaped(name, values, shape).astype(np.float64, order="C")
    require(name, array, np.isfinite(array), "finite")
    return array


def energies(name: str, values: ArrayLike, shape: Shape) -> Floats:
    """A float64 copy of `values`, each finite or +inf."""
    array = shaped(name, values, shape).astype(np.float64, order="C")
    require(name, array, array > -np.inf, "finite, or +inf to forbid")
    return array


def indices(name: str, values: ArrayLike, shape: Shape, count: int) -> Ints:
    """An int32 copy of `values`, each a whole number below `count`."""
    array = shaped(name, values, shape)
    if array.dtype.kind == "f":
        require(name, array, array == np.round(array), "a whole number")
    require(name, array, (array >= 0) & (array < count), f"in the range 0 to {count - 1}")
    return array.astype(np.int32, order="C")


def edge_weights(weights: ArrayLike, count: int) -> Floats:
    """(count,) finite weights. One number stands for every edge."""
    if np.isscalar(weights) or getattr(weights, "ndim", None) == 0:
        weights = np.full(count, weights)
    return finite("weights", weights, (count,))


def whole(name: str, value: Any, low: int) -> int:
    """`value`, if it is a whole number of at least `low`."""
    if not isinstance(value, int | np.integer) or value < low:
        raise InputError(f"{name} is {value!r}, but must be a whole number, at least {low}")
    return int(value)


def number(name: str, value: Any, low: float = -np.inf, high: float = np.inf) -> float:
    """`value`, if it is a finite number from `low` to `high`."""
    is_real = isinstance(value, int | float | np.integer | np.floating)
    if not (is_real and np.isfinite(value) and low <= value <= high):
        raise InputError(f"{name} is {value!r}, but must be a finite number in [{low}, {high}]")
    return float(value)
