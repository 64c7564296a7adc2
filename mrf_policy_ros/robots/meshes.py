"""A link's shapes as triangles."""

from pathlib import Path
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.robots.robot import Link, Shape

_MARKER = 0.025  # m


def solid_shapes(link: Link) -> tuple[Shape, ...]:
    """Its collision shapes, or else its visual ones, unless those only mark a frame."""
    is_marker = all(each.kind != "mesh" and each.size.max() < _MARKER for each in link.visuals)
    return link.collisions or (() if is_marker else link.visuals)


def triangles(shape: Shape) -> tuple[Floats, Ints]:
    """Vertices, (n, 3), in the link's frame, and faces, (m, 3)."""
    import trimesh  # slow to import

    if shape.kind == "box":
        mesh = trimesh.creation.box(shape.size)
    elif shape.kind == "cylinder":
        mesh = trimesh.creation.cylinder(*shape.size)
    elif shape.kind == "sphere":
        mesh = trimesh.creation.icosphere(2, shape.size[0])
    else:
        mesh = _read_mesh(shape.mesh)
    vertices = np.array(mesh.vertices) * (shape.size if shape.kind == "mesh" else 1)
    return vertices @ shape.origin[:3, :3].T + shape.origin[:3, 3], np.array(mesh.faces)


def _read_mesh(name: str) -> Any:
    import trimesh

    if not Path(name).is_file():
        raise InputError(f"cannot find the mesh {name}: source the workspace that holds it")
    try:
        scene: Any = trimesh.load(name, force="scene", skip_materials=True)
        mesh: Any = trimesh.util.concatenate(scene.dump())
        if Path(name).suffix.lower() == ".dae":
            mesh.apply_scale(trimesh.units.unit_conversion(scene.units or "meters", "meters"))
    except Exception as error:  # each of trimesh's parsers fails in its own way
        raise InputError(f"cannot read the mesh {name}: {error}") from error
    if len(mesh.faces) == 0:
        raise InputError(f"the mesh {name} holds no triangles")
    return mesh
