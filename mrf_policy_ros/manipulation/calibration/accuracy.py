"""How far a registration can be trusted: on postures left out, and across the workspace."""

from dataclasses import replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.calibration.registration import (
    CAMERA,
    Equations,
    Estimate,
    Matcher,
)
from mrf_policy_ros.manipulation.placing.frames import moved
from mrf_policy_ros.perception.range_image import Pinhole

_FREE = np.array([0.02] * 3 + [0.02] * 3)  # m and rad: the prior of one cloud's own correction
_LENGTH = 0.02  # of the arm's: the prior of a joint's place in its link
_DRAWS, _WORKSPACE, _HEADROOM = 3000, 200, 0.5  # postures; of them; of the arm's reach


def leave_one_out(equations: Equations, estimate: Estimate, prior: Floats) -> Floats:
    """(postures, unknowns) how the estimate changes without each."""
    count = len(estimate.positions)
    return np.array([equations.step(estimate, prior, without=k) for k in range(count)])


def covariance(equations: Equations, estimate: Estimate, prior: Floats) -> Floats:
    """That of the depth's noise, plus the jackknife's, which sees backlash and a wrong mesh too."""
    steps = leave_one_out(equations, estimate, prior)
    steps -= steps.mean(axis=0)
    return equations.covariance(prior) + (1 - 1 / len(steps)) * steps.T @ steps


def cloud_shift(equations: Equations, posture: int, step: Floats) -> float:
    """How far one cloud must still be moved, rigidly, after `step` of the unknowns.

    It is the root mean square along the normals, in m; NaN for a cloud with no matches.
    """
    pairs = zip(equations.matches, equations.weights, strict=True)
    own = [(each, weights) for each, weights in pairs if each.postures[0] == posture]
    points, normals = (
        np.vstack([getattr(m, name) for m, _ in own]) for name in ("points", "normals")
    )
    distances = np.concatenate([each.distances + each.slopes @ step for each, _ in own])
    weights = np.concatenate([weights for _, weights in own])
    slopes = np.hstack([normals, np.cross(points, normals)])
    spread = np.linalg.inv(slopes.T * weights @ slopes + np.diag(_FREE**-2))
    twist = -spread @ (slopes.T * weights @ distances)
    return (
        float(np.sqrt(np.average((slopes @ twist) ** 2, weights=weights)))
        if weights.any()
        else np.nan
    )


def hand_slopes(estimate: Estimate, camera: Pinhole) -> Floats:
    """(k, 3, unknowns) how the hand misses a point that the camera shows from home.

    The points are spread over where the hand can grasp: in view, and not far above the table.
    """
    arm = estimate.arm
    low, high = arm.limits
    drawn = np.random.default_rng(0).uniform(low, high, (_DRAWS, len(arm.joints)))
    points = arm.hand_pose(drawn)[:, :3] @ np.array([0, 0, arm.hand.standoff, 1])
    home = replace(estimate, positions=arm.all_positions(arm.home[None]))
    heights = (points[:, 2] - arm.base[2] - arm.table_height) / arm.reach
    is_low = (heights > 0) & (heights < _HEADROOM)
    is_seen = camera.pixels(moved(np.linalg.inv(home.cameras[0]), points)) >= 0
    order = np.lexsort((~is_seen, ~is_low))
    kept = order[: np.clip(np.sum(is_low & is_seen), _WORKSPACE // 10, _WORKSPACE)]
    there = replace(estimate, positions=arm.all_positions(drawn[kept]))
    twists = home.camera_twists - there.link_twists[:, there.index(arm.tool_link)]
    return twists[:, :3] + np.cross(twists[:, 3:], points[kept, :, None], axis=1)


def hand_error(slopes: Floats, spread: Floats) -> float:
    """The root mean square, in m, that the covariance `spread` gives."""
    return float(np.sqrt(np.einsum("kia,ab,kib->", slopes, spread, slopes) / len(slopes)))


def effect_of_lengths(
    estimate: Estimate, matcher: Matcher, prior: Floats, camera: Pinhole, gate: float
) -> float:
    """How far the hand would move, in m, were the links' lengths fitted too.

    A sibling's URDF has the right shapes, nearly, and other lengths.
    """
    estimate = replace(estimate, frees_lengths=True)
    prior = np.append(prior, np.full(3 * len(estimate.offsets), _LENGTH * estimate.arm.reach))
    equations, slopes = (
        Equations.of(matcher(estimate, gate), gate / 2),
        hand_slopes(estimate, camera),
    )
    step = equations.step(estimate, prior)
    return hand_error(slopes, np.outer(step, step))


def least_known_joint(slopes: Floats, spread: Floats) -> int:
    """The one whose offset adds most to the hand's error."""
    gains = np.sum((slopes @ spread) ** 2, axis=(0, 1)) / np.diag(spread)
    return int(gains[CAMERA:].argmax())
