"""A plan drawn on the camera's own picture."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.spatial import ConvexHull

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.grasping.grasp import GraspPlan
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.perception.camera_image import CameraImage
from mrf_policy_ros.plots.grasp import hand_links


def plot_photos(panels: Sequence[tuple[str, CameraImage, GraspPlan]], hand: Hand) -> Figure:
    """The points where the policy closes, and the fingers at the best grasp, side by side."""
    figure = Figure(figsize=(3.6 * len(panels), 3), constrained_layout=True)
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, image, plan) in zip(row, panels, strict=True):
        axes.set_title(title, fontsize=10)
        _draw(axes, image, plan, hand)
    return figure


def _draw(axes: Axes, image: CameraImage, plan: GraspPlan, hand: Hand) -> None:
    def pixels(points: Floats) -> Floats:
        places = (points - plan.viewpoint) @ image.projection.T
        return places[:, :2] / places[:, 2:]

    axes.imshow(image.pixels)
    axes.set_axis_off()
    x, y = pixels(plan.points[plan.values > 0]).T
    axes.scatter(x, y, 5, "#19e65a", linewidths=0, zorder=3)
    for grasp in plan.grasps[:1]:
        base = grasp.hand_pose
        for link in list(hand_links(hand, grasp))[1:]:  # the palm would hide the object
            flat = pixels(link @ base.axes.T + base.position)
            outline = flat[ConvexHull(flat, qhull_options="QJ").vertices]
            axes.fill(*outline.T, facecolor="white", edgecolor="#39465a", alpha=0.6)
    middle = pixels(plan.points).mean(axis=0) if len(plan.points) else np.zeros(2)
    rows, columns = 0.75 * np.array(image.pixels.shape[:2])
    width = min(columns, 4 * rows / 3)
    left, top = np.clip(middle - [width / 2, rows / 2], 0, [columns / 0.75 - width, rows / 3])
    axes.set(xlim=(left, left + width), ylim=(top + rows, top))
