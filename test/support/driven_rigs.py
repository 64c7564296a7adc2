"""Mechanisms with DC motors, steppers and servos: a URDF, a task, and the true drives."""

from mrf_policy_ros.control import Task
from support.drives import DCMotor, Servo, SpeedLoop, Stepper
from support.mechanisms import link, urdf, write_task
from support.mujoco_plant import MujocoPlant
from support.other_mechanisms import X, Y, Z, hinge, named_task, rod, slider

UP = 3.14159


def cart(mass, pole, length, within, speed):
    return urdf(
        *(slider("cart", "base", "a", within, speed=speed), link("a", mass)),
        *(hinge("pole", "a", "b"), rod("b", pole, length)),
    )


def rotary(arm, reach, pole, length, speed=0):
    return urdf(
        *(hinge("arm", "base", "a", axis=Z, within=2.3, speed=speed), rod("a", arm, reach, X)),
        *(hinge("pole", "a", "b", (reach, 0, 0), X), rod("b", pole, length)),
    )


def gantry(drop, speed):
    return urdf(
        *(slider("x", "base", "a", 0.4, speed=speed), link("a", 1.5)),
        *(slider("y", "a", "b", 0.3, axis=Y, speed=speed), link("b", 0.5)),
        *(hinge("sway", "b", "c", within=1), link("c", 0.01, inertia=[1e-5] * 3)),
        *(hinge("swing", "c", "d", axis=X, within=1), link("d", 0.3, (0, 0, -drop), [2e-4] * 3)),
    )


ARM = urdf(
    *(hinge("shoulder", "base", "a", within=2.2, speed=5), rod("a", 0.15, 0.15)),
    *(hinge("elbow", "a", "b", (0, 0, -0.15), within=2.2, speed=5), rod("b", 0.1, 0.15)),
)
ACROSS = "start: {x: -0.2, y: -0.15}\ngoal: {x: 0.2, y: 0.15, sway: 0, swing: 0}"

DRIVEN = {
    "volt_rotary": (
        rotary(0.095, 0.085, 0.024, 0.129),
        f"actuators: {{arm: {{command: voltage, limit: 10}}}}\ngoal: {{arm: 0, pole: {UP}}}",
        {"arm": DCMotor(10, 0.05, 240, dead_band=0.06)},
    ),
    "pwm_cart": (
        cart(0.5, 0.12, 0.5, 0.45, 3),
        f"actuators: {{cart: {{command: voltage, limit: 255}}}}\ngoal: {{cart: 0, pole: {UP}}}",
        {"cart": DCMotor(255, 22, 2.2, dead_band=0.1, rotor=0.6)},
    ),
    "volt_gantry": (
        gantry(0.4, 1),
        "actuators: {x: {command: voltage, limit: 24}, y: {command: voltage, limit: 1}}\n" + ACROSS,
        {"x": DCMotor(24, 120, 0.8, 0.05, rotor=1.5), "y": DCMotor(1, 15, 1.0, 0.08, rotor=0.5)},
    ),
    "stepper_cart": (
        cart(0.3, 0.05, 0.35, 0.3, 0),
        "actuators: {cart: {command: velocity, limit: 1.2, acceleration: 14}}\n"
        f"goal: {{cart: 0, pole: {UP}}}",
        {"cart": Stepper(30, most=10)},
    ),
    "loop_rotary": (
        rotary(0.2, 0.15, 0.05, 0.25),
        "actuators: {arm: {command: velocity, limit: 12, acceleration: 90}}\n"
        f"goal: {{arm: 0, pole: {UP}}}",
        {"arm": SpeedLoop(0.015, 0.6)},
    ),
    "servo_arm": (
        ARM,
        "actuators: {shoulder: {command: position}, elbow: {command: position}}\n"
        "goal: {shoulder: 1.3, elbow: -0.8}",
        {
            "shoulder": Servo(25, 1.0, profile=5, backlash=0.015, rotor=3),
            "elbow": Servo(30, 0.6, profile=5, backlash=0.015, rotor=4),
        },
    ),
    "servo_gantry": (
        gantry(0.5, 0.8),
        "actuators: {x: {command: position}, y: {command: position}}\n" + ACROSS,
        {"x": Servo(20, 25, rotor=1), "y": Servo(35, 12, profile=0.8, rotor=1)},
    ),
    "servo_rotary": (
        rotary(0.1, 0.12, 0.03, 0.25, speed=14),
        f"actuators: {{arm: {{command: position}}}}\ngoal: {{arm: 0, pole: {UP}}}",
        {"arm": Servo(40, 0.5, rotor=3)},
    ),
    "mixed_gantry": (
        gantry(0.3, 1),
        "actuators:\n  x: {command: velocity, limit: 0.6, acceleration: 5}\n"
        "  y: {command: voltage, limit: 12}\n" + ACROSS,
        {"x": Stepper(12, most=30), "y": DCMotor(12, 10, 1.2, 0.05)},
    ),
    # Those below were added after the method's constants were set.
    "geared_pendulum": (
        urdf(hinge("pivot", "base", "a"), rod("a", 0.3, 0.3)),
        f"actuators: {{pivot: {{command: voltage, limit: 12}}}}\ngoal: {{pivot: {UP}}}",
        {"pivot": DCMotor(12, 0.36, 60, dead_band=0.08, rotor=0.4)},
    ),
    "duty_rotary": (
        rotary(0.26, 0.21, 0.13, 0.34),
        f"actuators: {{arm: {{command: voltage, limit: 1}}}}\ngoal: {{arm: 0, pole: {UP}}}",
        {"arm": DCMotor(1, 1.3, 19, dead_band=0.04, rotor=0.3)},
    ),
    "stepper_rotary": (
        rotary(0.06, 0.14, 0.02, 0.2),
        "actuators: {arm: {command: velocity, limit: 15, acceleration: 120}}\n"
        f"goal: {{arm: 0, pole: {UP}}}",
        {"arm": Stepper(260, most=0.2)},
    ),
    "loop_cart": (
        cart(2.0, 0.2, 0.7, 0.6, 0),
        "actuators: {cart: {command: velocity, limit: 2, acceleration: 12}}\n"
        f"goal: {{cart: 0, pole: {UP}}}",
        {"cart": SpeedLoop(0.008, 70)},
    ),
    "servo_cart": (
        cart(0.8, 0.1, 0.45, 0.4, 2),
        f"actuators: {{cart: {{command: position}}}}\ngoal: {{cart: 0, pole: {UP}}}",
        {"cart": Servo(45, 50, damping_ratio=1.0, rotor=1)},
    ),
    "servo_jib": (
        urdf(
            *(hinge("slew", "base", "a", axis=Z, within=1.6, speed=4), rod("a", 0.1, 0.25, X)),
            *(hinge("sway", "a", "b", (0.25, 0, 0), X, within=1), rod("b", 0.05, 0.3)),
        ),
        "actuators: {slew: {command: position}}\nstart: {slew: -0.8}\ngoal: {slew: 0.8, sway: 0}",
        {"slew": Servo(22, 0.5, profile=4, backlash=0.02, rotor=2)},
    ),
}
BUILT_IN_DRIVES = {
    "qube": {"arm": DCMotor(10, 0.05, 240, dead_band=0.04)},
    "stepper_cartpole": {"rail": Stepper(30, most=20)},
    "servo_crane": {"bridge": Servo(20, 60, rotor=0.5), "trolley": Servo(25, 30, backlash=0.001)},
}


def named_plant(name, folder, seed=0, **options):
    """Of a built-in, or of a mechanism of this file or of other_mechanisms.py."""
    if name in DRIVEN:
        *files, drives = DRIVEN[name]
        return MujocoPlant(Task.load(write_task(folder, *files)), seed, drives=drives, **options)
    return MujocoPlant(named_task(name, folder), seed, drives=BUILT_IN_DRIVES.get(name), **options)
