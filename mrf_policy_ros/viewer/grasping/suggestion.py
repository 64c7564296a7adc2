"""From a click on an object to a grasp that the hand could carry out there."""

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.grasping.clearance import feasible_grasps
from mrf_policy_ros.manipulation.grasping.grasp import Grasp
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.surface import Surface, ball_moments, rotated_about_z
from mrf_policy_ros.viewer.grasping.scenes import OpenScene

_SNAP = 0.015  # m from a click to an object, at most
_PART = 0.018  # m: a ball of this radius holds a stretch of a handle, and little of its body
_TURNS = np.radians([0, 30, -30, 60, -60, 90])


def suggested_grasp(click: Floats, opened: OpenScene, hand: Hand) -> tuple[Grasp, str | None]:
    """The grasp at `click`, (3,), with the fingers across the part; and why none fits, if so."""
    site, scene = opened.object_point_near(click, _SNAP), opened.scene
    assert scene is not None
    frames, priors = _frames_along_part(site, Surface(opened.object_points, scene.sensor))
    candidates = [
        Grasp.for_hand(Pose.from_axes(site, frame), prior, hand)
        for frame, prior in zip(frames, priors, strict=True)
    ]
    answers = [
        feasible_grasps([each], hand, scene.obstacles, scene.table, scene.sensor, limit=1)
        for each in candidates
    ]
    if fitted := [grasp for grasps, _ in answers for grasp in grasps]:
        return max(fitted, key=lambda grasp: grasp.score), None
    return candidates[0], answers[0][1]


def _frames_along_part(site: Floats, surface: Surface) -> tuple[Floats, Floats]:
    """Frames (k, 3, 3), the first with x along the part. On a long part, others score less."""
    frame = surface.frames(site[None])[0]
    scatter = ball_moments(site[None], surface.points, _PART).scatters[0]
    (across, along), axes = np.linalg.eigh(frame[:, :2].T @ scatter @ frame[:, :2])
    angles = np.arctan2(axes[1, 1], axes[0, 1]) + _TURNS
    elongation = 1 - across / max(along, 1e-12)
    frames = rotated_about_z(frame[None].repeat(len(angles), axis=0), angles)
    return frames, 1 - elongation * np.abs(np.sin(_TURNS))
