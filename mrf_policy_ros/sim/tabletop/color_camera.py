"""Colour pictures that match the depth camera's, with random paint, print and light."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.perception.colors import Colors
from mrf_policy_ros.perception.surface import unit
from mrf_policy_ros.sim.tabletop.camera import RAYS, rasterise
from mrf_policy_ros.sim.tabletop.items import Item
from mrf_policy_ros.sim.tabletop.shapes import Solid, transform

_PRINTED, _TWO_TONE = (
    0.5,
    0.4,
)  # the shares of objects with a pattern, and with a handle's own colour


def color_image(items: Sequence[Item], table: Solid, camera_pose: Floats, rng: Generator) -> Colors:
    """(480, 640, 3) of `items` on `table`, lit from near the camera."""
    solids = [item.solid for item in items] + [table]
    scene = reduce(add, solids).transformed(np.linalg.inv(camera_pose))
    depth, faces = rasterise(scene.vertices, scene.faces)
    a, b, c = scene.vertices[scene.faces].transpose(1, 0, 2)
    normals = unit(np.cross(b - a, c - a))
    normals *= -np.sign((normals * a).sum(axis=1, keepdims=True))
    depth = np.where(np.isnan(depth), np.where(faces < 0, 3, a[faces, 2]), depth)
    owners = np.repeat(np.arange(len(solids)), [len(solid.faces) for solid in solids])[faces]
    paint = np.empty(RAYS.shape, np.float32)
    for number, item in enumerate([*items, Item("table", table)]):
        mine = owners == number
        paint[mine] = _paint(item, transform(camera_pose, depth[mine, None] * RAYS[mine]), rng)
    light = unit(np.array([0, -0.7, -0.7]) + rng.normal(0, 0.4, 3))
    ambient, gloss = rng.uniform(0.25, 0.6), rng.uniform(0, 0.6)
    diffuse = ambient + (1 - ambient) * np.maximum(normals @ light, 0)
    highlight = gloss * np.maximum(normals @ unit(light - [0, 0, 1]), 0) ** 60
    # What lies just behind its surroundings is in their shade.
    shade = 1 - np.clip(12 * (depth - ndimage.uniform_filter(depth, 25)), 0, 0.45)
    image = paint * (diffuse[faces] * shade)[..., None] + highlight[faces, None]
    image = ndimage.gaussian_filter(image.astype(np.float32), (*[rng.uniform(0.5, 1.1)] * 2, 0))
    image += 0.01 * rng.standard_normal(image.shape, np.float32)
    return (255 * np.clip(image, 0, 1)).astype(np.uint8)


def _paint(item: Item, points: Floats, rng: Generator) -> Floats:
    """(n, 3) from 0 to 1: one colour, perhaps with blotches of another."""
    saturation = rng.uniform(0.1, 1, (3, 1))
    base, ink, grip = saturation * rng.random((3, 3)) + (1 - saturation) * rng.random((3, 1))
    paint = np.tile(base, (len(points), 1))
    if rng.random() < _PRINTED:
        waves = rng.normal(0, rng.uniform(30, 250), (3, 5)) * rng.uniform(0.1, 1, (3, 1))
        pattern = np.sin((points @ waves).astype(np.float32)).sum(axis=1)
        paint[pattern > rng.uniform(0, 2)] += rng.uniform(0.2, 1) * (ink - base)
    if item.handle is not None:
        paint[item.handle.contains(points)] = grip if rng.random() < _TWO_TONE else base
    return paint
