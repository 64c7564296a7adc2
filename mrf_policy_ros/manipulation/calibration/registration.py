"""Point-to-plane registration of several postures at once, over the camera and the joints' zeros.

The unknowns are a twist of the camera in its own frame, and then an offset for each of the arm's
joints. A twist is (v, w): it moves the point x by v + w x x. So the distance of x from a plane with
the normal n changes by the twist's product with the wrench (n, x x n).
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.robots.kinematics import cross_matrix, link_poses

CAMERA = 6
"""How many of the unknowns are the camera's."""
_TUKEY = 4.685  # the usual width of his biweight, in standard deviations
_LEAST_NOISE = 0.0003  # m: no mesh is truer to its arm
# The area over which depth errors are alike, in rad^2: twice the 8 pixels of public captures.
_CORRELATED = 0.03**2


@dataclass(frozen=True, eq=False)
class Estimate:
    """The `camera`, (4, 4), in `link`, and the `offsets` of `arm.joints`, for several postures.

    `positions`, (postures, joints), are those of `arm.robot.movable`, without the offsets.
    With `frees_lengths`, the unknowns end with a shift, x, y and z, of each joint in its link.
    Those are only ever solved for, to test the URDF.
    """

    arm: Arm
    link: str
    positions: Floats
    camera: Floats
    offsets: Floats
    frees_lengths: bool = False

    @cached_property
    def links(self) -> Floats:
        """(postures, links, 4, 4) in the root's frame."""
        robot, positions = self.arm.robot, self.positions.copy()
        positions[:, [robot.movable.index(j) for j in self.arm.chain.movable]] += self.offsets
        return np.stack(list(link_poses(robot, positions).values()), axis=1)

    @cached_property
    def cameras(self) -> Floats:
        """(postures, 4, 4) in the root's frame."""
        return self.links[:, self.index(self.link)] @ self.camera

    @cached_property
    def seen_links(self) -> Floats:
        """(postures, links, 4, 4) in the camera's frame."""
        return np.linalg.inv(self.cameras)[:, None] @ self.links

    @cached_property
    def link_twists(self) -> Floats:
        """(postures, links, 6, unknowns) how each link moves, in the root's frame."""
        robot, joints = self.arm.robot, self.arm.chain.movable
        owners = [*joints, *(joint for joint in joints for _ in "xyz" if self.frees_lengths)]
        twists = np.zeros((len(self.positions), 6, CAMERA + len(owners)))
        for number, joint in enumerate(joints):
            frame = self.links[:, self.index(joint.child)]
            axis = frame[:, :3, :3] @ joint.axis
            parts = (
                (axis, 0 * axis)
                if joint.kind == "slider"
                else (np.cross(frame[:, :3, 3], axis), axis)
            )
            twists[:, :, CAMERA + number] = np.hstack(parts)
            if self.frees_lengths:
                first = CAMERA + len(joints) + 3 * number
                twists[:, :3, first : first + 3] = self.links[:, self.index(joint.parent), :3, :3]
        moves = np.zeros((len(robot.links), twists.shape[2]), bool)
        for child, joint in enumerate(robot.joints, start=1):
            moves[child] = moves[self.index(joint.parent)]
            moves[child, CAMERA:] |= [joint is each for each in owners]
        return twists[:, None] * moves[:, None]

    @cached_property
    def camera_twists(self) -> Floats:
        """(postures, 6, unknowns)."""
        twists = self.link_twists[:, self.index(self.link)].copy()
        for twist, pose in zip(twists, self.cameras, strict=True):
            twist[:3, :3] = twist[3:, 3:CAMERA] = pose[:3, :3]
            twist[:3, 3:CAMERA] = cross_matrix(pose[:3, 3]) @ pose[:3, :3]
        return twists

    def index(self, link: str) -> int:
        return self.arm.robot.links.index(self.arm.robot.link(link))

    def moved(self, step: Floats) -> "Estimate":
        motion = np.eye(4)
        motion[:3, :3], motion[:3, 3] = Rotation.from_rotvec(step[3:CAMERA]).as_matrix(), step[:3]
        return replace(self, camera=self.camera @ motion, offsets=self.offsets + step[CAMERA:])


@dataclass(frozen=True, eq=False)
class Matches:
    """Points of one posture's cloud, each with the plane that it should lie on.

    Attributes:
        postures: That one, and the one that gives the planes, which may be the same.
        points, normals: (n, 3) in the camera's frame.
        distances: (n,) from the planes, in m.
        slopes: (n, unknowns) their derivatives.
        area: The solid angle that each point stands for.
    """

    postures: tuple[int, int]
    points: Floats
    normals: Floats
    distances: Floats
    slopes: Floats
    area: float

    @classmethod
    def of(
        cls,
        estimate: Estimate,
        postures: tuple[int, int],
        points: Floats,
        planes: tuple[Floats, Floats],
        links: Ints | None,
        area: float,
    ) -> "Matches":
        """`planes` are points and normals on `links`; or, with none, in the other's cloud."""
        (own, other), (anchors, normals) = postures, planes
        turn, shift = estimate.cameras[own, :3, :3], estimate.cameras[own, :3, 3]
        forces = normals @ turn.T
        wrenches = np.hstack([forces, np.cross(points @ turn.T + shift, forces)])
        slopes = wrenches @ estimate.camera_twists[own]
        if links is None:
            slopes -= wrenches @ estimate.camera_twists[other]
        for link in () if links is None else np.unique(links):
            slopes[links == link] -= wrenches[links == link] @ estimate.link_twists[own, link]
        return cls(postures, points, normals, np.sum((points - anchors) * normals, 1), slopes, area)

    @cached_property
    def growth(self) -> Floats:
        """(n,) a stereo camera's noise grows with the square of the range; the mesh's does not."""
        return 0.3 + np.sum(self.points**2, axis=1)


Matcher = Callable[[Estimate, float], list[Matches]]
"""Finds the matches that are within a gate, in m."""


@dataclass(frozen=True, eq=False)
class Equations:
    """The weighted normal equations of each of `matches`, by Tukey's biweight.

    Attributes:
        noise: The distances' standard deviation where their `growth` is 1, in m.
    """

    matches: list[Matches]
    weights: list[Floats]
    noise: float
    information: Floats  # (matches, unknowns, unknowns)
    gradients: Floats  # (matches, unknowns)

    @classmethod
    def of(cls, matches: list[Matches], width: float = 0.0) -> "Equations":
        """The biweight reaches at least `width`, in m."""
        scaled = np.concatenate([[0.0], *(each.distances / each.growth for each in matches)])
        noise = max(1.48 * float(np.median(np.abs(scaled))), _LEAST_NOISE)
        weights, information, gradients = [], [], []
        for each in matches:
            sigmas = noise * each.growth
            share = np.minimum(np.abs(each.distances) / np.maximum(_TUKEY * sigmas, width), 1)
            weights.append((1 - share**2) ** 2 * min(each.area / _CORRELATED, 1) / sigmas**2)
            weighted = each.slopes.T * weights[-1]
            information.append(weighted @ each.slopes)
            gradients.append(weighted @ each.distances)
        return cls(matches, weights, noise, np.array(information), np.array(gradients))

    def covariance(self, prior: Floats, without: int | None = None) -> Floats:
        """`prior`, (unknowns,), has standard deviations. The posture `without` is left out."""
        information = self.information[self._kept(without)].sum(axis=0)
        return np.linalg.inv(information + np.diag(prior**-2.0))

    def step(self, estimate: Estimate, prior: Floats, without: int | None = None) -> Floats:
        """Of Gauss-Newton. The prior draws the offsets to zero, and only damps the camera."""
        pull = (
            np.pad(estimate.offsets, (CAMERA, len(prior) - CAMERA - len(estimate.offsets)))
            / prior**2
        )
        gradient = self.gradients[self._kept(without)].sum(axis=0) + pull
        return -self.covariance(prior, without) @ gradient

    def _kept(self, without: int | None) -> list[bool]:
        return [without not in each.postures for each in self.matches]


def registered(
    estimate: Estimate, matcher: Matcher, prior: Floats, gates: Iterable[float]
) -> Estimate:
    """A step of iterative closest points for each of `gates`, in m, which should narrow."""
    for gate in gates:
        equations = Equations.of(matcher(estimate, gate), gate / 2)
        estimate = estimate.moved(equations.step(estimate, prior))
    return estimate
