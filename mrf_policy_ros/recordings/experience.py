"""A plant's experience, from a bag of joint states and commands."""

from pathlib import Path

from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.replay import Replay
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.schemas import FLOAT_ARRAY, JOINT_STATE, SECOND, stamp_of

MAX_SECONDS = 120.0


def read_experience(
    path: Path,
    states_topic: str,
    command_topic: str,
    task: Task,
    options: tuple[str, ...] = ("joint_states_topic:=", "command_topic:="),
) -> tuple[list[Episode], list[str]]:
    """The bag's first MAX_SECONDS or so of driving, and what could not be read, in words.

    `options` are how the user chooses each of the two topics.
    """
    replay, counted, seconds = Replay(task), 0, 0.0
    with Bag(path) as bag:
        states = bag.choose_topic(JOINT_STATE, states_topic, option=options[0])
        commands = bag.choose_topic(FLOAT_ARRAY, command_topic, option=options[1])
        for topic, received, message in bag.messages([states, commands]):
            if topic == commands:
                replay.add_command(message.data)
                continue
            time = (stamp_of(message) or received) / SECOND
            replay.add_state(time, message.name, message.position, message.velocity)
            seconds += sum(piece.times[-1] for piece in replay.pieces[counted:])
            counted = len(replay.pieces)
            if seconds >= MAX_SECONDS:
                break
        replay.end_piece()
        if not replay.pieces:
            raise bag.error(
                f"never shows {' and '.join(map(repr, task.joints))} within their limits, under a "
                f"command of {len(task.actuators)} number(s) from {commands}; {states} names "
                f"{sorted(replay.estimator.names_heard)}"
            )
        return replay.pieces, bag.losses
