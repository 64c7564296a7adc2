"""The simulator, with the cart-pole's own parameters."""

from mrf_policy_ros.control.task import Task
from mrf_policy_ros.nodes.control.parameters import SimParameters
from mrf_policy_ros.nodes.control.simulator import Simulator
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.sim.plants.cartpole import cartpole_world
from mrf_policy_ros.sim.plants.settings import Plant
from mrf_policy_ros.sim.plants.world import PlantWorld
from mrf_policy_ros.tasks.cartpole.settings import CartPole


class CartPoleSim(Simulator):
    def __init__(self) -> None:
        super().__init__("cartpole_sim")

    def _build(self, settings: SimParameters) -> tuple[Task, PlantWorld]:
        return self.declare(CartPole).task(), cartpole_world(self.declare(Plant), settings.gui)


def main() -> int:
    return run(CartPoleSim)
