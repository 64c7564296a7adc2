"""The postures in which a recorded arm stands still, each with a cloud."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.calibration.postures import MOST, STILL, Posture, Refusal
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.bag_camera import BagCamera
from mrf_policy_ros.recordings.schemas import JOINT_STATE, SECOND, stamp_of

_WINDOW = 0.2  # s to either side of a cloud, in which the arm must stand still
_FARTHEST = 2.0  # s from a cloud to a joint state, where there are few
_SAME_CLOCK = 5.0  # s by which two topics' stamps may differ in their delay
_JITTER = 8 * STILL  # from peak to peak, of a joint at rest


def still_postures(
    bag: Bag, camera: BagCamera, arm: Arm, settings: SceneSettings, topic: str = ""
) -> Iterator[Posture]:
    """One from the middle of each rest. Joint states are read from `topic`, or else from any."""
    histories, clouds = _joint_histories(bag, arm, topic), camera.stamps()
    if not len(clouds):
        raise bag.error(f"has no message on {camera.topic} that can be decoded")
    clocks = [histories[arm.joints[0]][0], clouds]
    delays = [np.median(each[:, 1] - each[:, 0]) / SECOND for each in clocks]
    by_stamp = all(each[:, 0].all() for each in clocks) and np.ptp(delays) < _SAME_CLOCK
    column = 0 if by_stamp else 1
    series = {}
    for name, (times, positions) in histories.items():
        order = np.argsort(times[:, column], kind="stable")
        series[name] = times[order, column], positions[order]
    rests: list[list[tuple[int, dict[str, float]]]] = []
    for row in clouds:
        found = {name: _at_rest(*each, row[column]) for name, each in series.items()}
        if not all(np.isfinite(found[name]) for name in arm.joints):
            continue
        joints = {name: position for name, position in found.items() if np.isfinite(position)}
        if not rests or any(abs(joints[n] - rests[-1][0][1][n]) > 2 * STILL for n in arm.joints):
            rests.append([])
        rests[-1].append((int(row[1]), joints))
    chosen = dict(rest[len(rest) // 2] for rest in rests[:: 1 + len(rests) // (3 * MOST)])
    for time, frame in camera.frames(set(chosen)):
        cloud = frame.decode(settings)
        joints = {name: x + arm.joint_offsets.get(name, 0.0) for name, x in chosen[time].items()}
        yield Posture.of(joints, cloud.points, settings, cloud.frame)


def _joint_histories(bag: Bag, arm: Arm, topic: str) -> dict[str, tuple[Ints, Floats]]:
    """For each of the URDF's joints that is reported: (n, 2) stamps and receipts, and positions."""
    if not (topics := list(bag.topics(JOINT_STATE))):
        raise bag.lacks("joint states", JOINT_STATE)
    if topic:
        topics = [bag.choose_topic(JOINT_STATE, chosen=topic)]
    known = {joint.name for joint in arm.robot.joints}
    rows: dict[str, list[tuple[int, int, float]]] = defaultdict(list)
    sources: dict[str, None] = {}
    for source, time, state in bag.messages(topics):
        for name, position in zip(state.name, state.position, strict=False):
            if np.isfinite(position):
                rows[name].append((stamp_of(state), time, position))
                sources |= {source: None} if name == arm.joints[0] else {}
    if missing := [name for name in arm.joints if name not in rows]:
        raise Refusal(
            f"{bag.path} has no joint state of {', '.join(missing)}, so the URDF may be another "
            f"arm's. It has those of {', '.join(rows) or 'no joint'}"
        )
    if len(sources) > 1:  # such as a leader arm's, or the commands
        option = "--joint-states-topic"
        best = bag.choose_among(
            "joint state", list(sources), "joint_states", chosen="", option=option
        )
        return _joint_histories(bag, arm, best)
    return {
        name: (np.array([row[:2] for row in own]), np.array([row[2] for row in own]))
        for name, own in rows.items()
        if name in known
    }


def _at_rest(times: Ints, positions: Floats, time: int) -> float:
    """A joint's position at `time`; NaN if it moves then, or is not reported."""
    bounds = time + (SECOND * np.array([-_WINDOW, 0, _WINDOW])).astype(int)
    first, middle, last = np.searchsorted(times, bounds)
    if first == last:
        nearest = np.abs(times - time).argmin()
        return (
            float(positions[nearest]) if abs(times[nearest] - time) < _FARTHEST * SECOND else np.nan
        )
    window = np.unwrap(positions[first:last])
    halves = [np.median(half) for half in np.split(window, [middle - first]) if len(half)]
    return (
        float(np.median(window)) if np.ptp(halves) < STILL and np.ptp(window) < _JITTER else np.nan
    )
