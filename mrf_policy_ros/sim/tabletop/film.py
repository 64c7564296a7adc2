"""Shaded pictures of the tabletop, for the demo's GIF."""

import operator
from collections.abc import Sequence
from functools import reduce

import numpy as np
from PIL import Image, ImageDraw

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.sim.tabletop.camera import look_at, rasterise
from mrf_policy_ros.sim.tabletop.shapes import Piece, Solid

_SHADES = np.linspace(0.4, 1, 24)
_LIGHT = np.array([0.3, 0.65, 0.7])  # its direction of travel, in the camera's frame
_CROP = (100, 60, 540, 420)  # pixels: left, top, right, bottom


def side_view(solid: Solid, hand_position: Floats) -> Floats:
    """A camera pose, (4, 4), that shows an object beside the hand that comes for it."""
    centre = solid.bounds.mean(axis=0)
    x, y, _ = hand_position - centre
    azimuth = np.arctan2(y, x) - np.radians(70)
    target = 0.65 * centre + 0.35 * hand_position + np.array([0, 0, 0.07])
    return look_at(target + 0.8 * np.array([np.cos(azimuth), np.sin(azimuth), 0.35]), target)


def picture(pieces: Sequence[Piece], camera_pose: Floats, caption: str) -> Image.Image:
    """A palette image, which a GIF takes as it is. `pieces` have at most ten colours."""
    to_camera = np.linalg.inv(camera_pose)
    scene = reduce(operator.add, (each.solid.transformed(to_camera @ each.pose) for each in pieces))
    colours = sorted({piece.colour for piece in pieces})
    hues = np.repeat(
        [colours.index(piece.colour) for piece in pieces],
        [len(piece.solid.faces) for piece in pieces],
    )
    white = len(colours) * len(_SHADES)
    inks = np.append(hues * len(_SHADES) + _shades(scene), white).astype(np.uint8)
    image = Image.fromarray(inks[rasterise(scene.vertices, scene.faces)[1]]).crop(_CROP)
    palette = [*(shade * np.array(colour) for colour in colours for shade in _SHADES), (1, 1, 1)]
    image.putpalette([*(255 * np.ravel(palette)).astype(int).tolist(), 0, 0, 0])
    ImageDraw.Draw(image).text((8, 6), caption.encode("ascii", "replace").decode(), fill=white + 1)
    return image


def _shades(scene: Solid) -> Floats:
    a, b, c = scene.vertices[scene.faces].transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    lit = np.abs(normals @ _LIGHT) / (np.linalg.norm(normals, axis=1) + 1e-15)
    return np.rint(np.minimum(lit, 1) * (len(_SHADES) - 1))
