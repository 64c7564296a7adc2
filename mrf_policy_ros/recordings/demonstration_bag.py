"""Writes demonstrations as a bag, from which `teach` learns the same with no flags."""

import itertools
import os
from collections.abc import Iterable

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.demonstration import Demonstration
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.perception.voxels import sensor_position
from mrf_policy_ros.recordings.schemas import SECOND
from mrf_policy_ros.recordings.transforms import as_pose
from mrf_policy_ros.recordings.writer import BagWriter


def write_demonstration_bag(
    path: str | os.PathLike[str],
    demonstrations: Iterable[Demonstration],
    scene: SceneSettings | None = None,
) -> None:
    """Demonstrations on one cloud must come together, and share its array.

    `scene` says how their clouds are read. The bag's are in metres, with the sensor at the origin.
    """
    scene = scene or SceneSettings()
    sources: dict[str, int] = {}
    clouds = itertools.groupby(demonstrations, lambda each: id(each.points))
    with BagWriter(path) as bag:
        for second, (_, group) in enumerate(clouds, start=1):
            shown, time = list(group), second * SECOND
            first, sensor = shown[0], sensor_position(shown[0].viewpoint, scene)
            # Views are pooled only within one fixed frame, so each source gets its own.
            number = sources.setdefault(first.source, len(sources) + 1)
            frame, camera = f"camera_{number}", as_pose(_sensor_pose(first, sensor))
            bag.write_transform(time, f"scene_{number}", frame, camera.position, camera.orientation)
            points = first.points * scene.scale - sensor
            bag.write_cloud("/demonstration/points", time, frame, points, first.colors)
            for each in shown:
                place, turn = each.grasp.position - sensor, each.grasp.orientation
                if each.negative:
                    bag.write_point("/demonstration/avoid", time, frame, place)
                else:
                    bag.write_pose("/demonstration/grasp", time, frame, place, turn)
                if len(each.carry):
                    carry = (Pose(pose.position - sensor, pose.orientation) for pose in each.carry)
                    bag.write_poses("/demonstration/carry", time, frame, carry)


def _sensor_pose(demonstration: Demonstration, sensor: Floats) -> Floats:
    """(4, 4) in the fixed frame."""
    shift = np.eye(4)
    shift[:3, 3] = sensor
    return shift if demonstration.to_fixed is None else demonstration.to_fixed @ shift
