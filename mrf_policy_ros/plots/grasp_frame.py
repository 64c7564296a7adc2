"""Draws the grasp frame for the manual: `python -m mrf_policy_ros.plots.grasp_frame FILE.png`."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.grasping.grasp import Grasp
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.plots.grasp import draw_hand
from mrf_policy_ros.plots.output import save_figure

_AXES = {
    "x: along the handle": "#c62828",
    "y: the fingers close": "#2e7d32",
    "z: approach": "#1565c0",
}
_HANDLE_RADIUS, _ARROW = 0.011, 0.11  # m


def plot_grasp_frame(hand: Hand) -> Figure:
    """The hand about to close on a bar, seen along x and along y."""
    grasp = Grasp.for_hand(Pose.from_axes(np.zeros(3), np.eye(3)), 1.0, hand)
    figure = Figure(figsize=(10, 3.3), constrained_layout=True)
    for axes, upward in zip(figure.subplots(1, 2), (1, 0), strict=True):
        screen = np.eye(3)[[2, upward, 1 - upward]]
        draw_hand(axes, hand, grasp, screen)
        _draw_handle(axes, screen)
        for direction, (label, colour) in zip(screen[:2].T, _AXES.items(), strict=True):
            if direction.any():
                tip = _ARROW * direction
                axes.arrow(0, 0, *tip, color=colour, width=0.0012, zorder=4)
                axes.text(*tip + 0.012, label, color=colour, ha="center")
        poses = {"pregrasp": grasp.pregrasp, "hand_pose": grasp.hand_pose, "grasp": grasp}
        for topic, pose in poses.items():
            z = pose.position[2]
            axes.plot([z, z], [0, -0.12], "o:", color="black", markevery=[0], lw=0.8, zorder=5)
            axes.text(z, -0.135, topic, family="monospace", ha="center")
        axes.set(aspect="equal", xlim=(-0.27, 0.17), ylim=(-0.15, 0.14))
        axes.set_axis_off()
    return figure


def _draw_handle(axes: Axes, screen: Floats) -> None:
    angles = np.linspace(0, 2 * np.pi, 40)
    rim = _HANDLE_RADIUS * np.column_stack([np.sin(angles), 1 + np.cos(angles)])
    ends = np.where(np.sin(angles) > 0, 0.07, -0.07)
    axes.fill(*screen[:2] @ np.column_stack([ends, rim]).T, color="#f2994a", zorder=0)


if __name__ == "__main__":
    save_figure(plot_grasp_frame(Hand()), Path(sys.argv[1]))
