"""Cart-pole experience from a bag of joint states and commands."""

import math
from pathlib import Path

from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.schemas import FLOAT_ARRAY, JOINT_STATE, SECOND, stamp_of
from mrf_policy_ros.tasks.cartpole.episode import Episode
from mrf_policy_ros.tasks.cartpole.replay import PIECE_STEPS, Replay
from mrf_policy_ros.tasks.cartpole.settings import Joints, Task

MAX_STEPS = 24 * PIECE_STEPS


def read_experience(
    path: Path, states_topic: str, command_topic: str, task: Task, joints: Joints
) -> tuple[list[Episode], list[str]]:
    """The bag's first MAX_STEPS or so steps of driving, and what could not be read, in words."""
    replay, counted, steps = Replay(task, joints), 0, 0
    with Bag(path) as bag:
        states = bag.choose_topic(JOINT_STATE, states_topic, option="joint_states_topic:=")
        commands = bag.choose_topic(FLOAT_ARRAY, command_topic, option="command_topic:=")
        for topic, received, message in bag.messages([states, commands]):
            if topic == commands:
                replay.hear_force(float(message.data[0]) if len(message.data) == 1 else math.nan)
                continue
            time = (stamp_of(message) or received) / SECOND
            replay.hear_state(time, message.name, message.position, message.velocity)
            steps += sum(len(piece.forces) for piece in replay.pieces[counted:])
            counted = len(replay.pieces)
            if steps >= MAX_STEPS:
                break
        replay.end_piece()
        if not replay.pieces:
            raise bag.error(
                f"never shows '{joints.cart_joint}' and '{joints.pole_joint}' on the track under a "
                f"force from {commands}; {states} names {sorted(replay.estimator.names_heard)}"
            )
        return replay.pieces, bag.losses
