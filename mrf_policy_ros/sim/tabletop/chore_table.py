"""An arm's table that is laid for placing: an object, and a target to put it on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.placing.frames import rigid, yawed
from mrf_policy_ros.sim.tabletop.arm_settings import ArmSimSettings
from mrf_policy_ros.sim.tabletop.arm_table import ArmTable
from mrf_policy_ros.sim.tabletop.chores import Chore, random_chore, random_shapes
from mrf_policy_ros.sim.tabletop.items import Item
from mrf_policy_ros.sim.tabletop.table import TableObject

_TARGET_MASS = 1.5  # kg
_SETTLE, _TRIES = 15, 300  # ticks; layouts drawn for one table
_APART = 0.06  # m between the two things' bounding boxes
_WITHIN = 0.15  # of the reach's width, at either edge, where neither thing stands


class ChoreTable(ArmTable):
    """Tables show each of the chores `names` in turn. Nothing is taken away from them."""

    chore: Chore
    shapes = staticmethod(random_shapes)

    def __init__(self, arm: Arm, settings: ArmSimSettings, names: Sequence[str]) -> None:
        super().__init__(arm, settings)
        self._names = names

    def lay(self, number: int) -> None:
        while self.objects:
            self.remove(self.objects[-1])
        self._rng = np.random.default_rng([self._settings.seed, number])
        chore = self.chore = self._drawn(self._names[(number - 1) % len(self._names)])
        self.add(chore.item, chore.item_pose, self._settings.object_mass)
        self.add(Item(chore.target.name, chore.target.solid), chore.target_pose, _TARGET_MASS)
        for _ in range(_SETTLE):
            self.tick()

    @property
    def is_done(self) -> bool:
        """Whether the object is where the chore wants it, and out of the hand."""
        thing, target = self.objects
        chore = replace(self.chore, target_pose=self.pose(target) @ target.from_item)
        is_held = self.client.getContactPoints(self.drives.body, thing.body)
        return not is_held and chore.is_done(self.pose(thing) @ thing.from_item)

    def _has_landed_at_place(self, thing: TableObject) -> bool:
        return False

    def _drawn(self, name: str) -> Chore:
        """Both things are wholly in view and in reach, and side by side for the camera."""
        arm, layout, rng = self.arm, self._layout, self._rng
        eye, (near, far) = arm.cloud_pose("", arm.home)[:3, 3], layout.ring
        margin = _WITHIN * (far - near)
        for _ in range(_TRIES):
            spots = rigid(yawed(rng.uniform(0, 2 * np.pi, 60)), arm.base)
            places = (
                spots[:, :3, 3]
                + rng.uniform(near + margin, far - margin, (60, 1)) * spots[:, :3, 0]
            )
            places[:, 2] = layout.height
            places = places[[layout.admits(place[None]) for place in places]]
            if len(places) < 2:
                continue
            chore = random_chore(name, self.shapes(name, rng), rng, places[:2], eye)
            one, other = chore.solids
            gap = np.maximum(one.bounds[0] - other.bounds[1], other.bounds[0] - one.bounds[1]).max()
            if gap > _APART and layout.admits(one.vertices) and layout.admits(other.vertices):
                return chore
        raise InputError(f"the arm has no room, in its reach and its camera's view, for '{name}'")
