"""Finds the demonstrated grasps in a bag, and the cloud that each was shown on.

The bag is streamed a few times: for the clouds' stamps, the grasps, the transforms at those
stamps, and last the chosen clouds, of which one is in memory at a time.
"""

import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.decoding import Cloud, decode_cloud, decode_pose
from mrf_policy_ros.recordings.moments import closing_moments, given_moments
from mrf_policy_ros.recordings.schemas import CLOUD, POSE, SECOND, frame_name, stamp_of
from mrf_policy_ros.recordings.settings import DemonstrationSettings
from mrf_policy_ros.recordings.transforms import TransformTree, as_matrix, as_pose
from mrf_policy_ros.tasks.grasping.types import Demonstration, Pose, Rejection

MAX_GRASPS = 1000
"""The most grasps in one bag."""

_STREAM_LENGTH, _STREAM_STEP = 30, 0.15 * SECOND


@dataclass(frozen=True, eq=False)
class RecordedDemonstration(Demonstration):
    """A demonstration with its cloud's frame."""

    frame: str = ""


@dataclass(frozen=True)
class _Grasp:
    """`pose` is in `frame`, which stands still. Without one, it is where `frame` was at `stamp`."""

    name: str
    stamp: int
    received: int
    frame: str
    pose: Pose | None = None


def usable_demonstrations(
    path: str | os.PathLike[str],
    settings: DemonstrationSettings,
    warn: Callable[[str], None],
    camera_topic: str = "camera/points",
) -> Iterator[RecordedDemonstration]:
    """The demonstrations in the bag at `path`. Whatever is wrong goes to `warn`."""
    try:
        with Bag(path) as bag:
            for found in read_demonstrations(bag, settings, camera_topic):
                if isinstance(found, Rejection):
                    warn(f"left out {found}")
                else:
                    yield found
            for loss in bag.losses:
                warn(loss)
    except InputError as error:
        warn(str(error))


def read_demonstrations(
    bag: Bag, settings: DemonstrationSettings, camera_topic: str = "camera/points"
) -> Iterator[RecordedDemonstration | Rejection]:
    """Each grasp in its cloud's frame, or why it is of no use. Grasps on one cloud come together.

    Among several cloud topics, `camera_topic` is the second choice.
    A bag with no clouds or no grasps at all is an InputError.
    """
    preferred = ("demonstration/points", camera_topic)
    topic = bag.choose_topic(CLOUD, *preferred, chosen=settings.cloud_topic, option="--cloud-topic")
    pose_topic = "" if settings.tool_frame else _choose_pose_topic(bag, settings)
    clouds = np.array([(stamp_of(each.content), each.time) for each in bag.messages([topic])])
    if not len(clouds):
        raise bag.error(f"has no point cloud on {topic} that can be decoded")
    if settings.is_teleoperated:
        found = _teleoperated_grasps(bag, settings, pose_topic, clouds)
    else:
        found = _single_grasps(bag, pose_topic)

    lead = round(settings.cloud_lead * SECOND) if settings.is_teleoperated else 0
    by_cloud: dict[int, list[_Grasp]] = defaultdict(list)
    for grasp in found:
        if isinstance(grasp, Rejection):
            yield grasp
        elif (index := _latest_cloud(clouds, grasp, lead)) is None:
            yield Rejection(grasp.name, _no_cloud(clouds, grasp, lead))
        else:
            by_cloud[index].append(grasp)

    moments = [grasp.stamp for grasps in by_cloud.values() for grasp in grasps]
    tree = TransformTree([*moments, *(int(clouds[index, 0]) for index in by_cloud)])
    tree.read(bag)
    if settings.is_teleoperated and pose_topic:
        for _, _, tool in bag.messages([pose_topic]):
            tree.add(tool, pose_topic, tool.pose.position, tool.pose.orientation)

    offset = _offset_matrix(settings.tool_offset)
    needed = itertools.islice(bag.messages([topic]), max(by_cloud, default=-1) + 1)
    for index, message in enumerate(needed):
        cloud = None
        for grasp in by_cloud.get(index, ()):
            try:
                cloud = cloud or decode_cloud(message.content)
                yield _demonstration(bag, grasp, cloud, tree, offset)
            except InputError as error:
                yield Rejection(grasp.name, str(error))


def _choose_pose_topic(bag: Bag, settings: DemonstrationSettings) -> str:
    try:
        return bag.choose_topic(
            POSE, "demonstration/grasp", chosen=settings.pose_topic, option="--pose-topic"
        )
    except InputError as error:
        if bag.topics(POSE):
            raise
        advice = "If the hand's pose is in /tf, give --tool-frame, and --gripper-joint or --at."
        raise InputError(f"{error}\n{advice}") from None


def _single_grasps(bag: Bag, topic: str) -> list[_Grasp | Rejection]:
    grasps: list[_Grasp | Rejection] = []
    times = []
    for number, (_, time, content) in enumerate(bag.messages([topic]), start=1):
        name = f"{bag.path}, pose {number} at {(time - bag.span[0]) / SECOND:.2f} s"
        try:
            pose = decode_pose(content.pose.position, content.pose.orientation)
            frame = frame_name(content.header.frame_id)
            grasps.append(_Grasp(name, stamp_of(content), time, frame, pose))
        except InputError as error:
            grasps.append(Rejection(name, str(error)))
        times.append(time)
        if number > MAX_GRASPS:
            break
    is_stream = len(times) > _STREAM_LENGTH and np.median(np.diff(times)) < _STREAM_STEP
    if len(times) > MAX_GRASPS or (is_stream and _moves_smoothly(grasps)):
        raise bag.error(
            f"has {bag.topics(POSE)[topic]} poses on {topic}: a hand's path, not single grasps, "
            f"of which {MAX_GRASPS} is the limit. Say when it grasped with --gripper-joint or --at"
        )
    if not grasps:
        raise bag.error(f"has no pose on {topic} that can be decoded")
    return grasps


def _moves_smoothly(grasps: list[_Grasp | Rejection]) -> bool:
    """A path takes small steps, yet goes somewhere. Grasps on a handle do one or the other."""
    path = [grasp.pose.position for grasp in grasps if isinstance(grasp, _Grasp) and grasp.pose]
    if len(path) < 2:
        return False
    step = np.median(np.linalg.norm(np.diff(path, axis=0), axis=1))
    return bool(np.ptp(path, axis=0).max() > max(10 * step, 0.1))


def _teleoperated_grasps(
    bag: Bag, settings: DemonstrationSettings, pose_topic: str, clouds: Ints
) -> list[_Grasp | Rejection]:
    # Under a second, the difference is the camera's latency. Over it, the clocks are not the same.
    clock_offset = int(np.median(clouds[:, 0] - clouds[:, 1]))
    clock_offset *= abs(clock_offset) > SECOND
    if settings.at:
        moments = given_moments(bag, settings.at, clock_offset)
    else:
        moments = closing_moments(bag, settings.gripper_joint, settings.gripper_closes)
    if len(moments) > MAX_GRASPS:
        raise bag.error(f"shows {len(moments)} grasps; the limit is {MAX_GRASPS}")
    tool, start = pose_topic or frame_name(settings.tool_frame), bag.span[0] + clock_offset
    return [
        _Grasp(f"{bag.path}, grasp at {(at - start) / SECOND:.2f} s", at, at - clock_offset, tool)
        for at in moments
    ]


def _latest_cloud(clouds: Ints, grasp: _Grasp, lead: int) -> int | None:
    """The row of (stamp, time of receipt) that is stamped last, `lead` or more before the grasp.

    Receipt decides between equal stamps, as after a jump back in time, and for an unstamped pose.
    """
    stamps, early_by = clouds[:, 0], grasp.received - clouds[:, 1]
    if grasp.stamp == 0 and stamps.all():
        stamps = np.where(early_by >= 0, 0, 1)
    (rows,) = np.nonzero(stamps <= grasp.stamp - lead)
    order = np.lexsort((-abs(early_by[rows]), early_by[rows] >= 0, stamps[rows]))
    return int(rows[order[-1]]) if len(rows) else None


def _no_cloud(clouds: Ints, grasp: _Grasp, lead: int) -> str:
    when = f"{lead / SECOND:g} s or more (--cloud-lead) before" if lead else "at or before"
    first = clouds[:, 0].min() / SECOND
    return f"no cloud is stamped {when} {grasp.stamp / SECOND:.3f} s; the first is at {first:.3f} s"


def _demonstration(
    bag: Bag, grasp: _Grasp, cloud: Cloud, tree: TransformTree, offset: Floats
) -> RecordedDemonstration:
    if grasp.pose is not None:
        fixed, tool = grasp.frame or cloud.frame, as_matrix(grasp.pose)
    else:
        # A camera on the wrist has moved since the cloud, so go by way of a frame that has not.
        tree.lookup(cloud.frame, grasp.frame, grasp.stamp)  # names both if nothing joins them
        fixed = tree.ancestors(grasp.frame)[1 if grasp.frame in bag.topics(POSE) else -1]
        tool = tree.lookup(fixed, grasp.frame, grasp.stamp)
    to_fixed = tree.lookup(fixed, cloud.frame, cloud.stamp)
    pose = as_pose(np.linalg.solve(to_fixed, tool @ offset))
    if fixed == cloud.frame:
        with suppress(InputError):  # the transform is not needed here, but lets views be pooled
            root = tree.ancestors(fixed)[-1]
            fixed, to_fixed = root, tree.lookup(root, cloud.frame, cloud.stamp)
    source = f"{bag.path}/{fixed}"
    return RecordedDemonstration(
        grasp.name, cloud.points, pose, None, to_fixed, source, cloud.frame
    )


def _offset_matrix(offset: tuple[float, ...]) -> Floats:
    position, angles = (offset[:3] if len(offset) > 1 else (0, 0, sum(offset))), offset[3:]
    if len(angles) != 4:
        angles = Rotation.from_euler("xyz", angles or (0, 0, 0)).as_quat()
    return as_matrix(Pose(np.array(position), np.array(angles)))
