"""The planes of a scene, which tell what stands on the table from the table and the walls."""

from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.perception.planes import COARSE, Patch, flat_patches
from mrf_policy_ros.perception.settings import MAX_VOXELS, SceneSettings
from mrf_policy_ros.perception.table import (
    WALL_AREA,
    could_not_be_seen,
    flat_things,
    supporting_patch,
)
from mrf_policy_ros.perception.voxels import EmptyScene, cell_means, connected_groups, in_workspace

GAP = 0.035
"""In m between two clusters: wider than the holes that a camera leaves in one object."""
_SURROUNDINGS = 0.3  # m round the workspace that the features and the hand can reach


@dataclass(frozen=True, eq=False)
class Remainder:
    """The voxels that are not the table's: `loose`, of which some are `flat`, and `on_walls`."""

    loose: Floats
    flat: Floats
    on_walls: Floats


@dataclass(frozen=True, eq=False)
class Room:
    """`walls` includes the floor. `viewpoint_fault` says why the sensor cannot be where it is."""

    table: Patch | None
    walls: list[Patch]
    viewpoint_fault: str | None

    @property
    def table_plane(self) -> Plane | None:
        return self.table.plane if self.table else None


def find_planes(voxels: Floats, sensor: Floats, settings: SceneSettings) -> Room:
    """The table is the flat patch that most things in the workspace stand on."""
    if not in_workspace(voxels, settings).any():
        raise EmptyScene(f"no point in range lies in the workspace {settings.workspace}")
    coarse = cell_means(voxels, COARSE)[0]
    patches = flat_patches(coarse, voxels, sensor)
    walls = [patch for patch in patches if patch.area > WALL_AREA]
    loose = coarse[~_held(walls, coarse) & in_workspace(coarse, settings, _SURROUNDINGS)]
    groups = [
        group
        for group in (loose[each] for each in connected_groups(loose, GAP) if len(each) > 2)
        if in_workspace(group, settings, COARSE).any() and not is_covered(group, walls)
    ]
    table, fault = supporting_patch(patches, groups), None
    if (table or walls) and could_not_be_seen(table or walls[0], loose, sensor):
        fault = (
            f"the viewpoint, {', '.join(f'{x:.3g}' for x in sensor)}, is implausible: it lies "
            "in the table's plane or under it. If the cloud was moved to another frame, set "
            "viewpoint to the sensor's position there"
        )
    return Room(table, [wall for wall in walls if wall is not table], fault)


def cut_planes(voxels: Floats, room: Room, sensor: Floats, settings: SceneSettings) -> Remainder:
    """Drops the table and what is under it, but for things too flat to clear its noise."""
    voxels = voxels[in_workspace(voxels, settings, _SURROUNDINGS)]
    flat = voxels[:0]
    if room.table is not None:
        is_flat = flat_things(voxels, room.table, sensor)
        is_above = room.table.plane.height(voxels) > room.table.thickness
        flat, voxels = voxels[is_flat], voxels.compress(is_flat | is_above, axis=0)
    on_wall = _held(room.walls, voxels)
    if (count := np.sum(~on_wall)) > MAX_VOXELS:
        raise EmptyScene(
            f"the scene has {count:,} voxels that lie on no plane; the limit is "
            f"{MAX_VOXELS:,}. Lower max_range, or set a workspace"
        )
    return Remainder(voxels[~on_wall], flat, voxels[on_wall])


def is_covered(group: Floats, walls: list[Patch]) -> bool:
    """Whether it lies under a large plane, as a table's leg does, which is so like a handle."""
    return any(
        np.mean((wall.plane.height(group) < 0) & wall.spans(group, 2 * GAP)) > 0.8 for wall in walls
    )


def _held(patches: list[Patch], points: Floats) -> Bools:
    held = np.zeros(len(points), bool)
    for patch in patches:
        held |= patch.holds(points)
    return held
