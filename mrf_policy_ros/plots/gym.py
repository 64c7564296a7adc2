"""The pictures of a Gymnasium run: its learning curve, and its last episode."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from PIL import Image

from mrf_policy_ros.control.episode import Episode, Transitions
from mrf_policy_ros.control.run_folder import RunFolder
from mrf_policy_ros.plots.output import save_animation, save_figure

_FRAME_SECONDS = 0.06
_TRACE_FRAMES = 60
_LARGEST_FILM = (480, 480)


def save_pictures(folder: RunFolder, film: Sequence[NDArray[Any]]) -> None:
    """`film` is the environment's own pictures of the last episode. Without any, its traces."""
    returns = []
    for episode in folder.episodes():
        returns.append(float(Transitions.of([episode]).rewards.sum()))
    save_figure(learning_curve(episode.environment, returns), folder.curve_path)
    frames = [_shrunk(picture) for picture in film] or trace_frames(episode)
    save_animation(frames, folder.animation_path, _FRAME_SECONDS)


def learning_curve(task: str, returns: Sequence[float]) -> Figure:
    figure = Figure(figsize=(4.8, 3.6), constrained_layout=True)
    axes = figure.add_subplot()
    axes.plot(np.arange(len(returns)) + 1, returns, "o-", markersize=4)
    axes.set(title=_literal(task), xlabel="episode", ylabel="return, while exploring")
    axes.set_xlim(0.5, len(returns) + 0.5)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure


def trace_frames(episode: Episode) -> list[Image.Image]:
    """Each observed coordinate, the action and the reward, drawn as the episode unfolds."""
    traces = {f"observation {axis}": values for axis, values in enumerate(episode.states.T)}
    assert episode.rewards is not None
    traces |= {"action": episode.actions[:, 0], "reward": episode.rewards}
    figure = Figure(figsize=(6, 0.7 + 0.9 * len(traces)), dpi=90, constrained_layout=True)
    canvas, panels = FigureCanvasAgg(figure), figure.subplots(len(traces), sharex=True)
    lines = []
    for axes, (name, values) in zip(panels, traces.items(), strict=True):
        axes.plot(values, color="0.85", linewidth=1)
        axes.set_ylabel(name, fontsize=8)
        lines += axes.plot([], [], "o-", markersize=5, markevery=[-1], animated=True)
    panels[0].set_title(f"{_literal(episode.environment)}: return {episode.rewards.sum():.6g}")
    panels[-1].set_xlabel("step")
    figure.align_ylabels()
    canvas.draw()
    backdrop, frames = canvas.copy_from_bbox(figure.bbox), []
    for step in np.unique(np.linspace(0, len(episode), _TRACE_FRAMES).astype(int)):
        canvas.restore_region(backdrop)
        for axes, line, values in zip(panels, lines, traces.values(), strict=True):
            shown = values[: step + 1]
            line.set_data(np.arange(len(shown)), shown)
            axes.draw_artist(line)
        frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    palette = frames[-1].quantize(32)
    return [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]


def _shrunk(picture: NDArray[Any]) -> Image.Image:
    image = Image.fromarray(np.asarray(picture, np.uint8)).convert("RGB")
    image.thumbnail(_LARGEST_FILM)
    return image


def _literal(text: str) -> str:
    return text.replace("$", r"\$")
