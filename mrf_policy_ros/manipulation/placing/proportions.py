"""What kind of thing a shape is, told from a few proportions that do not depend on its turn."""

from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.placing.seats import Seat, hollowness, outline

# By how much each trait differs between kinds: by logistic regression on simulated household
# shapes, then adjusted by hand. The columns are those of `Proportions.traits`.
_OF_WHOLE = np.array([0.9, 1.2, 1.3, 0.7, 2.0, 2.0, 2.6, 1.7])
_OF_SEAT = np.array([1.3, 1.8, 1.0, 1.2, 0.4, 1.2, 1.8, 4.4])
_SMALLEST = 0.002  # m: an outline's noise, which also gives each radius a logarithm
_SECTORS = 16
_TIP = 5  # points at the end of a handle


@dataclass(frozen=True, eq=False)
class Proportions:
    """Of a whole thing, or of one round a seat.

    `traits` are the logs of its radius and of its height over that; whether it is a vessel; whether
    it narrows at the top; the log of its foot's share of the radius; whether its body, and its
    top, have corners; and whether it has no handle, a loop or a long one.
    """

    traits: Floats
    scales: Floats

    @classmethod
    def of_whole(cls, points: Floats, base: Floats) -> "Proportions":
        """`base`, (3,), is the middle of what it stands on."""
        middle = np.append(base[:2], np.median(_skyline(points, base)) + _SMALLEST / 2)
        return cls(_traits(points, middle, _radii(points, middle, 0.88, 1.1)), _OF_WHOLE)

    @classmethod
    def of_seat(cls, points: Floats, seat: Seat) -> "Proportions":
        return cls(_traits(points, seat.middle, seat.radii + _SMALLEST, by_top=True), _OF_SEAT)

    def unlikeness(self, other: "Proportions") -> float:
        """0 for the same shape. Beyond 1, it is of another kind."""
        return float(np.sum(((self.traits - other.traits) / self.scales) ** 2))


def _traits(points: Floats, middle: Floats, top: Floats, by_top: bool = False) -> Floats:
    body, foot = _radii(points, middle, 0.1, 1.1), _radii(points, middle, 0.02, 0.3)
    radius, height = np.median(body), max(middle[2], _SMALLEST)
    size = np.median(top) if by_top else radius
    reach = np.sort(np.hypot(*(points - middle).T[:2]))[-_TIP:][0] - radius
    # A heap or a horseshoe is low in its middle too, but has no wall all round.
    breach = max(1 - np.quantile(_skyline(points, middle), 0.1) / height, 0)
    return np.array(
        [
            np.log(size),
            np.log(height / size),
            np.interp(hollowness(points, middle) - breach, [0.3, 0.6], [0, 1]),
            np.interp(np.quantile(top, 0.8) / np.quantile(body, 0.8), [0.75, 0.9], [1, 0]),
            np.log(np.median(foot) / radius),
            np.interp(_unevenness(body), [0.05, 0.18], [0, 1]),
            np.interp(_unevenness(top), [0.07, 0.18], [0, 1]),
            np.interp(reach, [0.008, 0.025, 0.06, 0.1], [0, 1, 1, 2.5]),
        ]
    )


def _skyline(points: Floats, middle: Floats) -> Floats:
    """The greatest height in each sector round `middle`."""
    (x, y, _), tops = (points - middle).T, np.zeros(_SECTORS)
    sectors = np.arctan2(y, x) * _SECTORS // (2 * np.pi)
    np.maximum.at(tops, sectors.astype(int), points[:, 2])
    return tops


def _radii(points: Floats, middle: Floats, low: float, high: float) -> Floats:
    """From `middle` to the outline of what lies between two shares of its height."""
    band = points[(points[:, 2] > low * middle[2]) & (points[:, 2] <= high * middle[2]), :2]
    band = band if len(band) else points[:, :2]
    return np.hypot(*(band[outline(band, middle[:2])] - middle[:2]).T) + _SMALLEST


def _unevenness(radii: Floats) -> float:
    """0 for a circle, with or without a handle, and 0.2 for a square."""
    low, high = np.quantile(radii, [0.15, 0.8])
    return float(np.log(high / (low + _SMALLEST)))
