"""Terms, which are products of a few one-coordinate factors, and the kernels that evaluate them.

A factor is a row (axis, shape, centre, width), and its value is shape((x[axis] - centre) / width).
A term is a (MAX_FACTORS, 4) table of them, padded with the shape ONE.
"""

import numpy as np
from numba import njit

from mrf_policy_ros.arrays import Floats

ONE, LINE, SQUARE, SINE, SIGN, SIZE, RAMP, STEP, BUMP, WINDOW = range(10)
MAX_FACTORS = 4
UNIT_FACTOR = (0.0, float(ONE), 0.0, 1.0)

_BLOCK = 512  # points at a time, so that the work stays in the first-level cache


def design(terms: Floats, columns: Floats) -> Floats:
    """(k, n) the values of `terms` (k, factors, 4) at n points, given as `columns` (d, n)."""
    values = np.ones((len(terms), columns.shape[1]))
    _fill_design(terms, np.ascontiguousarray(columns, np.float64), values)
    return values


def weighted_sum(terms: Floats, weights: Floats, columns: Floats) -> Floats:
    """(n,) `weights @ design(terms, columns)`, without the memory for the design."""
    total = np.zeros(columns.shape[1])
    _add_terms(terms, weights, np.ascontiguousarray(columns, np.float64), total)
    return total


def check_terms(terms: Floats, dimensions: int) -> None:
    """Raises ValueError unless the kernels can evaluate `terms` on that many coordinates."""
    axes, shapes, _, widths = terms.reshape(-1, 4).T
    known = np.isin(axes, range(dimensions)) & np.isin(shapes, range(WINDOW + 1))
    if not (known & (widths != 0)).all():
        raise ValueError("a term has an unknown coordinate or shape, or no width")


@njit(cache=True, fastmath=True, inline="always")
def _sine_of_turns(turns: float) -> float:
    """sin(2 pi turns) within 1e-7. Unlike the C library's sine, this one vectorises."""
    near = turns - np.floor(turns + 0.5)
    angle = 2 * np.pi * max(min(near, 0.5 - near), -0.5 - near)
    s = angle * angle
    return angle * (1 - s / 6 * (1 - s / 20 * (1 - s / 42 * (1 - s / 72 * (1 - s / 110)))))


@njit(cache=True, fastmath=True, error_model="numpy")
def _multiply(factor: Floats, x: Floats, product: Floats) -> None:
    """Multiplies `product` (n,) by one factor of the coordinate `x` (n,)."""
    shape, centre, gain = int(factor[1]), factor[2], 1 / factor[3]
    if shape == LINE:
        for i in range(len(x)):
            product[i] *= (x[i] - centre) * gain
    elif shape == SQUARE:
        for i in range(len(x)):
            product[i] *= ((x[i] - centre) * gain) ** 2
    elif shape == SINE:
        for i in range(len(x)):
            product[i] *= _sine_of_turns((x[i] - centre) * gain)
    elif shape == SIGN:
        for i in range(len(x)):
            product[i] *= min(max((x[i] - centre) * gain, -1.0), 1.0)
    elif shape == SIZE:
        for i in range(len(x)):
            product[i] *= abs((x[i] - centre) * gain)
    elif shape == RAMP:
        for i in range(len(x)):
            product[i] *= max((x[i] - centre) * gain, 0.0)
    elif shape == STEP:
        for i in range(len(x)):
            product[i] *= min(max(0.5 + 0.5 * (x[i] - centre) * gain, 0.0), 1.0)
    elif shape == BUMP:
        for i in range(len(x)):
            product[i] *= max(1 - ((x[i] - centre) * gain) ** 2, 0.0) ** 2
    elif shape == WINDOW:
        for i in range(len(x)):
            product[i] *= min(max(10 - 10 * abs((x[i] - centre) * gain), 0.0), 1.0)


@njit(cache=True)
def _fill_design(terms: Floats, columns: Floats, values: Floats) -> None:
    """Multiplies each row of `values` (k, n) by its term."""
    for k in range(len(terms)):
        for factor in terms[k]:
            _multiply(factor, columns[int(factor[0])], values[k])


@njit(cache=True, fastmath=True)
def _add_terms(terms: Floats, weights: Floats, columns: Floats, total: Floats) -> None:
    """Adds the weighted terms to `total` (n,)."""
    scratch = np.empty(_BLOCK)
    for start in range(0, len(total), _BLOCK):
        block = total[start : start + _BLOCK]
        product = scratch[: len(block)]
        for k in range(len(terms)):
            product[:] = weights[k]
            for j in range(terms.shape[1]):
                if terms[k, j, 1] != ONE:
                    x = columns[int(terms[k, j, 0])]
                    _multiply(terms[k, j], x[start : start + _BLOCK], product)
            for i in range(len(block)):
                block[i] += product[i]
