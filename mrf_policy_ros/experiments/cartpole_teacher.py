"""Records the packaged demonstration: a scripted teacher swings the simulated cart-pole up.

    python -m mrf_policy_ros.experiments.cartpole_teacher NEW_BAG

The teacher knows the plant, friction included, as no learner does.
"""

import contextlib
import math
import sys
from pathlib import Path

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.joint_space import wrapped
from mrf_policy_ros.recordings.schemas import FLOAT_ARRAY, JOINT_STATE, SECOND
from mrf_policy_ros.recordings.writer import BagWriter, header, message
from mrf_policy_ros.sim.plants.cartpole import cartpole_world
from mrf_policy_ros.sim.plants.settings import Plant

_PERIOD, _IDLE, _SECONDS = 0.04, 0.6, 10.0  # s
_EPOCH = 1_700_000_000 * SECOND


def teacher_force(plant: Plant, state: Floats) -> float:
    """Energy shaping (Åström and Furuta, 2000), and linear feedback near the top."""
    x, v, theta, omega = state
    tilt, rate = wrapped(theta), math.sqrt(9.81 / plant.pole_length)
    if abs(tilt) < 0.45:
        acceleration = 38 * tilt + 8 * omega + 3 * x + 4.5 * v
    else:
        missing = 1.22 - math.cos(tilt) - (omega / rate) ** 2 / 2
        push = math.copysign(min(14 * abs(missing), 5.5), -missing * omega * math.cos(tilt))
        acceleration = push - 3 * x - 2.5 * v
    friction = plant.friction_at(x) * math.tanh((v + _PERIOD * acceleration) / 0.05)
    return float(
        np.clip((plant.cart_mass + plant.pole_mass / 2) * acceleration + friction, -60, 60)
    )


def record(path: Path) -> None:
    plant, layout = Plant(), message("std_msgs/msg/MultiArrayLayout", [], 0)
    with contextlib.closing(cartpole_world(plant)) as world, BagWriter(path) as bag:
        while world.time < _SECONDS:
            stamp, names = _EPOCH + round(world.time * SECOND), list(world.task.joints)
            readings = map(np.copy, world.read_sensors())
            bag.write(
                "/joint_states",
                stamp,
                message(JOINT_STATE, header(stamp), names, *readings, np.zeros(0)),
            )
            force = np.array([teacher_force(plant, world.state()) * (world.time > _IDLE)])
            bag.write("/effort_controller/commands", stamp + 1, message(FLOAT_ARRAY, layout, force))
            world.command(force)
            world.advance(_PERIOD)


if __name__ == "__main__":
    record(Path(sys.argv[1]))
