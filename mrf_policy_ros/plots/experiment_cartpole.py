"""The figures of the cart-pole experiment."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.plots.experiment import draw_bars, draw_curves


def draw_learning_curves(rewards: Mapping[str, Floats], episode_duration: float) -> Figure:
    """`rewards` are (trials, episodes). An episode stands at the experience that preceded it."""
    panels: dict[str, dict[str, Floats]] = {}
    for name, samples in rewards.items():
        panels.setdefault(_panel_of(name), {})[name] = samples
    figure = Figure(figsize=(4 * len(panels), 3.8), layout="constrained")
    row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, curves) in zip(row, panels.items(), strict=True):
        episodes = next(iter(curves.values())).shape[1]
        draw_curves(axes, episode_duration * np.arange(episodes), curves)
        axes.set(title=title, xlabel="learning time, s", ylim=(0, 0.9))
    row[0].set_ylabel("reward per step")
    return figure


def draw_rewards(rewards: Mapping[str, Floats]) -> Figure:
    """`rewards` are (trials,)."""
    figure = Figure(figsize=(7, 1 + 0.3 * len(rewards)), layout="constrained")
    axes = figure.subplots()
    draw_bars(axes, rewards, digits=3)
    axes.set_xlabel("reward per step in the last five episodes")
    return figure


def _panel_of(name: str) -> str:
    if name.startswith("planner"):
        return "Algorithm 2 on a fitted model"
    if name in ("cmaes", "random") or "lstd" in name:
        return "Search without a model"
    return "Search in a fitted model"
