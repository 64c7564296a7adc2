"""Reads demonstrations from logs and bags, and gives a task the objective that they show."""

import contextlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.log import Log
from mrf_policy_ros.control.log_file import read_log
from mrf_policy_ros.control.objectives.inference import infer_objective
from mrf_policy_ros.control.objectives.objective import JointDemonstration
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.recordings.bag import Bag, is_bag
from mrf_policy_ros.recordings.experience import read_experience
from mrf_policy_ros.recordings.schemas import JOINT_STATE, SECOND, stamp_of

MAX_DEMONSTRATIONS = 20
_SECONDS = 1.0, 300.0  # the least and the most of one
_BEYOND = 0.1  # tolerances by which a hand may have pushed a joint past its limit


def shown_task(task: Task, paths: Sequence[Path], kind: str | None, is_timed: bool) -> Task:
    """`task`, with what was shown in place of its objective.

    `kind` overrides the guess. Unless the task `is_timed`, an episode is made long enough.
    """
    if len(paths) > MAX_DEMONSTRATIONS:
        raise InputError(
            f"there are {len(paths)} demonstrations, and the limit is {MAX_DEMONSTRATIONS}"
        )
    read = [_read(path, task) for path in paths]
    objective = infer_objective(task, [shown for shown, _ in read], kind)
    logs = {f"the demonstration {shown.name}": pieces for shown, pieces in read if pieces}
    task = replace(task, objective=objective, demonstrated=logs)
    if motion := objective.motion:
        _check_limits(task)
        needed = motion.seconds_needed(task.speed_limits)
        if not is_timed and needed > task.episode_duration:
            task = task.lasting(needed)
        task = replace(task, hold_from=max(task.hold_from, task.episode_duration - motion.judged))
    return task


def _read(path: Path, task: Task) -> tuple[JointDemonstration, list[Episode]]:
    """With the pieces in which it has commands."""
    pieces = []
    # Most demonstrations have no commands. Any other fault is met again below.
    with contextlib.suppress(InputError):
        if is_bag(path):
            pieces = read_experience(path, "joint_states", task.command_topic, task)[0]
        else:
            pieces = [read_log(path, task).episode(task)]
    log = _joint_states(path, task) if is_bag(path) else None
    try:
        whole = (
            pieces[0] if pieces and not log else (log or read_log(path, task, False)).episode(task)
        )
        (least, most), seconds = _SECONDS, whole.times[-1]
        if not least <= seconds <= most:
            raise InputError(f"it lasts {seconds:g} s, but must last from {least:g} to {most:g} s")
    except InputError as error:
        raise InputError(f"the demonstration {path}: {error}") from error
    is_driven = pieces and np.ptp(np.vstack([each.actions for each in pieces]), axis=0).any()
    return JointDemonstration(
        path.name, whole.times, whole.states[:, ::2]
    ), pieces if is_driven else []


def _joint_states(path: Path, task: Task) -> Log:
    estimator, rows = StateEstimator(task), []
    with Bag(path) as bag:
        topic = bag.choose_topic(JOINT_STATE, "joint_states")
        for _, received, message in bag.messages([topic]):
            time = (stamp_of(message) or received) / SECOND
            if estimator.add(time, message.name, message.position, ()):
                rows.append([estimator.time, *task.wiring.readings(estimator.positions)])
        if len(rows) < 2:
            wanted = " and ".join(map(repr, task.joints))
            raise bag.error(f"never shows {wanted}; {topic} names {sorted(estimator.names_heard)}")
        for loss in bag.losses:
            logging.getLogger(__name__).warning(loss)
    table = np.array(rows)
    readings = table[:, 1:][:, np.argsort(task.wiring.sources)]
    return Log(table[:, 0], readings, np.zeros((len(rows), len(task.actuators))), str(path))


def _check_limits(task: Task) -> None:
    poses, slack = task.objective.motion.poses, _BEYOND * task.tolerance
    for joint, (name, (low, high)) in enumerate(zip(task.joints, task.limits, strict=True)):
        for reached in (poses[:, joint].min(), poses[:, joint].max()):
            if not low - slack[joint] <= reached <= high + slack[joint]:
                raise InputError(
                    f"the {task.objective.kind} that was shown takes {name} to {reached:.3g}, "
                    f"outside its limits [{low:g}, {high:g}]"
                )
