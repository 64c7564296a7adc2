"""The surface of an arm, as a camera would see it."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.perception.range_image import Pinhole
from mrf_policy_ros.perception.surface import unit
from mrf_policy_ros.perception.voxels import cell_means
from mrf_policy_ros.robots.kinematics import coupling
from mrf_policy_ros.robots.meshes import triangles
from mrf_policy_ros.robots.robot import Shape

_DETAIL = 0.001  # m within which the vertices of a CAD mesh are merged
_SAMPLES = 3000


@dataclass(frozen=True, eq=False)
class Patches:
    """Points, (n, 3), and their outward normals, each in the frame of one of `links`, (n,)."""

    points: Floats
    normals: Floats
    links: Ints

    def __getitem__(self, index: Ints | Bools | slice) -> "Patches":
        return Patches(self.points[index], self.normals[index], self.links[index])

    def placed(self, poses: Floats) -> tuple[Floats, Floats]:
        """The points and the normals, with the links at `poses`, (links, 4, 4)."""
        turns, shifts = poses[self.links, :3, :3], poses[self.links, :3, 3]
        points, normals = (np.einsum("nij,nj->ni", turns, v) for v in (self.points, self.normals))
        return points + shifts, normals


class ArmMesh:
    """The triangles of every link that has `shapes`. Links are numbered as in `robot.links`."""

    def __init__(self, shapes: list[tuple[int, Shape]]) -> None:
        self._parts = [(link, *_outward(shape)) for link, shape in shapes]
        starts = np.cumsum([0, *(len(vertices) for _, vertices, _ in self._parts)])
        self._faces = np.vstack(
            [part[2] + at for part, at in zip(self._parts, starts, strict=False)]
        )
        a, b, c = np.vstack([vertices for _, vertices, _ in self._parts])[self._faces.T]
        links = np.concatenate([np.full(len(faces), link) for link, _, faces in self._parts])
        self._sides, crosses = (b - a, c - a), np.cross(b - a, c - a)
        self._areas = np.linalg.norm(crosses, axis=1)
        self.planes = Patches(a, unit(crosses), links)

    @cached_property
    def samples(self) -> Patches:
        """Spread evenly over the surface, in a random order."""
        rng = np.random.default_rng(0)
        faces = rng.choice(len(self._areas), _SAMPLES, p=self._areas / self._areas.sum())
        u, v = np.sort(rng.random((2, _SAMPLES, 1)), axis=0)
        found, (one, other) = self.planes[faces], self._sides
        inside = found.points + u * one[faces] + (v - u) * other[faces]
        return Patches(inside, found.normals, found.links)

    def render(self, camera: Pinhole, poses: Floats) -> tuple[Floats, Ints]:
        """With the links at `poses` in the camera's frame. Its faces index `planes`."""
        vertices = [own @ poses[k, :3, :3].T + poses[k, :3, 3] for k, own, _ in self._parts]
        return camera.render(np.vstack(vertices), self._faces)


def arm_meshes(arm: Arm, reported: Collection[str]) -> list[ArmMesh]:
    """Of the visual shapes, and of the collision shapes if they differ. Either may be truer.

    A link that is moved by a joint which is not `reported` is left out.
    """
    robot = arm.robot
    known = {
        coupling(robot, j)[0] for j in robot.joints if j.name in reported and j.kind != "fixed"
    }
    links = [
        (index, link)
        for index, link in enumerate(robot.links)
        if all(coupling(robot, j)[0] in known for j in robot.chain(link.name) if j.kind != "fixed")
    ]
    visual = [(index, shape) for index, link in links for shape in link.visuals or link.collisions]
    solid = [(index, shape) for index, link in links for shape in link.collisions or link.visuals]
    if not solid:
        raise InputError("the URDF gives the arm no shapes, by which a camera could find it")
    meshes = [ArmMesh(solid)]
    if [(s.kind, s.mesh) for _, s in visual] != [(s.kind, s.mesh) for _, s in solid]:
        with contextlib.suppress(InputError):  # planning needs only the collision shapes' files
            meshes.insert(0, ArmMesh(visual))
    return meshes


def _outward(shape: Shape) -> tuple[Floats, Ints]:
    """Its vertices and faces, wound so that their normals point out. A mirrored mesh's do not."""
    vertices, faces = triangles(shape)
    vertices, merged = cell_means(vertices, _DETAIL)
    faces = merged[faces].astype(np.int64)
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    a, b, c = (vertices - vertices.mean(axis=0))[faces.T]
    return vertices, faces if np.sum(a * np.cross(b, c)) >= 0 else faces[:, ::-1]
