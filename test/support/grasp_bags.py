"""Simulated pictures of a jug, with scripted grasps of its handle."""

import functools

import numpy as np

from mrf_policy_ros.experiments.grasp_scenes import view_of_handle
from mrf_policy_ros.experiments.teacher import handle_demonstrations
from mrf_policy_ros.recordings.schemas import SECOND
from mrf_policy_ros.recordings.transforms import as_matrix, as_pose
from mrf_policy_ros.recordings.writer import BagWriter
from mrf_policy_ros.sim.tabletop.objects import make_item


@functools.cache
def picture(kind="jug"):
    """An object, and a 640 x 480 view of it on the table."""
    rng = np.random.default_rng(4)
    item = make_item(kind, rng)
    return item, view_of_handle(item, rng)


@functools.cache
def demonstrations():
    """Three demonstrations, each on a cloud of its own."""
    return list(handle_demonstrations(picture()[0], np.random.default_rng(5), count=3))


def is_on_the_handle(pose):
    item, view = picture()
    return bool(item.handle.contains((view.camera_pose @ as_matrix(pose))[:3, 3]))


def write_demonstrations(path, stray=()):
    """The demonstrations as a user records it: poses in the world, and the camera in /tf.

    The demonstrations whose numbers are in `stray` are 30 cm too high.
    """
    with BagWriter(path) as bag:
        for number, shown in enumerate(demonstrations(), start=1):
            time, camera = number * SECOND, as_pose(shown.to_fixed)
            grasp = as_pose(shown.to_fixed @ as_matrix(shown.grasp))
            position = grasp.position + np.array([0, 0, 0.3 * (number in stray)])
            bag.write_transform(time, "world", "camera", camera.position, camera.orientation)
            bag.write_cloud("/depth/points", time, "camera", shown.points)
            bag.write_pose("/taught", time + SECOND // 2, "world", position, grasp.orientation)
    return path
