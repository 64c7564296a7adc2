"""Which flat patch is the table, and which points stand out of it."""

import numpy as np
from scipy import ndimage

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.perception.planes import Patch

WALL_AREA = 0.12
"""In m^2. A larger flat patch is no part of anything that a hand lifts."""
HIGHEST_FOOT = 0.1
"""In m, between the table and the lowest point seen of an object on it."""
TALLEST = 0.3
"""In m. What is higher above a plane stands on something else, as a table's top does."""

_CONTACT = 0.03  # m: two coarse points. What comes so close to a plane touches it
_HIDDEN_FOOT_WEIGHT = 0.3  # of a group that only comes near, as things do to a wall behind them
_HOB_AREA, _RELIEF_WEIGHT = 0.35, 0.1  # m^2; of what is low on such a patch, and may be part of it
_ROUGHEST = 0.012  # m: a small patch that is thicker is a slice through something curved
_LEAST_LOAD = 10  # coarse points: a matchbox
_GRAZING = 0.05  # m of a sensor over the table, from which it would see nothing of its top

# The relief of the table's top. Chosen on real captures, as the least that leaves bare tables bare.
_CELL = 0.006  # m
_BACKGROUND_CELLS = 15  # the table's own warp is smooth over so many
_BAND = 0.005  # m above the table's thickness, within which a thing counts as flat
_EDGE_SIGMAS, _PEAK_SIGMAS, _LEAST_SIGMA = 2.5, 5.0, 0.0004
_FEWEST_CELLS = 20  # 7 cm^2: a teaspoon's handle


def supporting_patch(patches: list[Patch], groups: list[Floats]) -> Patch | None:
    """The patch that most of `groups` stand on. A box's face carries too little."""
    loads = [_load(patch, groups) for patch in patches]
    return patches[int(np.argmax(loads))] if any(loads) else None


def _load(patch: Patch, groups: list[Floats]) -> float:
    """How many points of `groups` stand on `patch`; a little for a large one that is bare.

    A small patch must carry more than lies round it, or it is one side of a carton.
    """
    is_large = patch.area > WALL_AREA
    standing = others = 0.0
    for group in groups:
        heights = patch.plane.height(group)
        above = (heights > patch.thickness) & (heights < TALLEST)
        spanned = patch.spans(group, _CONTACT if is_large else 0.0)
        others += np.sum(above & ~spanned)
        if (gap := np.abs(heights).min()) > HIGHEST_FOOT:
            continue
        beneath, carried = heights < -patch.thickness, np.sum(above & spanned)
        # A table's legs and its warped margin lie beneath it, but hardly within its outline.
        through = beneath & patch.spans(group) & (heights < -_CONTACT) if is_large else beneath
        if carried > 4 * np.sum(through):
            is_relief = is_large and patch.area < _HOB_AREA and heights.max() < _CONTACT
            weight = _RELIEF_WEIGHT if is_relief else 1 if gap < _CONTACT else _HIDDEN_FOOT_WEIGHT
            standing += weight * carried
        others += np.sum(beneath)
    if is_large:
        return standing + patch.area
    is_flat = patch.thickness < _ROUGHEST
    return standing if is_flat and standing > max(others, _LEAST_LOAD) else 0


def could_not_be_seen(patch: Patch, loose: Floats, sensor: Floats) -> bool:
    """Whether `sensor` looks along the patch, or through it at most of the `loose` points."""
    heights = patch.plane.height(loose[patch.spans(loose)])
    behind = np.sum((heights < -_CONTACT) & (heights > -TALLEST))
    return bool(patch.plane.height(sensor) < _GRAZING or behind > max(len(loose) / 2, _LEAST_LOAD))


def stands_clear(points: Floats, patch: Patch) -> bool:
    """Whether `points` are more than a crumb of the patch's own noise."""
    return bool(np.mean(np.abs(patch.plane.height(points)) > patch.thickness + _BAND) > 0.1)


def flat_things(voxels: Floats, table: Patch, sensor: Floats) -> Bools:
    """Which `voxels` belong to things, such as cutlery, that are lower than one point's noise.

    Heights are averaged in cells and compared with the table round them, which removes most of the
    noise and the warp. The noise that is left grows with the square of the range.
    """
    heights = table.plane.height(voxels)
    low = np.flatnonzero(np.abs(heights) < table.thickness + 2 * _BAND)
    points, heights, found = voxels.take(low, axis=0), heights[low], np.zeros(len(voxels), bool)
    if len(low) < _FEWEST_CELLS:
        return found
    shape = tuple(np.array(table.cells.shape) * 10 // 3)
    places = (table.basis.T @ points.T - table.corner[:, None]) / _CELL
    cells = np.ravel_multi_index(tuple(places.astype(int)), shape, "clip")

    def summed(values: Floats | Bools | None) -> Floats:
        return np.bincount(cells, values, shape[0] * shape[1]).reshape(shape).astype(np.float32)

    counts = summed(None)
    beside_tall = ndimage.maximum_filter(summed(heights > table.thickness + _BAND) > 0, 3)
    usable = (counts > 0) & ~beside_tall
    usable[[0, -1]] = usable[:, [0, -1]] = False  # whatever lies off the table is clipped to these
    if not usable.any():
        return found
    foot = (sensor @ table.basis - table.corner) / _CELL
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    squared_range = (rows - foot[0]) ** 2 + (columns - foot[1]) ** 2
    squared_range += (table.plane.height(sensor) / _CELL) ** 2 + 1
    raised = _raised(summed(heights) / np.maximum(counts, 1), usable, squared_range)
    found[low] = raised.take(cells) & (heights > 0)
    return found


def _raised(means: Floats, usable: Bools, squared_range: Floats) -> Bools:
    """The cells of each large enough island that rises well out of the noise, by hysteresis."""
    bare = usable
    for _ in range(2):  # the second time without what was found, which would raise the background
        weights = ndimage.uniform_filter(bare.astype(np.float32), _BACKGROUND_CELLS)
        relief = means - ndimage.uniform_filter(means * bare, _BACKGROUND_CELLS) / (weights + 1e-3)
        noise = 1.48 * np.median(np.abs(relief[usable][::3] / squared_range[usable][::3]))
        typical = np.maximum(squared_range, squared_range[usable].mean())
        sigmas = usable * relief / np.maximum(noise * typical, _LEAST_SIGMA)
        bare = usable & (np.abs(sigmas) < _EDGE_SIGMAS)
    islands, count = ndimage.label(sigmas > _EDGE_SIGMAS, np.ones((3, 3)))
    sizes = np.bincount(islands.ravel())
    peaks = np.bincount(islands[sigmas > _PEAK_SIGMAS], minlength=count + 1)
    return ((sizes >= _FEWEST_CELLS) & (peaks >= sizes / 4))[islands]
