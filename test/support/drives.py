"""Motors for the MuJoCo plants. They share no code with ours.

Each is built for its joint's inertia, and gives the effort for a command, once a millisecond.
"""

import math
from dataclasses import dataclass

TICK = 0.001  # s


def clip(value, limit):
    return max(min(value, limit), -limit)


def beyond(value, band):
    return value - clip(value, band)


class Drive:
    rotor = 0.0  # times the link's inertia
    lost_steps = False
    rating = property(lambda self: self.most)  # effort, of which friction is a share

    def fit_to(self, inertia):
        """Returns the inertia that it adds to its joint."""
        self.link = inertia
        self.inertia = inertia * (1 + self.rotor)
        return inertia * self.rotor

    def reset(self, position):
        self.target, self.command, self.lost_steps = position, 0.0, False


@dataclass
class DCMotor(Drive):
    supply: float  # the largest command
    most: float  # effort, at a stall
    no_load: float  # speed
    dead_band: float = 0.0  # of the supply
    rotor: float = 0.0

    def effort(self, position, speed):
        duty = beyond(clip(self.command / self.supply, 1), self.dead_band)
        return self.most * (duty - speed / self.no_load)


@dataclass
class Stepper(Drive):
    """The field turns at the commanded speed, and the rotor follows unless it slips a pole."""

    stall_acceleration: float
    most: float = 0.0
    frequency: float = 150.0  # rad/s, at which the rotor rings in the field
    rotor: float = 0.5

    def effort(self, position, speed):
        self.target += TICK * self.command
        angle = self.frequency**2 / self.stall_acceleration * (self.target - position)
        self.lost_steps |= abs(angle) > math.pi
        damping = 0.8 * self.frequency * (self.command - speed) / self.stall_acceleration
        return self.inertia * self.stall_acceleration * clip(math.sin(angle) + damping, 1)


@dataclass
class SpeedLoop(Drive):
    """A drive with a PI loop of its own."""

    lag: float
    most: float  # effort
    rotor: float = 0.3

    def effort(self, position, speed):
        gain = self.inertia / self.lag
        error = clip(self.target - position + TICK * self.command, self.most / gain * 5 * self.lag)
        self.target = position + error
        return clip(gain * (self.command - speed + error / (5 * self.lag)), self.most)


@dataclass
class Servo(Drive):
    """PD on the motor's side of a gearbox with play, behind a speed profile."""

    frequency: float  # rad/s
    most: float  # effort
    damping_ratio: float = 0.8
    profile: float = math.inf  # speed
    backlash: float = 0.0  # from flank to flank
    rotor: float = 2.0

    def fit_to(self, inertia):
        added = super().fit_to(inertia)
        return 0.0 if self.backlash else added

    def reset(self, position):
        self.target = self.command = self.motor = position
        self.motor_speed = 0.0

    def effort(self, position, speed):
        self.target += clip(self.command - self.target, self.profile * TICK)
        if not self.backlash:
            return self._torque(position, speed)
        twist = beyond(self.motor - position, self.backlash / 2)
        mesh = self.link * (twist * 250**2 + bool(twist) * 150 * (self.motor_speed - speed))
        torque = self._torque(self.motor, self.motor_speed)
        self.motor_speed += TICK * (torque - mesh) / (self.rotor * self.link)
        self.motor += TICK * self.motor_speed
        return mesh

    def _torque(self, position, speed):
        rate = self.frequency
        wanted = rate**2 * (self.target - position) - 2 * self.damping_ratio * rate * speed
        return clip(self.inertia * wanted, self.most)
