"""The simulated cart-pole, with its markers for RViz or Foxglove in the frame `world`."""

import math
from dataclasses import replace

import numpy as np
from visualization_msgs.msg import MarkerArray

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.nodes.control.markers import shape_marker
from mrf_policy_ros.nodes.control.parameters import SimParameters
from mrf_policy_ros.nodes.control.simulator import Simulator
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.robots.outline import rod
from mrf_policy_ros.robots.robot import Shape
from mrf_policy_ros.sim.plants.cartpole import CartPoleWorld
from mrf_policy_ros.sim.plants.cartpole_settings import Plant
from mrf_policy_ros.tasks.cartpole.settings import CartPole

_SLICK, _ROUGH = (0.35, 0.55, 0.8), (0.8, 0.2, 0.2)
_CART, _POLE = (0.25, 0.27, 0.3), (0.95, 0.65, 0.15)


class CartPoleSim(Simulator):
    def __init__(self) -> None:
        super().__init__("cartpole_sim")

    def _build(self, settings: SimParameters) -> tuple[Task, CartPoleWorld]:
        return self.declare(CartPole).task(), CartPoleWorld(self.declare(Plant), settings.gui)

    def _draw(self) -> MarkerArray:
        return _markers(self._world.plant, self._world.state())


def _markers(plant: Plant, state: Floats) -> MarkerArray:
    x, _, theta, _ = state
    end = plant.track_half_length
    low, high = np.clip([plant.friction_start, plant.friction_end], -end, end)
    pivot = np.array([x, -0.07, 0])
    tip = plant.pole_length * np.array([math.sin(theta), 0, math.cos(theta)])
    parts = {
        "track": (_solid("box", 2 * end, 0.03, 0.03), np.zeros(3), _SLICK),
        "cart": (_solid("box", 0.2, 0.1, 0.1), [x, 0, 0], _CART),
        "rod": (rod(tip, 0.01), pivot, _POLE),
        "bob": (_solid("sphere", 0.04), pivot + tip, _POLE),
    }
    if plant.friction and high > low:
        parts["friction"] = _solid("box", high - low, 0.04, 0.04), [(low + high) / 2, 0, 0], _ROUGH
    markers = []
    for name, (shape, place, color) in parts.items():
        pose = np.eye(4)
        pose[:3, 3] = place
        markers.append(shape_marker(name, replace(shape, color=np.r_[color, 1]), pose, "world"))
    return MarkerArray(markers=markers)


def _solid(kind: str, *size: float) -> Shape:
    return Shape(kind, np.eye(4), np.array(size))


def main() -> int:
    return run(CartPoleSim)
