"""The simulated cart-pole, with its markers for RViz or Foxglove in the frame `world`."""

import math

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.nodes.control.parameters import SimParameters
from mrf_policy_ros.nodes.control.simulator import Simulator
from mrf_policy_ros.nodes.runtime import run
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
    end, length = plant.track_half_length, plant.pole_length
    low, high = np.clip([plant.friction_start, plant.friction_end], -end, end)
    tip = np.array([length * math.sin(theta), 0, length * math.cos(theta)])
    pivot = np.array([x, -0.07, 0])
    rod = _marker("rod", Marker.CYLINDER, pivot + tip / 2, (0.02, 0.02, length), _POLE)
    rod.pose.orientation.y, rod.pose.orientation.w = math.sin(theta / 2), math.cos(theta / 2)
    markers = [
        _marker("track", Marker.CUBE, np.zeros(3), (2 * end, 0.03, 0.03), _SLICK),
        _marker("cart", Marker.CUBE, np.array([x, 0, 0]), (0.2, 0.1, 0.1), _CART),
        rod,
        _marker("bob", Marker.SPHERE, pivot + tip, (0.08, 0.08, 0.08), _POLE),
    ]
    if plant.friction and high > low:
        centre = np.array([(low + high) / 2, 0, 0])
        markers.append(_marker("friction", Marker.CUBE, centre, (high - low, 0.04, 0.04), _ROUGH))
    return MarkerArray(markers=markers)


def _marker(
    name: str, shape: int, centre: Floats, size: tuple[float, ...], colour: tuple[float, ...]
) -> Marker:
    marker = Marker(ns=name, type=shape)
    marker.header.frame_id = "world"
    marker.pose.position = Point(**dict(zip("xyz", map(float, centre), strict=True)))
    marker.scale = Vector3(**dict(zip("xyz", map(float, size), strict=True)))
    marker.color = ColorRGBA(**dict(zip("rgba", (*colour, 1.0), strict=True)))
    return marker


def main() -> int:
    return run(CartPoleSim)
