"""The sound rigs and the faults with which the rig check and the monitor are tried."""

import math

import numpy as np

from support.workbench import DEGREES, Bench, MujocoMechanism, PybulletCart

EXACT = {"sensor_noise": (0, 0, 0, 0)}
ENCODERS = np.array([2e-4, 2 * math.pi / 2048])
COARSE = np.array([2e-3, 2 * math.pi / 400])
LIGHT = {"cart_mass": 0.5, "pole_mass": 0.1, "pole_length": 0.3, "track_half_length": 0.5}
LIGHT_LIMITS = {"max_force": 8, "track_half_length": 0.5, "control_period": 0.05}


def cart(seed=0, told=None, plant=None, **bench):
    plant = EXACT | {"delay": 0.02} | (plant or {})
    return Bench(PybulletCart(seed, told, **plant), **{"steps": ENCODERS} | bench)


def furuta(seed=0, plant=None, **bench):
    return Bench(MujocoMechanism("furuta", seed, **plant or {}), **bench)


SOUND = {
    "cart-pole, noisy": lambda seed: Bench(PybulletCart(seed), velocity_gain=1.0),
    "cart-pole, light": lambda seed: cart(seed, LIGHT_LIMITS, LIGHT | {"friction": 0.0}),
    "cart-pole, heavy": lambda seed: cart(seed, plant={"cart_mass": 10, "pole_mass": 2}),
    "cart-pole, sticky": lambda seed: cart(seed, plant={"friction": 35, "friction_start": -9}),
    "cart-pole, delayed": lambda seed: cart(seed, plant={"delay": 0.08}, rate=100),
    "cart-pole, coarse": lambda seed: cart(seed, steps=COARSE),
    "Furuta, light": lambda seed: furuta(seed, {"mass": 0.6}),
    "Furuta, heavy": lambda seed: furuta(seed, {"mass": 1.6}),
    "Furuta, sticky": lambda seed: furuta(seed, {"friction": 10}),
    "Furuta, delayed": lambda seed: furuta(seed, {"delay": 0.03}, rate=100),
    "Furuta, coarse": lambda seed: furuta(seed, {"encoder_steps": 400}),
}

# What is wrong, and words that the check must say. Joint 0 is driven, and joint 1 swings.
MISWIRED = {
    "motor reversed": ({"motor": -1.0}, "the motor of {0} is reversed"),
    "driven sign": ({"gain": np.array([-1, 1])}, "the sign of {0} is reversed"),
    "pole's sign": ({"gain": np.array([1, -1])}, "the sign of {1} is reversed"),
    "pole's zero": ({"zero": np.array([0, -math.pi])}, "the zero of {1} is off"),
    "degrees": ({"gain": np.array([1, DEGREES])}, "the reading of {1} is in degrees"),
    "zero velocities": ({"velocity_gain": 0.0}, "velocities are wrong"),
    "driven frozen": ({"frozen": (0,)}, "the encoder of {0} is frozen"),
    "pole frozen": ({"frozen": (1,)}, "the encoder of {1} is frozen"),
    "motor off": ({"motor": 0.0}, "its motor is off"),
    "motor too strong": ({"motor": 12.0}, "the motor of {0} is far too strong"),
    "states 15 s old": ({"age": 15.0}, "really 15.0 s old"),
    "states 1 s old": ({"age": 1.0}, "really 1.0 s old"),
}
UNITS = {
    cart: ({"gain": np.array([1000, 1])}, "the reading of {0} is in millimetres"),
    furuta: ({"gain": DEGREES}, "the reading of {0} and {1} is in degrees"),
}
# What goes wrong how long into an episode, and the joint that the monitor must name.
BREAKDOWNS = {
    "pole freezes in the swing": (0.6, {"frozen": (1,)}, 1),
    "pole freezes upright": (3.2, {"frozen": (1,)}, 1),
    "driven freezes at rest": (0.001, {"frozen": (0,)}, 0),
    "driven freezes at speed": (0.6, {"frozen": (0,)}, 0),
    "driven freezes upright": (3.2, {"frozen": (0,)}, 0),
    "pole's encoder slips": (1.0, {"zero": np.array([0, 1.5])}, 1),
    "motor dies": (1.0, {"motor": 0.0}, 0),
}
SHORT = {
    cart: {"track_half_length": 0.5},
    furuta: {"limits": [[-0.6, 0.6], [-math.inf, math.inf]]},
}


def is_named(bench, fault, words):
    return bool(fault) and words.format(*map(repr, bench.task.joints)) in fault.message()


def broken_episode(bench, when, change):
    """An episode in which `change` befalls the rig, which is sound again afterwards."""
    sound = {name: getattr(bench, name) for name in change}
    result = bench.episode({when: lambda _: vars(bench).update(change)}, learn=False)
    vars(bench).update(sound)
    return result
