"""Splits a cloud into the table, the objects on it, and whatever else the hand must avoid."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.perception.clusters import find_clusters
from mrf_policy_ros.perception.colors import ColoredCloud, Colors, checked_colors
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.perception.room import cut_planes, find_planes
from mrf_policy_ros.perception.segmentation import object_labels
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.perception.surface import Surface, even_points
from mrf_policy_ros.perception.threads import one_blas_thread
from mrf_policy_ros.perception.unseen import unseen_sides
from mrf_policy_ros.perception.voxels import sensor_position, voxels_in_range


@dataclass(frozen=True, eq=False)
class Scene:
    """What a cloud shows, in metres.

    Attributes:
        clusters: Each object, or heap of objects, that stands clear of the rest; the nearest first.
        labels: (n,) the object that each of `points` belongs to.
        obstacles: (m, 3) the clusters, the walls and whatever else is above the table.
        voxels: (k, 3) all that was seen, the table included.
        cloud: The raw points with their colours, if they have any.
        viewpoint_fault: Why the sensor cannot have been where it is said to be, if so.
    """

    clusters: tuple[Surface, ...]
    labels: Ints
    obstacles: Floats
    table: Plane | None
    sensor: Floats
    voxels: Floats
    cloud: ColoredCloud | None = None
    viewpoint_fault: str | None = None

    @cached_property
    def points(self) -> Floats:
        """(n, 3) those of all clusters, in their order."""
        return np.vstack([np.empty((0, 3)), *(cluster.points for cluster in self.clusters)])

    @cached_property
    def objects(self) -> tuple[Floats, ...]:
        """Evenly spaced points, (k, 3), of each object. Those of nearer clusters come first."""
        return tuple(self.points[self.labels == label] for label in np.unique(self.labels))

    @cached_property
    def unseen(self) -> Floats:
        """(k, 3) where the objects' far sides probably are."""
        return unseen_sides(self.points, self.table, self.sensor)

    def why_empty(self) -> str:
        """In words, why there are no objects."""
        if self.table is not None:
            return "no object stands on the table: only planes and specks are in range"
        return (
            f"no object is in range: the {len(self.obstacles):,} points that remain are planes, "
            "specks or cut off by max_range. Check scale and max_range"
        )

    def explained(self, reason: str) -> str:
        """`reason` for a failure, and the viewpoint's fault, which is its likelier cause."""
        return f"{reason}. But {self.viewpoint_fault}" if self.viewpoint_fault else reason


@one_blas_thread()
def read_scene(
    points: Floats, viewpoint: Floats | None, settings: SceneSettings, colors: Colors | None = None
) -> Scene:
    """The scene in raw `points`. It has no clusters where the cloud shows only planes and specks.

    Raises:
        EmptyScene: if no point is in range and in the workspace.
        InputError: if the cloud is too large, is plainly not in metres, or has other colours.
    """
    cloud = None
    if colors is not None:
        cloud = ColoredCloud(np.asarray(points), checked_colors(colors, points), settings.scale)
    sensor = sensor_position(viewpoint, settings)

    voxels = voxels_in_range(points, sensor, settings)
    room = find_planes(voxels, sensor, settings)
    rest = cut_planes(voxels, room, sensor, settings)
    clusters = find_clusters(loose := even_points(rest.loose), rest.flat, room, sensor, settings)
    labels = _label_objects(clusters)

    obstacles = np.vstack([loose, rest.on_walls])
    table, fault = room.table_plane, room.viewpoint_fault
    return Scene(clusters, labels, obstacles, table, sensor, voxels, cloud, fault)


def _label_objects(clusters: tuple[Surface, ...]) -> Ints:
    labels, count = [np.empty(0, int)], 0
    for cluster in clusters:
        labels.append(count + object_labels(cluster))
        count = labels[-1].max() + 1
    return np.concatenate(labels)
