"""The grasps in a bag: single poses, or moments on a teleoperated hand's path."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mrf_policy_ros.arrays import Ints
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.demonstration import Rejection
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.decoding import decode_carry, decode_place, decode_pose
from mrf_policy_ros.recordings.moments import closing_moments, given_moments
from mrf_policy_ros.recordings.schemas import POINT, POSE, POSES, SECOND, frame_name, stamp_of
from mrf_policy_ros.recordings.settings import DemonstrationSettings

MAX_GRASPS = 1000
"""The most grasps in one bag."""

_CARRY_STEP, _MOST_CARRY_POSES = SECOND // 10, 200
_STREAM_LENGTH, _STREAM_STEP = 30, 0.15 * SECOND


@dataclass(frozen=True)
class RecordedGrasp:
    """`pose` is in `frame`, which stands still. Without one, it is where `frame` was at `stamp`.

    `carried` are then the later stamps at which it held the object, until the release. With a
    `pose`, `carry` has the poses themselves.
    """

    name: str
    stamp: int
    received: int
    frame: str
    pose: Pose | None = None
    negative: bool = False
    carried: tuple[int, ...] = ()
    carry: tuple[Pose, ...] = ()


@dataclass(frozen=True)
class RecordedCarry:
    """A message on `demonstration/carry`. Its `poses` are in `frame`, which stands still."""

    name: str
    stamp: int
    received: int
    frame: str
    poses: tuple[Pose, ...]


def choose_pose_topic(bag: Bag, settings: DemonstrationSettings) -> str:
    try:
        return bag.choose_topic(
            POSE, "demonstration/grasp", chosen=settings.pose_topic, option="--pose-topic"
        )
    except InputError as error:
        if bag.topics(POSE):
            raise
        advice = "If the hand's pose is in /tf, give --tool-frame, and --gripper-joint or --at."
        raise InputError(f"{error}\n{advice}") from None


def single_grasps(bag: Bag, topic: str) -> list[RecordedGrasp | Rejection]:
    grasps: list[RecordedGrasp | Rejection] = []
    times = []
    for number, (_, time, content) in enumerate(bag.messages([topic]), start=1):
        name = _name(bag, f"pose {number}", time)
        try:
            pose = decode_pose(content.pose.position, content.pose.orientation)
            frame = frame_name(content.header.frame_id)
            grasps.append(RecordedGrasp(name, stamp_of(content), time, frame, pose))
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


def avoided_places(bag: Bag) -> Iterator[RecordedGrasp | Rejection]:
    """The places that the teacher marked as not to be grasped."""
    messages = islice(bag.messages(bag.topics_named("demonstration/avoid", POINT)), MAX_GRASPS)
    for number, (_, time, content) in enumerate(messages, start=1):
        name = _name(bag, f"place to avoid {number}", time)
        try:
            frame, pose = frame_name(content.header.frame_id), decode_place(content.point)
            yield RecordedGrasp(name, stamp_of(content), time, frame, pose, negative=True)
        except InputError as error:
            yield Rejection(name, str(error))


def recorded_carries(bag: Bag) -> Iterator[RecordedCarry | Rejection]:
    messages = islice(bag.messages(bag.topics_named("demonstration/carry", POSES)), MAX_GRASPS)
    for number, (_, time, content) in enumerate(messages, start=1):
        name = _name(bag, f"carry {number}", time)
        try:
            frame = frame_name(content.header.frame_id)
            yield RecordedCarry(name, stamp_of(content), time, frame, decode_carry(content))
        except InputError as error:
            yield Rejection(name, str(error))


def _name(bag: Bag, what: str, time: int) -> str:
    return f"{bag.path}, {what} at {(time - bag.span[0]) / SECOND:.2f} s"


def _moves_smoothly(grasps: list[RecordedGrasp | Rejection]) -> bool:
    """A path takes small steps, yet goes somewhere. Grasps on a handle do one or the other."""
    path = [
        grasp.pose.position for grasp in grasps if isinstance(grasp, RecordedGrasp) and grasp.pose
    ]
    if len(path) < 2:
        return False
    step = np.median(np.linalg.norm(np.diff(path, axis=0), axis=1))
    return bool(np.ptp(path, axis=0).max() > max(10 * step, 0.1))


def teleoperated_grasps(
    bag: Bag, settings: DemonstrationSettings, pose_topic: str, clouds: Ints
) -> list[RecordedGrasp | Rejection]:
    """`clouds` (n, 2) has each cloud's stamp and time of receipt, which relate the two clocks."""
    # Under a second, the difference is the camera's latency. Over it, the clocks are not the same.
    clock_offset = int(np.median(clouds[:, 0] - clouds[:, 1]))
    clock_offset *= abs(clock_offset) > SECOND
    moments: dict[int, int | None]
    if settings.at:
        moments = dict.fromkeys(given_moments(bag, settings.at, clock_offset))
    else:
        moments = closing_moments(bag, settings.gripper_joint, settings.gripper_closes)
    if len(moments) > MAX_GRASPS:
        raise bag.error(f"shows {len(moments)} grasps; the limit is {MAX_GRASPS}")
    tool, start = pose_topic or frame_name(settings.tool_frame), bag.span[0] + clock_offset
    return [
        RecordedGrasp(
            f"{bag.path}, grasp at {(at - start) / SECOND:.2f} s",
            at,
            at - clock_offset,
            tool,
            carried=() if release is None else _stamps_between(at, release),
        )
        for at, release in moments.items()
    ]


def _stamps_between(closing: int, release: int) -> tuple[int, ...]:
    step = max(_CARRY_STEP, (release - closing) // _MOST_CARRY_POSES)
    return (*range(closing, release, step), release)
