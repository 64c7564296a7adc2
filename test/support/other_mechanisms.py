"""Mechanisms of other kinds than the built-ins, each as a URDF and the rest of its task file."""

from mrf_policy_ros.control import Task
from mrf_policy_ros.tasks.mechanisms import BUILT_IN, task_path
from support.mechanisms import joint, limit, link, urdf, write_task

X, Y, Z = (1, 0, 0), (0, 1, 0), (0, 0, 1)


def rod(name, mass, length, along=(0, 0, -1)):
    inertia = [mass * length**2 * (0.001 if part else 1 / 12) for part in along]
    return link(name, mass, [length / 2 * part for part in along], inertia)


def disc(name, mass, radius):
    """About its y axis."""
    return link(name, mass, inertia=[mass * radius**2 * share for share in (0.26, 0.5, 0.26)])


def hinge(name, parent, child, xyz=(0, 0, 0), axis=Y, rpy=(0, 0, 0), within=None, speed=0):
    if within is None:
        return joint(name, "continuous", parent, child, xyz, axis, rpy)
    return joint(name, "revolute", parent, child, xyz, axis, rpy, limit(-within, within, speed))


def slider(name, parent, child, within, xyz=(0, 0, 0), axis=X, rpy=(0, 0, 0), speed=0):
    return joint(name, "prismatic", parent, child, xyz, axis, rpy, limit(-within, within, speed))


OTHERS = {
    "cartpole": (
        urdf(
            *(slider("cart", "base", "a", 0.5, speed=4), link("a", 0.6)),
            *(hinge("pole", "a", "b"), rod("b", 0.15, 0.6)),
        ),
        "actuators: {cart: 10}\ngoal: {cart: 0, pole: 3.14159}",
    ),
    "reaction_wheel": (
        urdf(
            *(hinge("pole", "base", "a"), rod("a", 0.1, 0.15)),
            *(hinge("wheel", "a", "b", (0, 0, -0.15)), disc("b", 0.1, 0.08)),
        ),
        "actuators: {wheel: 0.12}\ngoal: {pole: 3.14159}\nspeed_limits: {wheel: 300}",
    ),
    "weak_pendulum": (
        urdf(hinge("pivot", "base", "a"), rod("a", 1.0, 0.6)),
        "actuators: {pivot: 1.8}\ngoal: {pivot: 3.14159}",
    ),
    "two_link_arm": (
        urdf(
            *(hinge("shoulder", "base", "a", within=2.8, speed=6), rod("a", 1.0, 0.35)),
            *(hinge("elbow", "a", "b", (0, 0, -0.35), within=2.5, speed=8), rod("b", 0.6, 0.3)),
        ),
        "actuators: {elbow: 4, shoulder: 12}\ngoal: {shoulder: 2, elbow: -1}",
    ),
    "tilted_furuta": (
        urdf(
            *(joint("mount", "fixed", "base", "stand", rpy=(0.08, 0, 0.7)), link("stand")),
            *(hinge("arm", "stand", "a", axis=(0, 0, -1)), rod("a", 0.3, 0.22, X)),
            *(hinge("pole", "a", "b", (0.22, 0, 0), Z, (0, 1.5708, 0)), rod("b", 0.12, 0.33, X)),
        ),
        "actuators: {arm: 0.5}\ngoal: {pole: 3.14159}\nstart: {arm: 1.5708}",
    ),
    "ball_and_beam": (
        urdf(
            hinge("beam", "base", "a", within=0.5),
            link("a", 0.5, inertia=(0.001, 0.04, 0.04)),
            *(slider("ball", "a", "b", 0.5), link("b", 0.1, inertia=[2e-5] * 3)),
        ),
        "actuators: {beam: 2}\ngoal: {beam: 0, ball: 0.2}",
    ),
    "gymnast": (
        urdf(
            *(hinge("hands", "base", "a"), rod("a", 0.5, 0.25)),
            *(hinge("shoulders", "a", "b", (0, 0, -0.25)), rod("b", 0.8, 0.3)),
            *(hinge("hips", "b", "c", (0, 0, -0.3), within=2.6), rod("c", 0.6, 0.4)),
        ),
        "actuators: {shoulders: 8, hips: 5}\ngoal: {hands: 3.14159, shoulders: 0, hips: 0}",
    ),
    "lift_and_boom": (
        urdf(
            *(slider("lift", "base", "a", 0.3, axis=Z, speed=1.5), link("a", 2.0)),
            *(hinge("boom", "a", "b", within=1.4, speed=6), rod("b", 0.8, 0.5, X)),
        ),
        "actuators: {lift: 70, boom: 6}\nstart: {lift: -0.1}\ngoal: {lift: 0.2, boom: -0.9}",
    ),
    "six_joint_arm": (
        urdf(
            *(hinge("j1", "base", "a", axis=Z, within=3, speed=3), rod("a", 2, 0.2, Z)),
            *(hinge("j2", "a", "b", (0, 0, 0.2), within=2, speed=3), rod("b", 2, 0.35, Z)),
            *(hinge("j3", "b", "c", (0, 0, 0.35), within=2.5, speed=3), rod("c", 1, 0.3, Z)),
            *(hinge("j4", "c", "d", (0, 0, 0.3), Z, within=3, speed=5), link("d", 0.4)),
            *(hinge("j5", "d", "e", (0, 0, 0.05), within=2, speed=5), link("e", 0.3, (0, 0, 0.05))),
            *(hinge("j6", "e", "f", (0, 0, 0.1), Z, within=3, speed=5), link("f", 0.2)),
        ),
        "actuators: {j1: 20, j2: 40, j3: 20, j4: 3, j5: 3, j6: 2}\n"
        "goal: {j1: 1, j2: 0.7, j3: 1, j4: -1, j5: 0.8, j6: 1.5}",
    ),
    # Those below were added after the method's constants were set.
    "two_poles_on_a_cart": (
        urdf(
            *(slider("cart", "base", "a", 1.0), link("a", 1.2)),
            *(hinge("long", "a", "b"), rod("b", 0.2, 0.8)),
            *(hinge("short", "a", "c"), rod("c", 0.08, 0.3)),
        ),
        "actuators: {cart: 40}\ngoal: {cart: 0, long: 3.14159, short: 3.14159}",
    ),
    "tower_crane": (
        urdf(
            *(hinge("slew", "base", "a", axis=Z, within=2.5, speed=2), rod("a", 3, 1.2, X)),
            *(slider("trolley", "a", "b", 0.4, (0.7, 0, 0), speed=1), link("b", 0.5)),
            *(hinge("sway", "b", "c", axis=X, within=1), link("c", 0.02, inertia=[1e-5] * 3)),
            *(hinge("swing", "c", "d", within=1), link("d", 0.6, (0, 0, -0.7), [1e-3] * 3)),
        ),
        "actuators: {slew: 10, trolley: 8}\ngoal: {slew: 1.5, trolley: 0.25, sway: 0, swing: 0}",
    ),
    "cartpole_on_a_slope": (
        urdf(
            *(slider("cart", "base", "a", 0.7, rpy=(0, -0.25, 1.0), speed=5), link("a", 2.0)),
            *(hinge("pole", "a", "b", rpy=(0, 0.25, 0)), rod("b", 0.3, 0.9)),
        ),
        "actuators: {cart: 30}\ngoal: {cart: 0.2, pole: 3.14159}",
    ),
    "pendulum_on_an_arm": (
        urdf(
            *(hinge("shoulder", "base", "a", axis=Z, within=2.5), rod("a", 0.8, 0.25, X)),
            *(hinge("elbow", "a", "b", (0.25, 0, 0), Z, within=2.5), rod("b", 0.4, 0.2, X)),
            *(hinge("pole", "b", "c", (0.2, 0, 0), X), rod("c", 0.1, 0.4)),
        ),
        "actuators: {shoulder: 3, elbow: 1}\ngoal: {shoulder: 0, elbow: 0, pole: 3.14159}",
    ),
    "slow_reaction_wheel": (
        urdf(
            *(hinge("pole", "base", "a", axis=X), rod("a", 0.25, 0.25)),
            *(hinge("wheel", "a", "b", (0, 0, -0.25), rpy=(0, 0, 1.5708)), disc("b", 0.2, 0.12)),
        ),
        "actuators: {wheel: 0.3}\ngoal: {pole: 3.14159}\nepisode_duration: 8",
    ),
}


def named_task(name, folder):
    """A built-in, or one of these."""
    return Task.load(task_path(name) if name in BUILT_IN else write_task(folder, *OTHERS[name]))
