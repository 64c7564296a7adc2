"""The objects that the simulator shows: procedural kinds, and users' meshes."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.sim.tabletop import plain, tools, vessels
from mrf_policy_ros.sim.tabletop.items import Handle, Item
from mrf_policy_ros.sim.tabletop.shapes import Solid

_WITH_HANDLE = {
    "mug": vessels.mug,
    "jug": vessels.jug,
    "pan": vessels.pan,
    "kettle": vessels.kettle,
    "hammer": tools.hammer,
    "small_mug": vessels.small_mug,
    "watering_can": vessels.watering_can,
    "saucepan": vessels.saucepan,
    "drill": tools.drill,
    "lid": vessels.lid,
    "screwdriver": tools.screwdriver,
    "brush": tools.brush,
}
_WITHOUT_HANDLE = {
    "can": plain.can,
    "box": plain.box,
    "bottle": plain.bottle,
    "bowl": plain.bowl,
    "cup": plain.cup,
    "ball": plain.ball,
}
HANDLED_KINDS = tuple(_WITH_HANDLE)
PLAIN_KINDS = tuple(_WITHOUT_HANDLE)

_SMALLEST, _LARGEST = 0.01, 1.0  # m, along a mesh's longest side
_THINNEST = 0.001  # m


def make_item(kind: str, rng: Generator) -> Item:
    """A new object of a built-in kind, of random size and shape."""
    makers = _WITH_HANDLE | _WITHOUT_HANDLE
    if kind not in makers:
        raise unknown_name("object", kind, makers)
    return Item(kind, *makers[kind](rng))


def load_item(path: Path, scale: float = 1.0, handle: Handle | None = None) -> Item:
    """A mesh file with z up, in the file's own frame. `scale` turns its unit into metres."""
    import trimesh  # takes half a second, which procedural objects need not pay

    if not path.is_file():
        raise InputError(f"there is no mesh file {path}")
    try:
        mesh: Any = trimesh.load(str(path), force="mesh", skip_materials=True)
        vertices, faces = scale * np.array(mesh.vertices), np.array(mesh.faces)
    except Exception as error:  # each of trimesh's parsers fails in its own way
        raise InputError(f"cannot read {path} as an STL, OBJ, PLY or GLB mesh: {error}") from error
    if len(faces) == 0:
        raise InputError(f"{path} holds no triangles; a mesh is needed, not a point cloud")
    size = np.ptp(vertices, axis=0).max()
    if not _SMALLEST <= size <= _LARGEST:
        raise InputError(
            f"{path} is {size:.3g} m across, but must be {_SMALLEST:g} to {_LARGEST:g} m. "
            "Set mesh_scale: 0.001 for a mesh in millimetres"
        )
    if np.ptp(vertices, axis=0).min() < _THINNEST:
        raise InputError(f"{path} is flat, but must be at least {_THINNEST:g} m thick")
    return Item(path.stem, Solid(vertices, faces), handle)
