"""A first estimate of the drives whose numbers the user does not give, for the fit to start from.

In the command's own unit the law is linear, so for each delay it regresses a drive's error on the
effort that the URDF's links need, and on the joint's acceleration, speed and direction.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.actuators.actuator import Drive
from mrf_policy_ros.control.model.drive_unknowns import QUICKEST
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel
from mrf_policy_ros.control.model.sampled import DELAYS, SampledMotion, blurred

_HEAVIEST_ROTOR = 50.0  # times the links' inertia. Behind more, they make no difference.


def regress_drives(
    urdf: RigidBodyModel, motions: Sequence[SampledMotion]
) -> tuple[RigidBodyModel, int]:
    """`urdf` with such drives' gains and their joints' losses, and the delay's place in DELAYS."""
    task = urdf.task
    unknown = [
        (a, each) for a, each in enumerate(task.actuators.values()) if "gain" in each.unknowns
    ]
    if not unknown:
        return urdf, 0
    fits = [_fits(urdf, motions, a) for a, _ in unknown]
    best = int(np.sum([np.log(misfits + 1e-300) for _, misfits in fits], axis=0).argmin())
    drives, (rotor, damping, friction) = (
        list(urdf.drives),
        np.array([urdf.rotor, urdf.damping, urdf.friction]),
    )
    for (a, actuator), (weights, _) in zip(unknown, fits, strict=True):
        joint, (light, heavy, drag, dry) = task.driven[a], weights[best]
        inertia = urdf.least_inertia[joint]
        least = max(
            drag / QUICKEST, actuator.is_servo / QUICKEST**2, 1e-3 * inertia / drives[a].gain
        )
        heavy = max(heavy, least / inertia - light)
        if actuator.sets_motion and not actuator.is_servo:  # no load shows in its speed
            light, heavy = 0.0, light + heavy
        if actuator.is_servo:  # a delay that is a little too long would leave it ringing
            drag = max(drag, np.sqrt((light + heavy) * inertia))
        gain = 1 / (light + heavy / (1 + _HEAVIEST_ROTOR))
        rotor[joint] = gain * heavy * inertia * _HEAVIEST_ROTOR / (1 + _HEAVIEST_ROTOR)
        is_regulated = "speed_gain" in actuator.unknowns
        drives[a] = Drive(gain, speed_gain=is_regulated * gain * max(drag, 1e-3))
        damping[joint], friction[joint] = (not is_regulated) * gain * drag, gain * dry
    return replace(
        urdf, drives=tuple(drives), rotor=rotor, damping=damping, friction=friction
    ), best


def _fits(
    urdf: RigidBodyModel, motions: Sequence[SampledMotion], actuator: int
) -> tuple[Floats, Floats]:
    """For each delay, the four weights and the residual.

    The first two are of the links alone, and of the links behind the heaviest rotor.
    """
    task, joint = urdf.task, urdf.task.driven[actuator]
    designs, parts = [], []
    for motion in motions:
        links, (position, speed) = (
            motion.link_efforts(urdf)[:, joint],
            motion.states[:, 2 * joint : 2 * joint + 2].T,
        )
        rotor = _HEAVIEST_ROTOR * urdf.least_inertia[joint] * motion.accelerations[:, joint]
        slip = np.tanh(speed / (0.02 * task.travel[joint]))
        designs.append(
            blurred(np.column_stack([links, (links + rotor) / (1 + _HEAVIEST_ROTOR), speed, slip]))
        )
        parts.append(
            blurred(motion.commands[..., actuator] - task.servos[actuator] * position[:, None])
        )
    design, errors = np.concatenate(designs), np.concatenate(parts)
    # A constant error, as from a servo's zero, is no part of these.
    design, errors = design - design.mean(axis=0), errors - errors.mean(axis=0)
    sizes = np.linalg.norm(design, axis=0) + 1e-300
    basis, triangle = np.linalg.qr(design / sizes)
    weights = (
        np.array([nnls(triangle, basis.T @ errors[:, k])[0] for k in range(len(DELAYS))]) / sizes
    )
    return weights, ((design @ weights.T - errors) ** 2).sum(axis=0)
