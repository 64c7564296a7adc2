"""Writes a task file for a mechanism, with its joints listed and its guesses marked."""

import argparse
import json
import math
import re
from collections.abc import Iterator
from pathlib import Path

from mrf_policy_ros.control.task_checks import check_robot
from mrf_policy_ros.control.task_file import read_task
from mrf_policy_ros.control.task_guess import TaskGuess, guess_task
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.robots.robot import Joint, Robot
from mrf_policy_ros.storage.files import write_atomically

_OTHER_KEYS = """
# control_period: 0.01   # s
# episode_duration: 5    # s; the goal must be held for the last 30%
# wiring:                # where the rig's readings differ from the URDF's; the rig check tells
#   {first}: {{sign: -1, offset: 0, scale: 1}}
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none of its own."""


def write(robot: Robot, source: str, out: Path, arguments: argparse.Namespace) -> None:
    check_robot(robot)
    guess = guess_task(robot)
    parts = (
        _heading(robot),
        ["", source],
        _actuators(robot, guess),
        _poses(robot, guess),
        _limits(robot),
    )
    text = "\n".join(line for part in parts for line in part)
    text += "\n" + _OTHER_KEYS.format(first=_key(robot.movable[0]))
    write_atomically(out, text.encode())
    print(f"Wrote {out}. Check each line marked GUESS, above all the actuators.")
    try:
        read_task(out)
    except InputError as error:
        print(f"It does not load as it stands: {error}")
    else:
        print(f"Then try it in simulation: mrf-policy demo mechanism task:={out}")


def _heading(robot: Robot) -> Iterator[str]:
    yield "# Check each line marked GUESS. Units are rad and N m, or m and N. The joints are:"
    for joint in robot.joints:
        if joint.kind != "fixed":
            follows = f", follows {json.dumps(joint.mimic.joint)}" if joint.mimic else ""
            span = "endless" if math.isinf(joint.upper) else f"{joint.lower:g} to {joint.upper:g}"
            yield f"#   {_key(joint)}: {joint.kind}, {span}{follows}"


def _actuators(robot: Robot, guess: TaskGuess) -> Iterator[str]:
    yield "# Each driven joint's largest effort, in the order of the command. Other drives:"
    yield "# {command: voltage, limit: 10}, {command: velocity, limit: 1, acceleration: 10}"
    yield "# and {command: position}."
    yield "actuators:"
    for joint, is_driven, effort in zip(robot.movable, guess.driven, guess.efforts, strict=True):
        origin = "the URDF's limit" if effort == joint.effort_limit else "a limit by its masses"
        entry = f"{_key(joint)}: {effort:.3g}"
        if not is_driven:
            yield f"  # {entry}  # GUESS: that it has no motor"
        elif joint.command == "position":
            yield f"  {_key(joint)}: {{command: position}}  # GUESS: the URDF's interface"
        elif joint.command == "velocity":
            speed = 1.0 if math.isinf(joint.speed_limit) else joint.speed_limit
            drive = f"command: velocity, limit: {speed:g}, acceleration: {10 * speed:g}"
            yield f"  {_key(joint)}: {{{drive}}}  # GUESS: the URDF's interface, and both numbers"
        else:
            yield f"  {entry}  # GUESS: that it has a motor, with {origin}"


def _poses(robot: Robot, guess: TaskGuess) -> Iterator[str]:
    yield "\n# The positions to hold. A joint that is left out may end anywhere.\ngoal:"
    for joint, position, reason in zip(robot.movable, guess.goal, guess.reasons, strict=True):
        entry = f"# {_key(joint)}: 0" if math.isnan(position) else f"{_key(joint)}: {position:g}"
        yield f"  {entry}  # GUESS: {reason}"
    yield "\n# Where it rests.\nstart:"
    for joint, position in zip(robot.movable, guess.start, strict=True):
        yield f"  {_key(joint)}: {position:g}  # GUESS"


def _limits(robot: Robot) -> Iterator[str]:
    yield "\n# These replace the URDF's. Keep them inside the end stops; null lifts one.\n# limits:"
    for joint in robot.movable:
        ends = "null" if math.isinf(joint.upper) else f"[{joint.lower:g}, {joint.upper:g}]"
        yield f"#   {_key(joint)}: {ends}"
    yield "# speed_limits:"
    for joint in robot.movable:
        speed = "null" if math.isinf(joint.speed_limit) else f"{joint.speed_limit:g}"
        yield f"#   {_key(joint)}: {speed}"


def _key(joint: Joint) -> str:
    return joint.name if re.fullmatch(r"[A-Za-z_][\w/.-]*", joint.name) else json.dumps(joint.name)
