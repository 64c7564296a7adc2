"""Shows the hand one object after another. Whoever plans sees only the camera's frame."""

from collections.abc import Iterator

import numpy as np

from mrf_policy_ros.manipulation.grasping.clearance import fit_hand
from mrf_policy_ros.manipulation.grasping.grasp import Grasp
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.perception.geometry import Plane, Pose
from mrf_policy_ros.perception.voxels import VOXEL, cell_means
from mrf_policy_ros.sim.tabletop.barrett import Barrett
from mrf_policy_ros.sim.tabletop.camera import TABLE, View, capture, random_camera_pose
from mrf_policy_ros.sim.tabletop.floating_hand import HandTable
from mrf_policy_ros.sim.tabletop.hand_settings import HandSimSettings
from mrf_policy_ros.sim.tabletop.items import Item
from mrf_policy_ros.sim.tabletop.jaw import Jaw
from mrf_policy_ros.sim.tabletop.supply import Supply

_TABLE_NOISE = 0.007  # m


class GraspTrials:
    """`show` sets `item` and `view`. Object number n is the same in every run with one seed."""

    item: Item
    view: View

    def __init__(self, settings: HandSimSettings, gripper: type[Barrett | Jaw] = Barrett) -> None:
        self._settings = settings
        self._supply = Supply(settings)
        self.world = HandTable(settings.gui, gripper)

    def show(self, number: int) -> None:
        """Puts object `number`, counted from 1, on the table, and takes its picture."""
        rng = np.random.default_rng([self._settings.seed, number])
        self.item = self._supply.item(number, rng)
        self.world.place(self.item.solid, self._settings.object_mass)
        resting = self.world.solid
        self.view = capture(
            resting + TABLE, random_camera_pose(resting.bounds.mean(axis=0), rng), rng
        )

    @property
    def table(self) -> Plane:
        """The table's top, in the camera's frame."""
        return Plane(self.view.camera_pose[2, :3], self.view.camera_pose[2, 3])

    def fitted(self, pose: Pose) -> Grasp:
        """A bare grasp frame, with the stand-off and the preshape that suit the picture."""
        points = self.view.points
        above = points[self.table.height(points) > _TABLE_NOISE]
        voxels = cell_means(above, VOXEL)[0] if len(above) else above
        return fit_hand(pose, Hand(), voxels, self.table)

    def in_world(self, grasp: Grasp) -> Grasp:
        return grasp.transformed(self.view.camera_pose)

    def attempt(self, grasp: Grasp) -> Iterator[None]:
        """Carries out a grasp in the camera's frame, a tick at a time."""
        return self.world.attempt(self.in_world(grasp))
