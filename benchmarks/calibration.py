"""Calibration from random postures and cameras, beside OpenCV's with a marker; and the check.

Each run draws a camera, one of the real sensors and four objects. ARM may end in `:wrist`, for a
wrist camera, and in `:offsets`, for joints that read up to 5 degrees off. The error is the hand's
mean, over the table. With the calibration found, the check then sees new clouds from home: as they
are, and with the camera knocked by 10 mm or 1 degree in a random direction.

OpenCV, if it is installed, sees a board of 4 x 4 corners over 90 mm in every posture, even where a
camera could not, with 0.3 px of noise. It is on the hand, or for a wrist camera on the table.
"""

import argparse
import importlib.util
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from threadpoolctl import threadpool_limits

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.planner import ArmPlanner
from mrf_policy_ros.manipulation.arm.settings import MotionSettings
from mrf_policy_ros.manipulation.calibration.check import CalibrationCheck
from mrf_policy_ros.manipulation.calibration.fit import calibrate
from mrf_policy_ros.manipulation.calibration.postures import Refusal
from mrf_policy_ros.sim.tabletop.camera import look_at
from mrf_policy_ros.tasks.arms import read_arm

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.calibration import Cell, knocked, link_solids

BOARD = np.array([(x, y, 0) for x in range(4) for y in range(4)]) * 0.03 - [0.045, 0.045, 0]
LENS = np.array([[615.0, 0, 320], [0, 615, 240], [0, 0, 1]])


def by_opencv(cell: Cell, postures: list, rng: np.random.Generator):
    """The arm with the camera of `calibrateHandEye`, by Park's method."""
    import cv2

    arm = cell.arm
    read = np.array([each.positions(arm) for each in postures])
    true = read + arm.offsets(arm.joints)
    cameras, carriers = arm.cloud_pose("", true), arm.link_poses(true)[arm.tool_link]
    if cell.on_wrist:
        boards = np.linalg.inv(cameras) @ look_at(cell.middle, np.add(cell.middle, [1e-3, 0, -1]))
    else:
        to_camera = np.linalg.inv(carriers) @ cameras
        origin = arm.tool_offset[:3, 3]
        boards = np.linalg.inv(to_camera) @ look_at(origin, to_camera[:, :3, 3].mean(axis=0))
    turns, shifts = [], []
    for board in boards:
        seen = (BOARD @ board[:3, :3].T + board[:3, 3]) @ LENS.T
        pixels = seen[:, :2] / seen[:, 2:] + rng.normal(0, 0.3, (len(BOARD), 2))
        start = cv2.Rodrigues(board[:3, :3])[0], board[:3, 3:].copy()  # so it never flips
        _, turn, shift = cv2.solvePnP(BOARD, pixels, LENS, None, *start, True)
        turns.append(turn), shifts.append(shift)
    hands = arm.link_poses(read)[arm.tool_link]
    hands = hands if cell.on_wrist else np.linalg.inv(hands)
    found = cv2.calibrateHandEye(
        list(hands[:, :3, :3]), list(hands[:, :3, 3]), turns, shifts, method=cv2.CALIB_HAND_EYE_PARK
    )
    pose = np.vstack([np.hstack(found), [0, 0, 0, 1]])
    return replace(arm, camera=replace(arm.camera, pose=pose), joint_offsets={})


def check(cell: Cell, found, count: int, tally: Counter) -> None:
    planner = ArmPlanner(found)
    checker, truth = CalibrationCheck(found, MotionSettings().calibration_tolerance), cell.arm
    axis = Rotation.random(random_state=cell.rng.integers(2**31)).apply([1, 0, 0])
    knocks = {"10 mm": (0.01 * axis, 0 * axis), "1 degree": (0 * axis, np.radians(axis))}
    for name, knock in [*[("sound", (0 * axis, 0 * axis))] * count, *knocks.items()]:
        cell.arm = knocked(truth, *knock)
        try:
            answer = "passed, naming a gap" if cell.check(planner, checker) else "passed"
        except InputError as error:
            answer = "stopped"
            print(f"  false alarm: {error}") if name == "sound" else None
        tally[name, answer] += 1
    cell.arm = truth


def measure(case: str, arguments: argparse.Namespace) -> None:
    name, *traits = case.split(":")
    arm, tally, rows = read_arm(name), Counter(), []
    solids = link_solids(arm)
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.runs):
        rng = np.random.default_rng(seed)
        cell = Cell(arm, rng, "wrist" in traits, np.radians(5) * ("offsets" in traits), solids)
        postures, start = [cell.posture() for _ in range(10)], time.process_time()
        try:
            found = calibrate(cell.unknown, postures).arm
        except Refusal as refusal:
            print(f"  seed {seed}: {refusal}", flush=True)
            found = None
        seconds = time.process_time() - start
        peer = by_opencv(cell, postures, rng) if importlib.util.find_spec("cv2") else None
        errors = [
            1000 * cell.hand_errors(each).mean() if each else np.inf for each in (found, peer)
        ]
        rows.append([*errors, seconds])
        if found and arguments.checks:
            check(cell, found, arguments.checks, tally)
    ours, peers, seconds = np.array(rows).T
    for label, errors in ("ours", ours), ("OpenCV", peers):
        given = errors[np.isfinite(errors)]
        print(
            f"{Path(case).name}, {label}: median {np.median(errors):.2f} mm, under 3 mm in "
            f"{np.sum(errors < 3)} of {len(errors)}, {len(errors) - len(given)} refused, "
            f"worst {given.max(initial=0):.1f} mm"
        )
    print(f"  the fit: median {np.median(seconds):.1f} s of CPU, at most {seconds.max():.1f}")
    print(
        "  " + "; ".join(f"{k} {answer} {n}" for (k, answer), n in sorted(tally.items())),
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arms", nargs="*", metavar="ARM", default=["panda", "panda:wrist"])
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--checks", type=int, default=2, help="sound ones in each run")
    arguments = parser.parse_args()
    for case in arguments.arms:
        measure(case, arguments)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
