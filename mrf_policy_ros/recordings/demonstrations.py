"""Finds the demonstrated grasps in a bag, and the cloud that each was shown on.

The bag is streamed a few times: for the clouds' stamps, the grasps, the transforms at those
stamps, and last the chosen clouds, of which one is in memory at a time.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.demonstration import Demonstration, Rejection
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.bag_camera import BagCamera
from mrf_policy_ros.recordings.decoding import Cloud
from mrf_policy_ros.recordings.recorded_grasps import (
    RecordedCarry,
    RecordedGrasp,
    avoided_places,
    choose_pose_topic,
    recorded_carries,
    single_grasps,
    teleoperated_grasps,
)
from mrf_policy_ros.recordings.schemas import POSE, SECOND, stamp_of
from mrf_policy_ros.recordings.settings import (
    TEACHERS_CAMERA,
    USUAL_CAMERA,
    CameraTopics,
    DemonstrationSettings,
)
from mrf_policy_ros.recordings.transforms import TransformTree, as_matrix

GraspsByCloud = dict[tuple[int, ...], list[RecordedGrasp]]
"""Keyed by a cloud's stamp and time of receipt."""


@dataclass(frozen=True, eq=False)
class RecordedDemonstration(Demonstration):
    """A demonstration with its cloud's frame."""

    frame: str = ""


def usable_demonstrations(
    path: str | os.PathLike[str],
    settings: DemonstrationSettings,
    warn: Callable[[str], None],
    scene: SceneSettings | None = None,
    live: CameraTopics = USUAL_CAMERA,
) -> Iterator[RecordedDemonstration]:
    """The demonstrations in the bag at `path`. Whatever is wrong goes to `warn`.

    `scene` gives the unit of depth images. Among several cameras, `live` is the second choice.
    """
    try:
        with Bag(path) as bag:
            camera = BagCamera(bag, settings, warn, TEACHERS_CAMERA, live)
            for found in _read(bag, camera, settings, scene or SceneSettings()):
                if isinstance(found, Rejection):
                    warn(f"left out {found}")
                else:
                    yield found
            for loss in bag.losses:
                warn(loss)
    except InputError as error:
        warn(str(error))


def _read(
    bag: Bag, camera: BagCamera, settings: DemonstrationSettings, scene: SceneSettings
) -> Iterator[RecordedDemonstration | Rejection]:
    """Each grasp in its cloud's frame, or why it is of no use. Grasps on one cloud come together.

    A bag with no clouds or no grasps at all is an InputError.
    """
    marks, carries = list(avoided_places(bag)), list(recorded_carries(bag))
    has_poses = not settings.tool_frame and (
        bag.topics(POSE) or settings.is_teleoperated or not (marks or carries)
    )
    pose_topic = choose_pose_topic(bag, settings) if has_poses else ""
    clouds = camera.stamps()
    if not len(clouds):
        raise bag.error(f"has no message on {camera.topic} that can be decoded")
    if settings.is_teleoperated:
        found = teleoperated_grasps(bag, settings, pose_topic, clouds)
    else:
        found = single_grasps(bag, pose_topic) if pose_topic else []

    lead = round(settings.cloud_lead * SECOND) if settings.is_teleoperated else 0
    by_cloud: GraspsByCloud = defaultdict(list)
    for grasp in [*found, *marks, *map(_as_grasp, carries)]:
        if isinstance(grasp, Rejection):
            yield grasp
        elif cloud := _latest_cloud(clouds, grasp, lead):
            by_cloud[cloud].append(grasp)
        else:
            yield Rejection(grasp.name, _no_cloud(clouds, grasp, lead))
    tree = _tree_for(by_cloud)
    tree.read(bag, camera.topic, settings.tf_topic)
    if settings.is_teleoperated and pose_topic:  # the hand's path is one more frame
        for _, _, tool in bag.messages([pose_topic]):
            tree.add(tool, pose_topic, tool.pose.position, tool.pose.orientation)
    place = partial(_demonstration, bag, tree, _offset_matrix(settings.tool_offset))
    yield from _on_their_clouds(camera, scene, by_cloud, place)


def _as_grasp(carry: RecordedCarry | Rejection) -> RecordedGrasp | Rejection:
    """A carry begins with its grasp."""
    if isinstance(carry, Rejection):
        return carry
    where = carry.stamp, carry.received, carry.frame
    return RecordedGrasp(carry.name, *where, carry.poses[0], carry=carry.poses)


def _tree_for(by_cloud: GraspsByCloud) -> TransformTree:
    grasps = [grasp for each in by_cloud.values() for grasp in each]
    moments = [stamp for grasp in grasps for stamp in (grasp.stamp, *grasp.carried)]
    return TransformTree([*moments, *(stamp for stamp, _ in by_cloud)])


def _on_their_clouds(
    camera: BagCamera,
    scene: SceneSettings,
    by_cloud: GraspsByCloud,
    place: Callable[[RecordedGrasp, Cloud], RecordedDemonstration],
) -> Iterator[RecordedDemonstration | Rejection]:
    for time, frame in camera.frames({time for _, time in by_cloud}):
        cloud, shown = None, []
        for grasp in by_cloud.pop((stamp_of(frame.message), time), ()):
            try:
                cloud = cloud or frame.decode(scene)
                shown.append(place(grasp, cloud))
            except InputError as error:
                yield Rejection(grasp.name, str(error))
        yield from (each for each in shown if not any(other.begins_with(each) for other in shown))


def _latest_cloud(clouds: Ints, grasp: RecordedGrasp, lead: int) -> tuple[int, ...]:
    """The row of (stamp, time of receipt) that is stamped last, `lead` or more before the grasp.

    Receipt decides between equal stamps, as after a jump back in time, and for an unstamped pose.
    """
    stamps, early_by = clouds[:, 0], grasp.received - clouds[:, 1]
    if grasp.stamp == 0 and stamps.all():
        stamps = np.where(early_by >= 0, 0, 1)
    (rows,) = np.nonzero(stamps <= grasp.stamp - lead)
    order = np.lexsort((-abs(early_by[rows]), early_by[rows] >= 0, stamps[rows]))
    return tuple(clouds[rows[order[-1]]].tolist()) if len(rows) else ()


def _no_cloud(clouds: Ints, grasp: RecordedGrasp, lead: int) -> str:
    when = f"{lead / SECOND:g} s or more (--cloud-lead) before" if lead else "at or before"
    first = clouds[:, 0].min() / SECOND
    return f"no cloud is stamped {when} {grasp.stamp / SECOND:.3f} s; the first is at {first:.3f} s"


def _demonstration(
    bag: Bag, tree: TransformTree, offset: Floats, grasp: RecordedGrasp, cloud: Cloud
) -> RecordedDemonstration:
    if grasp.pose is not None:
        fixed, tool = grasp.frame or cloud.frame, as_matrix(grasp.pose)
        path = list(map(as_matrix, grasp.carry))
    else:
        # A camera on the wrist has moved since the cloud, so go by way of a frame that has not.
        tree.lookup(cloud.frame, grasp.frame, grasp.stamp)  # names both if nothing joins them
        is_path = grasp.frame in bag.topics(POSE)
        fixed = (tree.parent if is_path else tree.root)(grasp.frame, grasp.stamp)
        tool = tree.lookup(fixed, grasp.frame, grasp.stamp)
        path = [tree.lookup(fixed, grasp.frame, stamp) for stamp in grasp.carried]
    carry = [tree.into_cloud(each @ offset, fixed, cloud)[0] for each in path]
    pose, fixed, to_fixed = tree.into_cloud(tool if grasp.negative else tool @ offset, fixed, cloud)
    return RecordedDemonstration(
        grasp.name,
        cloud.points,
        pose,
        to_fixed=to_fixed,
        source=f"{bag.path}/{fixed}",
        colors=cloud.colors,
        negative=grasp.negative,
        carry=carry,
        frame=cloud.frame,
    )


def _offset_matrix(offset: tuple[float, ...]) -> Floats:
    position, angles = (offset[:3] if len(offset) > 1 else (0, 0, sum(offset))), offset[3:]
    if len(angles) != 4:
        angles = Rotation.from_euler("xyz", angles or (0, 0, 0)).as_quat()
    return as_matrix(Pose(np.array(position), np.array(angles)))
