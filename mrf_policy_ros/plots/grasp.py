"""Q-values on a cloud, with the hand at its best grasp, as in the paper's Table 2."""

import itertools
import math
import textwrap
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.grasping.finger_tables import finger_outline
from mrf_policy_ros.manipulation.grasping.grasp import Grasp, GraspPlan
from mrf_policy_ros.manipulation.hand import Hand

_PANEL = 3.6  # inches
_COLOURS = "viridis"
_CIRCLE = np.array([(math.cos(a), math.sin(a)) for a in np.linspace(0, 2 * math.pi, 24)])


def plot_plans(plans: Sequence[tuple[str, GraspPlan]], hand: Hand, columns: int = 4) -> Figure:
    """A titled panel for each plan, row by row. Each panel's colours span its own Q-values."""
    columns = min(columns, len(plans))
    rows = math.ceil(len(plans) / columns)
    side = _PANEL * (1.5 if len(plans) == 1 else 1)
    figure = Figure(figsize=(side * columns + 0.8, side * rows), constrained_layout=True)
    panels = figure.subplots(rows, columns, squeeze=False).ravel()
    for axes in panels:
        axes.set_axis_off()
    for axes, (title, plan) in zip(panels, plans, strict=False):
        _draw_plan(axes, plan, hand, title)
    scale = ScalarMappable(Normalize(0, 1), _COLOURS)
    bar = figure.colorbar(scale, ax=panels, ticks=[0, 1], shrink=0.7 / rows, label="Q-value")
    bar.set_ticklabels(["restart", "highest"])
    return figure


def draw_hand(axes: Axes, hand: Hand, grasp: Grasp, screen: Floats) -> None:
    """The hand at its preshape, translucent. `screen`, (3, 3), has rows right, up and away."""
    base = grasp.hand_pose
    links = [(link @ base.axes.T + base.position) @ screen.T for link in hand_links(hand, grasp)]
    for link in sorted(links, key=lambda link: -link[:, 2].mean()):
        corners = link[ConvexHull(link[:, :2], qhull_options="QJ").vertices, :2]
        axes.add_patch(Polygon(corners, facecolor="#b8c2d0", edgecolor="#39465a", alpha=0.4))


def _draw_plan(axes: Axes, plan: GraspPlan, hand: Hand, title: str) -> None:
    verdict = f"score {plan.grasps[0].score:.2f}" if plan.grasps else plan.reason or "no grasp"
    lines = [*textwrap.wrap(title, 45), *textwrap.wrap(verdict, 45)]
    axes.set_title("\n".join(lines).replace("$", r"\$"), fontsize=9)
    if len(plan.points) == 0:
        return
    screen = _screen(plan)
    x, y, depth = screen @ plan.points.T
    order = np.lexsort([-depth, plan.values > 0])  # nothing hides a point worth reaching for
    shares = plan.values[order] / max(plan.values.max(), 1e-9)
    size = np.clip((1 / max(np.ptp(x), np.ptp(y), 0.3)) ** 2, 1, 12)
    axes.scatter(x[order], y[order], size, shares, cmap=_COLOURS, vmin=0, vmax=1, linewidths=0)
    if plan.grasps:
        draw_hand(axes, hand, plan.grasps[0], screen)
        axes.plot(*screen[:2] @ plan.grasps[0].position, "+", color="red", markersize=9)
    axes.set_aspect("equal", adjustable="datalim")


def _screen(plan: GraspPlan) -> Floats:
    """The sensor's view, upright, swung aside so that the hand does not hide what it grasps."""
    sight = plan.points.mean(axis=0) - plan.viewpoint
    sight /= np.linalg.norm(sight) + 1e-12
    # Without a table, guess: a frame that looks along z is optical, with y down.
    guess = np.array([0.0, -1, 0] if abs(sight[2]) > 0.7 else [0, 0, 1.0])
    up = guess if plan.table is None or abs(plan.table.normal @ sight) > 0.98 else plan.table.normal
    if plan.grasps:
        swings = Rotation.from_rotvec(np.radians([0, -25, 25, -50, 50])[:, None] * up).apply(sight)
        sight = swings[np.argmin(np.maximum(np.abs(swings @ plan.grasps[0].axes[:, 2]), 0.5))]
    right = np.cross(sight, up)
    right /= np.linalg.norm(right) + 1e-12
    return np.array([right, np.cross(right, sight), sight])


def hand_links(hand: Hand, grasp: Grasp) -> Iterator[Floats]:
    """Points in the base's frame whose hulls are the palm and each finger's links."""
    rim = hand.palm_radius * _CIRCLE
    yield np.array([(x, y, z) for x, y in rim for z in (0, hand.palm_height)])
    outline = finger_outline(hand, np.array([grasp.preshape]))[0]
    for offset, side in zip(hand.finger_offsets, hand.finger_sides, strict=True):
        faces = offset - hand.finger_width / 2, offset + hand.finger_width / 2
        for ends in itertools.pairwise(outline):
            section = np.vstack([end + hand.finger_radius * _CIRCLE for end in ends])
            yield np.array([(x, side * reach, z) for reach, z in section for x in faces])
