"""What has worked: a Gaussian process that predicts failure from how an object was taken."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy.spatial.distance import cdist

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.grasping.grasp import Grasp, GraspPlan
from mrf_policy_ros.storage.archive import Archive, Saved

KEPT = 500
"""The latest attempts that are learned from."""

# Over which a trait changes the outcome: the lever to the object's middle and to its bulkiest
# part, in m; the height, in m; the approach's and the closing's slopes; and the placing's turn.
_SCALES = np.array([0.04, 0.05, 0.1, 0.7, 0.7, 1.5])
_NOISE, _TREND = 0.5, 0.3  # variances, beside the kernel's 1: of one outcome, and of a linear term
_BULK = 0.03  # m: the radius in which an object's points are counted
_LEVER = 2.0  # of a failure's chance for each m: a heavy end that drags is not seen to fail
_RANK = 0.002  # of a failure's chance that each place in the model's own ranking counts for


@dataclass(frozen=True, eq=False)
class Outcomes(Saved):
    """`traits`, (n, 6), of each attempt's grasp and placing, and whether it `failed`, (n,)."""

    kind: ClassVar[str] = "grasp_outcomes"

    traits: Floats = field(default_factory=lambda: np.empty((0, len(_SCALES))))
    failed: Floats = field(default_factory=lambda: np.empty(0))

    def with_attempt(self, grasp: Grasp, plan: GraspPlan, failed: bool) -> "Outcomes":
        traits = np.vstack([self.traits, _traits([grasp], plan)])
        return Outcomes(traits[-KEPT:], np.append(self.failed, failed)[-KEPT:])

    def ranked(self, grasps: Sequence[Grasp], plan: GraspPlan) -> list[Grasp]:
        """The same grasps, those least like failures first. Taught ones stay ahead."""
        if not (self.failed.any() and grasps):
            return list(grasps)
        centre = self.traits.mean(axis=0)
        known, traits = (self.traits - centre) / _SCALES, _traits(grasps, plan)
        weights = np.linalg.solve(_kernel(known, known) + _NOISE * np.eye(len(known)), self.failed)
        # A longer lever never helps, so a grasp is as risky as its like with any shorter one.
        shorter = ((traits * [s, s, 1, 1, 1, 1] - centre) / _SCALES for s in np.linspace(0, 1, 5))
        risks = np.max([_kernel(asked, known) @ weights for asked in shorter], axis=0)
        risks += _LEVER * traits[:, 1] + _RANK * np.arange(len(grasps))
        is_fallback = np.array([not each.taught for each in grasps])
        return [grasps[k] for k in np.lexsort((risks, is_fallback))]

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


def _traits(grasps: Sequence[Grasp], plan: GraspPlan) -> Floats:
    up = np.zeros(3) if plan.table is None else plan.table.normal
    centres, rows = {}, []
    for index in {grasp.object for grasp in grasps}:
        points = plan.objects[index][:: 1 + len(plan.objects[index]) // 500]
        bulk = (cdist(points, points) < _BULK).sum(axis=1) ** 4.0
        centres[index] = np.array([points.mean(axis=0), bulk @ points / bulk.sum()])
    for grasp in grasps:
        levers = np.linalg.norm(np.cross(centres[grasp.object] - grasp.position, up), axis=1)
        height = 0.0 if plan.table is None else plan.table.height(grasp.position)
        turned = (
            grasp.deliveries[0].motions[-1, :3, :3] @ grasp.axes if grasp.deliveries else grasp.axes
        )
        rows.append(
            [
                *levers,
                height,
                up @ grasp.axes[:, 2],
                abs(up @ grasp.axes[:, 1]),
                2 * up @ turned[:, 2],
            ]
        )
    return np.array(rows)
