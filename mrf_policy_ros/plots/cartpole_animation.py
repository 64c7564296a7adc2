"""Draws the cart-pole, with what the policy has learned of it."""

import math

import numpy as np
from PIL import Image, ImageDraw

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.policy import ControlPolicy
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.plots.frames import HEIGHT, INK, WIDTH, caption_font

_SLICK, _ROUGH = np.array([90, 140, 205]), np.array([201, 79, 69])
_POLE = (238, 160, 35)


class CartPoleCanvas:
    def __init__(self, task: Task, policy: ControlPolicy) -> None:
        learned = policy.parameters()
        end, self._max_force = task.limits[0, 1], task.effort_limits[0]
        length = learned["pole_length"].item() if "pole_length" in learned else end / 2
        self._scale = min(0.43 * WIDTH / end, 0.38 * HEIGHT / length)
        self._length = length * self._scale
        self._font = caption_font()
        self._backdrop = Image.new("RGB", (WIDTH, HEIGHT), "white")
        friction, pen = learned.get("friction", np.zeros(1)), ImageDraw.Draw(self._backdrop)
        edges = WIDTH / 2 + self._scale * np.linspace(-end, end, len(friction) + 1)
        roughness = friction / max(friction.max(), self._max_force / 10)
        for left, right, share in zip(edges[:-1], edges[1:], roughness, strict=True):
            colour = tuple(int(part) for part in _SLICK + share * (_ROUGH - _SLICK))
            pen.rectangle((left, HEIGHT / 2 + 26, right, HEIGHT / 2 + 42), fill=colour)
        if "friction" in learned:
            pen.text(
                (20, HEIGHT - 44), "track: the learned friction, red is rough", INK, self._font
            )

    def frame(self, caption: str, positions: Floats, efforts: Floats) -> Image.Image:
        (x, theta), (force,) = positions, efforts
        image = self._backdrop.copy()
        pen, cx, cy = ImageDraw.Draw(image), WIDTH / 2 + self._scale * x, HEIGHT / 2
        tx, ty = cx + self._length * math.sin(theta), cy - self._length * math.cos(theta)
        side, push = math.copysign(1, force), 90 * abs(force) / self._max_force
        base = cx + side * 58
        pen.polygon([(base, cy - 11), (base, cy + 11), (base + side * push, cy)], fill=(170,) * 3)
        pen.rounded_rectangle((cx - 52, cy - 26, cx + 52, cy + 26), 8, fill=INK)
        pen.line((cx, cy, tx, ty), fill=_POLE, width=10)
        pen.ellipse((tx - 20, ty - 20, tx + 20, ty + 20), fill=_POLE)
        pen.ellipse((cx - 8, cy - 8, cx + 8, cy + 8), fill="white")
        pen.text((20, 14), caption, INK, self._font)
        return image
