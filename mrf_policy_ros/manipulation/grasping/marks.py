"""Places that the teacher marked as never to be grasped, and what follows for any scene.

A mark does not enter the policy's training, where it would have to outweigh the demonstrations. It
is kept as an exemplar: on its own cloud it is a zone with no grasp, and everywhere it lowers the
score of places that look more like it than like a demonstration.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.perception import place_features, shape_features
from mrf_policy_ros.perception.appearance import ImageFeatures
from mrf_policy_ros.perception.scene import Scene
from mrf_policy_ros.perception.surface import Surface, unit
from mrf_policy_ros.perception.voxels import in_workspace
from mrf_policy_ros.storage.archive import Archive

KEEP_OUT = 0.03
"""In m round a mark: 20 mm, and the 9 mm by which an arm's planner may shift a grasp."""

_PATCH = 0.012  # m round a place, over which its features are averaged
_LANDMARKS = 64  # points that identify a mark's cloud: so many beside it, and so many of its object
_COINCIDENT, _RECOGNISED = 0.006, 0.8  # m to the surface, for this share of both sets
# Cosines between features. On real mugs, these are the 90th percentile between a handle and other
# parts, and the median between two handles; shape tells them apart less well.
_UNLIKE_ALIKE_IN_COLOR, _UNLIKE_ALIKE_IN_SHAPE = (0.3, 0.6), (0.1, 0.6)
_MOST_LOSS = 0.6  # of its score, for a place that is just like a mark


@dataclass(frozen=True, eq=False)
class Exemplar:
    """A place that the teacher pointed at. Lengths are from the sensor, in m.

    Attributes:
        position: (3,).
        landmarks: (2, k, 3) surface points beside it, and of its whole object.
        shape: (2, d) its shape features, and their mean over the object.
        looks: (e,) its image features, of unit length; empty without colour.
    """

    position: Floats
    landmarks: Floats
    shape: Floats
    looks: Floats

    @classmethod
    def at(cls, position: Floats, surface: Surface, looks: ImageFeatures | None) -> "Exemplar":
        gaps = np.linalg.norm(surface.points - position, axis=1)
        patch = np.flatnonzero(gaps <= gaps.min() + _PATCH)
        beside = np.resize(np.argsort(gaps), _LANDMARKS)
        spread = np.linspace(0, len(gaps) - 1, _LANDMARKS).astype(int)
        return cls(
            position - surface.sensor,
            surface.points[[beside, spread],] - surface.sensor,
            np.array([_shapes(surface, each).mean(axis=0) for each in (patch, spread)]),
            np.empty(0) if looks is None else unit(looks.of(patch).dense().mean(axis=0)),
        )

    def is_in(self, scene: Scene) -> bool:
        """Whether the scene shows its object, where it was."""
        tree = cKDTree(scene.obstacles - scene.sensor)
        gaps = tree.query(self.landmarks, distance_upper_bound=_COINCIDENT)[0]
        return bool(np.isfinite(gaps).mean(axis=1).min() >= _RECOGNISED)

    def likeness(self, shapes: Floats, looks: Floats | None) -> Floats:
        """(n,) for places with these features: 0 if unrelated, 1 if of its kind, more if nearer."""
        if looks is not None and len(self.looks) == looks.shape[1]:
            cosines, (unlike, alike) = looks @ self.looks, _UNLIKE_ALIKE_IN_COLOR
        else:
            own, mean = self.shape
            cosines = unit(shapes - mean) @ unit(own - mean)
            unlike, alike = _UNLIKE_ALIKE_IN_SHAPE
        return np.maximum(cosines - unlike, 0) / (alike - unlike)


@dataclass(frozen=True, eq=False)
class Marks:
    """The `avoided` places, and the `demonstrated` ones, whose scores they must not lower."""

    avoided: tuple[Exemplar, ...] = ()
    demonstrated: tuple[Exemplar, ...] = ()

    def weights(self, surface: Surface, looks: ImageFeatures | None, sites: Ints) -> Floats:
        """(k,) the share of its score that each of the surface's `sites` keeps."""
        features = _shapes(surface, sites), None if looks is None else unit(looks.of(sites).dense())
        bad, good = (
            np.max([np.zeros(len(sites)), *(each.likeness(*features) for each in kind)], axis=0)
            for kind in (self.avoided, self.demonstrated)
        )
        return 1 - _MOST_LOSS * np.minimum(bad, 1) * bad**4 / (bad**4 + good**4 + 1e-12)

    def to_parts(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        """Its share of an archive's meta and arrays."""
        arrays = {
            f"exemplar_{number}_{name}": array
            for number, each in enumerate(self.avoided + self.demonstrated)
            for name, array in vars(each).items()
        }
        return {"marks": [len(self.avoided), len(self.demonstrated)]}, arrays

    @classmethod
    def from_archive(cls, archive: Archive) -> "Marks":
        avoided, demonstrated = archive.meta.get("marks", (0, 0))
        shapes = (3,), (2, None, 3), (2, shape_features.FEATURE_COUNT), (None,)
        parts = list(zip(fields(Exemplar), shapes, strict=True))
        exemplars = tuple(
            Exemplar(*(archive.array(f"exemplar_{k}_{part.name}", *shape) for part, shape in parts))
            for k in range(avoided + demonstrated)
        )
        return cls(exemplars[:avoided], exemplars[avoided:])


class GraspRegion:
    """Where in a scene a grasp may lie, and how much of its score it keeps there."""

    def __init__(
        self,
        scene: Scene,
        settings: PlanSettings,
        marks: Marks | None = None,
        looks: Sequence[ImageFeatures | None] = (),
    ) -> None:
        self._scene, self._settings, self._looks = scene, settings, looks
        self._marks = marks or Marks()
        self._marked = [scene.sensor + m.position for m in self._marks.avoided if m.is_in(scene)]

    @property
    def outside(self) -> str:
        """In words, where a grasp lies that is not allowed."""
        causes = ["outside the workspace"] * bool(self._settings.workspace)
        return " or ".join(causes + ["at a place marked never to grasp"] * bool(self._marked))

    def allows(self, positions: Floats) -> Bools:
        """Which of `positions`, (n, 3), are in the workspace and clear of the marks."""
        return in_workspace(positions, self._settings) & ~self.is_marked(positions)

    def is_marked(self, positions: Floats) -> Bools:
        return (cdist(positions, np.reshape(self._marked, (-1, 3))) <= KEEP_OUT).any(axis=1)

    def weights(self, positions: Floats) -> Floats:
        """(n,) from 0 to 1, for `positions` at the objects' surfaces."""
        weights, start = np.ones(len(positions)), 0
        if not (self._marks.avoided and len(positions)):
            return weights
        nearest = cKDTree(self._scene.points).query(positions)[1]
        for surface, looks in zip(self._scene.clusters, self._looks, strict=True):
            if (own := (start <= nearest) & (nearest < start + len(surface.points))).any():
                weights[own] = self._marks.weights(surface, looks, nearest[own] - start)
            start += len(surface.points)
        return weights


def _shapes(surface: Surface, sites: Ints) -> Floats:
    """(k, d) the features in the surface's own frame, made the same in every mirror."""
    around, frames = shape_features.Surroundings(surface.points), surface.own_frames[sites]
    features = place_features.place_features(surface, around, surface.points[sites], frames)
    return features[:, shape_features.mirror_orders()].mean(axis=1)
