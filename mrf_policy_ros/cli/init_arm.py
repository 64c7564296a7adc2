"""Write an arm file, a hand file and a picture of the hand's model over its meshes."""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.gripper import Gripper
from mrf_policy_ros.manipulation.arm.hand_measurement import measure_hand
from mrf_policy_ros.manipulation.arm.home import with_home
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.robots.robot import Robot
from mrf_policy_ros.storage.files import write_atomically

_FASTEST, _SPEED_LIMIT = 4.0, 2.0  # rad/s: a URDF that allows more has a placeholder; ours then
_PINCH = 6.0  # N, which holds the 200 g that such an arm lifts. More squeezes a light thing out


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tool-link", default="", help="the gripper's base, if the guess is wrong")


def write(robot: Robot, source: str, out: Path, arguments: argparse.Namespace) -> None:
    """`source` is the lines that name the URDF."""
    from mrf_policy_ros.plots.hand import plot_hand  # matplotlib is slow to import
    from mrf_policy_ros.plots.output import save_figure

    hand_file, picture = (out.with_name(f"{out.stem}_hand.{kind}") for kind in ("yaml", "png"))
    if hand_file.exists():
        raise InputError(f"{hand_file} exists already; remove it, or choose another --out")
    try:
        arm, doubts = _find_arm(robot, arguments.tool_link)
    except InputError as error:
        raise InputError(f"{arguments.urdf}: {error}") from error
    save_figure(plot_hand(arm), picture)
    write_atomically(hand_file, _hand_text(arm.hand).encode())
    write_atomically(out, _arm_text(arm, source, hand_file.name, doubts).encode())
    opening = 2000 * (arm.hand.knuckle_reach - arm.hand.finger_radius)
    print(
        f"Arm: {', '.join(arm.joints)}, to {arm.tool_link}; it reaches about {arm.reach:.2f} m",
        f"Gripper: {', '.join(arm.gripper.joints)}; it opens to {opening:.0f} mm",
        *(f"Unsure: {doubt}." for doubt in doubts),
        f"Wrote {out}, {hand_file} and {picture}. Look at the picture, then try:",
        f"  mrf-policy demo pick arm:={out}",
        "Before it runs on hardware, give `camera`.",
        sep="\n",
    )


def _find_arm(robot: Robot, tool_link: str) -> tuple[Arm, list[str]]:
    found = measure_hand(robot, tool_link)
    tool, doubts = (found.tool_link, found.tool_offset), found.doubts
    joints = [each for each in robot.chain(found.tool_link) if each in robot.movable]
    zero = np.array([np.clip(0.0, joint.lower, joint.upper) for joint in joints])
    arm = Arm(robot, *tool, zero, Gripper.find(robot, found.hand.joint_names, found.hand, *tool))
    hand = replace(arm.hand, approach_distance=arm.scale * arm.hand.approach_distance)
    arm = with_home(replace(arm, gripper=replace(arm.gripper, hand=hand)))
    doubts.append(f"The table is taken to be level with the base of {joints[0].name}")
    if _has_no_speeds(arm):
        doubts.append(
            f"The URDF's speed limits look like placeholders, so {_SPEED_LIMIT:g} rad/s is set"
        )
    if others := arm.joints_to_read():
        doubts.append(f"{', '.join(others)} are no part of this arm: they are read, and not moved")
    return arm, doubts


def _has_no_speeds(arm: Arm) -> bool:
    return min(joint.speed_limit for joint in arm.chain.movable) > _FASTEST


def _arm_text(arm: Arm, source: str, hand_file: str, doubts: list[str]) -> str:
    offset = [*arm.tool_offset[:3, 3], *Rotation.from_matrix(arm.tool_offset[:3, :3]).as_quat()]
    lines = [
        *(f"# Unsure: {doubt}." for doubt in doubts),
        source.rstrip(),
        _line("tool_link", arm.tool_link),
        _line("tool_offset", offset, "x, y, z and a quaternion: the hand's base in tool_link"),
        _line("hand", hand_file),
        _line("gripper_joints", arm.gripper.joints),
        _line("home", arm.home, ", ".join(arm.joints)),
        _line("place", arm.place, "where objects are set down"),
        *[_line("speed_limit", _SPEED_LIMIT)] * _has_no_speeds(arm),
        "# A real arm needs the pose of its cloud's frame. The simulator has a camera of its own.",
        f"# camera: {{link: {arm.robot.root}, pose: [x, y, z, qx, qy, qz, qw], frame: FRAME_ID}}",
        _effort_line(arm),
        "# obstacles: [{size: [x, y, z], pose: [x, y, z]}]  # boxes that the camera cannot see",
    ]
    return "\n".join(lines) + "\n"


def _effort_line(arm: Arm) -> str:
    """A servo that turns a finger by itself stalls at full torque, unless it is given less."""
    comment, gripper = "for a gripper whose action takes one", arm.gripper
    if not arm.hand.fixed_finger:
        return "# " + _line("grip_effort", 20, comment)
    lever = 2 * arm.hand.joint_limit / abs(gripper.shut - gripper.opened)[0]
    return _line("grip_effort", round(_PINCH * lever, 2), f"{comment}: {_PINCH:g} N at the tips")


def _hand_text(hand: Hand) -> str:
    lines = [_line(name, value) for name, value in hand.as_dict().items()]
    return "\n".join(["# Measured from the URDF's shapes, in m and rad.", *lines]) + "\n"


def _line(key: str, value: Any, comment: str = "") -> str:
    """JSON is YAML too, and its quotes keep any name text."""
    if np.asarray(value).dtype.kind == "f":
        value = (np.round(value, 4) + 0.0).tolist()
    return f"{key}: {json.dumps(value, ensure_ascii=False)}" + f"  # {comment}" * bool(comment)
