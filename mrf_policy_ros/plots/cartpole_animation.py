"""Draws an episode frame by frame, from its measured states and what the policy has learned."""

import math

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont
from scipy.interpolate import CubicHermiteSpline

from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.policy import ControlPolicy
from mrf_policy_ros.control.task import wrapped

FRAME_SECONDS = 0.04
MAX_SECONDS = 10.0

_WIDTH, _HEIGHT = 1120, 640  # twice the GIF's size, for smooth edges
_SLICK, _ROUGH = np.array([90, 140, 205]), np.array([201, 79, 69])
_INK, _POLE = (60, 66, 76), (238, 160, 35)


def episode_frames(episode: Episode, policy: ControlPolicy) -> list[Image.Image]:
    canvas = _Canvas(episode, policy)
    times = np.arange(0, min(episode.times[-1], MAX_SECONDS) + 1e-9, FRAME_SECONDS)
    steps = np.searchsorted(episode.times[1:-1], times, side="right")
    frames = [
        canvas.frame(f"episode {episode.number}   {time:.1f} s", x, theta, episode.actions[step, 0])
        for time, (x, theta), step in zip(times, _path(episode)(times), steps, strict=True)
    ]
    palette = frames[0].quantize(64)
    return [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]


def _path(episode: Episode) -> CubicHermiteSpline:
    """(x, theta) between the control steps. The velocities say which way round the pole went."""
    x, v, theta, omega = episode.states.T
    expected = np.diff(episode.times) * (omega[1:] + omega[:-1]) / 2
    theta = np.cumsum([theta[0], *(expected + wrapped(np.diff(theta) - expected))])
    return CubicHermiteSpline(episode.times, np.c_[x, theta], np.c_[v, omega])


class _Canvas:
    def __init__(self, episode: Episode, policy: ControlPolicy) -> None:
        learned, task = policy.parameters(), episode.task or policy.task
        end, self._max_force = task.limits[0, 1], task.effort_limits[0]
        length = learned["pole_length"].item() if "pole_length" in learned else end / 2
        self._scale = min(0.43 * _WIDTH / end, 0.38 * _HEIGHT / length)
        self._length = length * self._scale
        self._font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 26)
        self._backdrop = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
        friction, pen = learned.get("friction", np.zeros(1)), ImageDraw.Draw(self._backdrop)
        edges = _WIDTH / 2 + self._scale * np.linspace(-end, end, len(friction) + 1)
        roughness = friction / max(friction.max(), self._max_force / 10)
        for left, right, share in zip(edges[:-1], edges[1:], roughness, strict=True):
            colour = tuple(int(part) for part in _SLICK + share * (_ROUGH - _SLICK))
            pen.rectangle((left, _HEIGHT / 2 + 26, right, _HEIGHT / 2 + 42), fill=colour)
        if "friction" in learned:
            pen.text(
                (20, _HEIGHT - 44), "track: the learned friction, red is rough", _INK, self._font
            )

    def frame(self, caption: str, x: float, theta: float, force: float) -> Image.Image:
        image = self._backdrop.copy()
        pen, cx, cy = ImageDraw.Draw(image), _WIDTH / 2 + self._scale * x, _HEIGHT / 2
        tx, ty = cx + self._length * math.sin(theta), cy - self._length * math.cos(theta)
        side, push = math.copysign(1, force), 90 * abs(force) / self._max_force
        base = cx + side * 58
        pen.polygon([(base, cy - 11), (base, cy + 11), (base + side * push, cy)], fill=(170,) * 3)
        pen.rounded_rectangle((cx - 52, cy - 26, cx + 52, cy + 26), 8, fill=_INK)
        pen.line((cx, cy, tx, ty), fill=_POLE, width=10)
        pen.ellipse((tx - 20, ty - 20, tx + 20, ty + 20), fill=_POLE)
        pen.ellipse((cx - 8, cy - 8, cx + 8, cy + 8), fill="white")
        pen.text((20, 14), caption, _INK, self._font)
        return image.reduce(2)
