"""The simulator of any task's mechanism."""

import numpy as np

from mrf_policy_ros.control.task import Task
from mrf_policy_ros.nodes.control.parameters import MechanismChoice, SimParameters
from mrf_policy_ros.nodes.control.simulator import Simulator
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.sim.plants.settings import Imperfections
from mrf_policy_ros.sim.plants.world import PlantWorld


class MechanismSim(Simulator):
    def __init__(self) -> None:
        super().__init__("mechanism_sim")

    def _build(self, settings: SimParameters) -> tuple[Task, PlantWorld]:
        task, rng = self.declare(MechanismChoice).load(), np.random.default_rng(settings.seed)
        return task, PlantWorld(task, self.declare(Imperfections), rng, settings.gui)


def main() -> int:
    return run(MechanismSim)
