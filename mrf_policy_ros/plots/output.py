"""Writes figures and animations atomically, with no window and no global pyplot state."""

import io
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from PIL.Image import Image

from mrf_policy_ros.storage.files import write_atomically


def save_figure(figure: Figure, path: Path, dpi: int = 110) -> None:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi)
    write_atomically(path, buffer.getvalue())


def save_animation(frames: Sequence[Image], path: Path, frame_seconds: float) -> None:
    """A looping GIF."""
    buffer = io.BytesIO()
    frames[0].save(
        buffer,
        format="GIF",
        save_all=True,
        append_images=frames[1:],
        duration=round(1000 * frame_seconds),
        loop=0,
    )
    write_atomically(path, buffer.getvalue())
