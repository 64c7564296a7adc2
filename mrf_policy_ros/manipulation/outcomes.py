"""What has worked: a Gaussian process that predicts failure from how an object was taken."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.grasping.grasp import Delivery, Grasp, GraspPlan
from mrf_policy_ros.storage.archive import Archive, Saved

KEPT = 500
"""The latest attempts that are learned from."""

# Over which a trait changes the outcome: the lever to the object's middle and to its bulkiest
# part, in m; the height, in m; the approach's and the closing's slopes; and the placing's: the
# approach's slope there, how far it raises the object, in m, and how far it turns it, in rad.
_SCALES = np.array([0.04, 0.05, 0.1, 0.7, 0.7, 0.75, 0.05, 1.5])
_NOISE, _TREND = 0.5, 0.3  # variances, beside the kernel's 1: of one outcome, and of a linear term
_BULK = 0.03  # m: the radius in which an object's points are counted
_LEVER = 2.0  # of a failure's chance for each m: a heavy end that drags is not seen to fail
_RANK = 0.002  # of a failure's chance that each place in the model's own ranking counts for


@dataclass(frozen=True, eq=False)
class Outcomes(Saved):
    """`traits`, (n, 8), of each attempt's grasp and placing, and whether it `failed`, (n,)."""

    kind: ClassVar[str] = "grasp_outcomes"

    traits: Floats = field(default_factory=lambda: np.empty((0, len(_SCALES))))
    failed: Floats = field(default_factory=lambda: np.empty(0))

    def with_attempt(
        self, grasp: Grasp, plan: GraspPlan, failed: bool, way: Delivery | None = None
    ) -> "Outcomes":
        traits = np.vstack([self.traits, _traits(grasp, way, plan, _bulks(plan, [grasp]))])
        return Outcomes(traits[-KEPT:], np.append(self.failed, failed)[-KEPT:])

    def ranked(self, grasps: Sequence[Grasp], plan: GraspPlan) -> list[Grasp]:
        """The grasps and their placings, least like failures first. Taught ones stay ahead."""
        if not (self.failed.any() and grasps):
            return list(grasps)
        bulks, scored = _bulks(plan, grasps), []
        for rank, grasp in enumerate(grasps):
            ways = grasp.deliveries or (None,)
            risks = self._risks(np.array([_traits(grasp, way, plan, bulks) for way in ways]))
            if len(ways) > 1:
                order = np.argsort(risks + _RANK * np.arange(len(ways)))
                grasp = replace(grasp, deliveries=tuple(grasp.deliveries[k] for k in order))
            scored.append((not grasp.taught, risks.min() + _RANK * rank, grasp))
        return [grasp for *_, grasp in sorted(scored, key=lambda each: each[:2])]

    @cached_property
    def _fitted(self) -> tuple[Floats, Floats, Floats]:
        """The traits' mean; the traits, less that and scaled; and their weights."""
        centre = self.traits.mean(axis=0)
        known = (self.traits - centre) / _SCALES
        covariance = _kernel(known, known) + _NOISE * np.eye(len(known))
        return centre, known, np.linalg.solve(covariance, self.failed)

    def _risks(self, traits: Floats) -> Floats:
        centre, known, weights = self._fitted
        # A longer lever never helps, so a grasp is as risky as its like with any shorter one.
        is_lever = np.arange(len(_SCALES)) < 2
        shorter = (np.where(is_lever, share * traits, traits) for share in np.linspace(0, 1, 5))
        risks = [_kernel((each - centre) / _SCALES, known) @ weights for each in shorter]
        return np.max(risks, axis=0) + _LEVER * traits[:, 1]

    def describe(self) -> str:
        return f"outcomes of {len(self.failed)} attempts, of which {self.failed.sum():.0f} failed"

    def to_archive(self) -> Archive:
        return Archive(self.kind, {}, {"traits": self.traits, "failed": self.failed})

    @classmethod
    def from_archive(cls, archive: Archive) -> "Outcomes":
        traits = archive.array("traits", None, len(_SCALES))
        return cls(traits[-KEPT:], archive.array("failed", len(traits))[-KEPT:])


def _kernel(one: Floats, other: Floats) -> Floats:
    return np.exp(-cdist(one, other, "sqeuclidean") / 2) + _TREND * one @ other.T


def _bulks(plan: GraspPlan, grasps: Sequence[Grasp]) -> dict[int, Floats]:
    """For each object that is grasped, (2, 3) its middle and its bulkiest part."""
    bulks = {}
    for index in {grasp.object for grasp in grasps}:
        points = plan.objects[index][:: 1 + len(plan.objects[index]) // 500]
        bulk = (cdist(points, points) < _BULK).sum(axis=1) ** 4.0
        bulks[index] = np.array([points.mean(axis=0), bulk @ points / bulk.sum()])
    return bulks


def _traits(
    grasp: Grasp, way: Delivery | None, plan: GraspPlan, bulks: dict[int, Floats]
) -> Floats:
    up = np.zeros(3) if plan.table is None else plan.table.normal
    motion, middle = way.motions[-1] if way else np.eye(4), bulks[grasp.object][0]
    turn, (_, closing, approach) = motion[:3, :3], grasp.axes.T
    levers = np.linalg.norm(np.cross(bulks[grasp.object] - grasp.position, up), axis=1)
    height = 0.0 if plan.table is None else plan.table.height(grasp.position)
    rise = up @ (turn @ middle + motion[:3, 3] - middle)
    placing = up @ turn @ approach, rise, Rotation.from_matrix(turn).magnitude()
    return np.array([*levers, height, up @ approach, abs(up @ closing), *placing])
