"""The simulator of any task's mechanism, with its markers in the frame of the URDF's root."""

import numpy as np
from visualization_msgs.msg import MarkerArray

from mrf_policy_ros.control.task import Task
from mrf_policy_ros.nodes.control.markers import shape_marker
from mrf_policy_ros.nodes.control.parameters import MechanismChoice, SimParameters
from mrf_policy_ros.nodes.control.simulator import Simulator
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.robots.kinematics import link_poses
from mrf_policy_ros.robots.outline import outlines
from mrf_policy_ros.sim.plants.mechanism import MechanismWorld
from mrf_policy_ros.sim.plants.mechanism_settings import Imperfections


class MechanismSim(Simulator):
    def __init__(self) -> None:
        super().__init__("mechanism_sim")

    def _build(self, settings: SimParameters) -> tuple[Task, MechanismWorld]:
        task, rng = self.declare(MechanismChoice).load(), np.random.default_rng(settings.seed)
        return task, MechanismWorld(task, self.declare(Imperfections), rng, settings.gui)

    def _draw(self) -> MarkerArray:
        robot = self._world.robot
        poses = link_poses(robot, self._world.state()[::2])
        return MarkerArray(
            markers=[
                shape_marker(f"{link}/{number}", shape, poses[link], robot.root)
                for number, (link, shape) in enumerate(outlines(robot))
            ]
        )


def main() -> int:
    return run(MechanismSim)
