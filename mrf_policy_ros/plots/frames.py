"""An episode as the frames of an animation, whatever the plant."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageFont
from scipy.interpolate import CubicHermiteSpline

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.episode import Episode, Transitions

FRAME_SECONDS = 0.04
MAX_SECONDS = 10.0
WIDTH, HEIGHT = 1120, 640  # twice the GIF's size, for smooth edges
INK = (60, 66, 76)


def caption_font() -> Any:
    return ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 26)


def episode_frames(episode: Episode, canvas_for: Callable[[Floats], Any]) -> list[Image.Image]:
    """`canvas_for` gets each frame's positions, and returns something with a `frame` method."""
    times = np.arange(0, min(episode.times[-1], MAX_SECONDS) + 1e-9, FRAME_SECONDS)
    efforts = episode.actions[np.searchsorted(episode.times[1:-1], times, side="right")]
    path = _path(episode)(times)
    canvas = canvas_for(path)
    frames = [
        canvas.frame(f"episode {episode.number}   {time:.1f} s", positions, sent).reduce(2)
        for time, positions, sent in zip(times, path, efforts, strict=True)
    ]
    palette = frames[0].quantize(64)
    return [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]


def _path(episode: Episode) -> CubicHermiteSpline:
    """The positions between control steps. The velocities say which way round a hinge went."""
    assert episode.task is not None
    steps = Transitions.of([episode]).unwrapped(episode.task)
    moves = (steps.next_states - steps.states)[:, ::2]
    positions = np.cumsum(np.vstack([episode.states[:1, ::2], moves]), axis=0)
    return CubicHermiteSpline(episode.times, positions, episode.states[:, 1::2])
