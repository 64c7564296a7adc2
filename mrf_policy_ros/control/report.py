"""A mechanism's model and plan, in words."""

from collections.abc import Iterator

import numpy as np

from mrf_policy_ros.control.model.identification import Identification
from mrf_policy_ros.control.model.likelihood import HORIZON
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel, sample_poses
from mrf_policy_ros.control.planners.trajectory.trajectory import Trajectory
from mrf_policy_ros.control.task import Task


def effort_unit(task: Task, joint: int) -> str:
    return "N" if task.sliders[joint] else "N m"


def describe_model(task: Task, fitted: Identification | None) -> Iterator[str]:
    """A link's own mass cannot be told from its neighbours', so this gives what a joint feels."""
    joints = ", ".join(task.joints)
    motors = ", ".join(
        f"{name} ({kind.name})" if kind.unknowns else name for name, kind in task.actuators.items()
    )
    yield f"Mechanism {task.robot.name}: {joints}; motors on {motors}"
    if fitted is None:
        yield "model: the URDF's, not yet fitted"
        return
    model, urdf = fitted.model, RigidBodyModel.from_urdf(task)
    yield f"model: fitted to {fitted.duration:.1f} s of motion; delay {1000 * model.delay:.0f} ms"
    for joint, name in enumerate(task.joints):
        yield f"{name:<44}{'fitted':>10}{'URDF':>10}"
        ours, theirs = _quantities(model, joint), _quantities(urdf, joint)
        error = f"prediction error {HORIZON:g} s ahead, {'m' if task.sliders[joint] else 'rad'}"
        theirs = {label: value for label, value in theirs.items() if not label.startswith("drive")}
        ours[error], theirs[error] = fitted.prediction_error[:, joint]
        for label, value in ours.items():
            guess = f"{theirs[label]:.3g}" if label in theirs else ""
            yield f"  {label:<43}{value:>9.3g}{guess:>10}".rstrip()


def describe_plan(trajectory: Trajectory | None) -> str:
    if trajectory is None:
        return "plan: none; it explores within the limits"
    peaks = np.abs(trajectory.efforts).max(axis=0) / trajectory.task.effort_limits
    course = f"at the goal after {trajectory.arrival:.2f} s"
    if trajectory.repeats:
        entry = trajectory.entry * trajectory.dt
        course = (
            f"on the cycle after {entry:.2f} s, then round in {trajectory.duration - entry:.2f} s"
        )
    return f"plan: {course}, with at most {peaks.max():.0%} of what a motor can give"


def _quantities(model: RigidBodyModel, joint: int) -> dict[str, float]:
    task, effort = model.task, effort_unit(model.task, joint)
    inertia, speed = ("kg", "m/s") if task.sliders[joint] else ("kg m²", "rad/s")
    mass_matrix = np.linalg.inv(model.mobility(task.start[None])[0])
    weight = np.abs(model.gravity(sample_poses(task, 500))[:, joint]).max()
    quantities = {
        f"inertia at the start, rotor included, {inertia}": mass_matrix[joint, joint],
        f"greatest load of gravity, {effort}": round(weight, 9),
        f"damping, {effort} per {speed}": model.damping[joint],
        f"dry friction, {effort}": model.friction[joint],
    }
    if stiffness := model.springs[joint, 0]:
        quantities[f"spring, {effort} per {speed[:-2]}"] = stiffness
    for driven, (kind, drive, load) in zip(task.driven, model.driven_joints(task), strict=True):
        if driven == joint:
            quantities |= kind.quantities(drive, load, bool(task.sliders[joint]))
    for what, cells in (("load", model.load_map[joint]), ("friction", model.friction_map[joint])):
        if cells.any():
            quantities[f"range of its {what} map, {effort}"] = np.ptp(cells)
    return quantities
