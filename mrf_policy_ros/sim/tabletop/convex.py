"""Convex parts: pybullet collides a moving mesh as its hull, which would fill a handle's loop."""

import dataclasses
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import ConvexHull

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.sim.tabletop.shapes import Solid
from mrf_policy_ros.sim.world import silenced

_VOXELS = 200_000


def decomposed(solid: Solid) -> Solid:
    """`solid` with convex parts found by V-HACD, which takes some seconds."""
    with tempfile.TemporaryDirectory() as folder, silenced():
        import pybullet

        whole, split, log = (Path(folder) / name for name in ("whole.obj", "split.obj", "log"))
        _write_obj(whole, [(solid.vertices, solid.faces)])
        pybullet.vhacd(str(whole), str(split), str(log), resolution=_VOXELS, concavity=0.001)
        hulls = f"\n{split.read_text()}".split("\no ")[1:]
    return dataclasses.replace(solid, parts=tuple(map(_vertices_of, hulls)))


def add_body(client: Any, parts: Iterable[Floats], mass: float, position: Floats) -> int:
    """A body made of the hulls of `parts`. pybullet takes more than 16 only from an OBJ file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "parts.obj"
        _write_obj(path, [(part, ConvexHull(part, qhull_options="QJ").simplices) for part in parts])
        shape = client.createCollisionShape(client.GEOM_MESH, fileName=str(path))
        return client.createMultiBody(mass, shape, basePosition=position)


def _write_obj(path: Path, meshes: list[tuple[Floats, Ints]]) -> None:
    lines, first = [], 1
    for number, (vertices, faces) in enumerate(meshes):
        lines.append(f"o part_{number}")
        lines += [f"v {x:.6f} {y:.6f} {z:.6f}" for x, y, z in vertices.tolist()]
        lines += [f"f {i} {j} {k}" for i, j, k in (faces + first).tolist()]
        first += len(vertices)
    path.write_text("\n".join(lines) + "\n")


def _vertices_of(obj: str) -> Floats:
    return np.array([line.split()[1:] for line in obj.splitlines() if line[:2] == "v "], float)
