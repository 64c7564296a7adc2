"""A plain antipodal sampler for a parallel jaw, as a baseline. It is untuned."""

import numpy as np

from mrf_policy_ros.manipulation.grasping.grasp import Grasp, GraspPlan
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.scene import Scene
from mrf_policy_ros.perception.surface import unit
from mrf_policy_ros.sim.tabletop.jaw import JAW

PAIRS, TRIED = 20_000, 300
TIP = JAW.knuckle_height + JAW.inner_length + JAW.outer_length
GAP = JAW.knuckle_reach - JAW.finger_radius


def antipodal_plan(scene: Scene, rng: np.random.Generator) -> GraspPlan:
    """The pair of points whose normals best oppose each other, of those that the jaw can reach."""
    if not scene.clusters or scene.table is None:
        return GraspPlan(reason="no object")
    points, inward = scene.clusters[0].points, scene.clusters[0].own_frames[:, :, 2]
    one, other = rng.integers(len(points), size=(2, PAIRS))
    spans = points[other] - points[one]
    ys, widths = unit(spans), np.linalg.norm(spans, axis=1)
    opposition = np.minimum((inward[one] * ys).sum(axis=1), -(inward[other] * ys).sum(axis=1))
    opposition[(widths < 0.005) | (widths > 2 * GAP - 0.005)] = -1
    for pair in np.argsort(-opposition)[:TRIED]:
        y, middle = ys[pair], (points[one[pair]] + points[other[pair]]) / 2
        for towards in (-scene.table.normal, middle - scene.sensor):
            z = unit(towards - (towards @ y) * y)
            pose = Pose.from_axes(middle, np.column_stack([np.cross(y, z), y, z]))
            for depth in (0.02, 0.01, 0.003):
                grasp = Grasp(pose.position, pose.orientation, 1.0, TIP - depth, 0.0, 0.08)
                if is_clear(grasp, scene):
                    return GraspPlan((grasp,))
    return GraspPlan(reason="no pair can be reached")


def is_clear(grasp: Grasp, scene: Scene) -> bool:
    base, outer = grasp.hand_pose, JAW.knuckle_reach + JAW.finger_radius
    x, y, z = ((scene.obstacles - base.position) @ base.axes).T
    palm = (np.hypot(x, y) < JAW.palm_radius) & (z < JAW.palm_height)
    fingers = (abs(x) < JAW.finger_width / 2) & (abs(y) > GAP) & (abs(y) < outer) & (z < TIP)
    corners = [(a * 0.02, b * outer, c) for a in (-1, 1) for b in (-1, 1) for c in (0, TIP)]
    lowest = scene.table.height(np.array(corners) @ base.axes.T + base.position).min()
    return lowest > 0 and not (palm | fingers).any()
