"""The simulated drives, each with the flaws of its kind."""

import math
from typing import Any

import numpy as np

from mrf_policy_ros.control.actuators.actuator import Actuator, Load
from mrf_policy_ros.sim.plants.settings import Imperfections

_NO_LOAD = 1.5  # a DC motor's speed, over its joint's limit or else over a brisk one
_BRISK = 30.0  # large excursions a second
_PULL_IN = 0.04  # s of its acceleration: the greatest jump in speed that a stepper follows
_BANDWIDTH, _STIFFEST, _SAG = (
    35.0,
    120.0,
    0.05,
)  # a servo's, in rad/s; of an excursion, under its load


class Motor:
    """A calibrated effort. `rating` is its greatest, and `give` is called at every step."""

    reads_joint = False
    lost_steps = 0

    def __init__(self, actuator: Actuator, load: Load, rating: float, flaws: Imperfections) -> None:
        self.rating, self._actuator, self._load, self._flaws = rating, actuator, load, flaws
        self.command = 0.0

    def reset(self, position: float) -> None:
        self.command = self._actuator.resting_command(position)

    def give(self, position: float, speed: float, dt: float) -> float:
        return self.command


class DCMotor(Motor):
    reads_joint = True

    def give(self, position: float, speed: float, dt: float) -> float:
        load, duty = self._load, _clipped(self.command / self._actuator.limit, 1)
        no_load = _NO_LOAD * min(load.speed_limit, _BRISK * load.excursion)
        back_emf = min(self.rating / no_load, load.inertia / dt / 2)
        return self.rating * _beyond(duty, self._flaws.dead_band) - back_emf * speed


class Stepper(Motor):
    """It follows stiffly until it falls too far behind, and then gives nothing until caught up."""

    reads_joint = True

    def reset(self, position: float) -> None:
        super().reset(position)
        self._lead, self._has_stalled = 0.0, False

    def give(self, position: float, speed: float, dt: float) -> float:
        stepper: Any = self._actuator
        shortfall, had_stalled = self.command - speed, self._has_stalled
        self._has_stalled = abs(shortfall) > _PULL_IN * stepper.acceleration
        self.lost_steps += self._has_stalled and not had_stalled
        self._lead = 0.0 if self._has_stalled else self._lead + dt * shortfall
        wanted = self._load.inertia * (self._lead * (0.15 / dt) ** 2 + shortfall * 0.3 / dt)
        most = max(self.rating, 3 * self._load.inertia * stepper.acceleration + self._load.weight)
        return 0.0 if self._has_stalled else _clipped(wanted, most)


class Servo(Motor):
    reads_joint = True

    def give(self, position: float, speed: float, dt: float) -> float:
        load = self._load
        needed = math.sqrt(load.weight / (_SAG * load.excursion) / load.inertia)
        rate = min(max(_BANDWIDTH, needed), _STIFFEST)
        error = _beyond(self.command - position, self._flaws.backlash * load.excursion / 2)
        return _clipped(load.inertia * (rate**2 * error - 1.6 * rate * speed), self.rating)


_MOTORS = {"effort": Motor, "voltage": DCMotor, "velocity": Stepper, "position": Servo}


def motor_for(actuator: Actuator, load: Load, stated: float, flaws: Imperfections) -> Motor:
    """`stated` is the URDF's effort limit, which is the rating of all but a calibrated effort."""
    kind = _MOTORS[actuator.name]
    ample = 100 * load.inertia * load.excursion + 2 * load.weight
    rating = actuator.limit if kind is Motor else stated if 0 < stated < np.inf else ample
    return kind(actuator, load, rating, flaws)


def _clipped(value: float, limit: float) -> float:
    return max(min(value, limit), -limit)


def _beyond(value: float, band: float) -> float:
    return value - _clipped(value, band)
