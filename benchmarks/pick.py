"""An arm picks in the simulator: what `arm_executor` and `arm_sim` run, without ROS.

Objects stand anywhere in reach, at any turn. One counts as lifted when the simulator has seen it
raised by the hand and let go at `place`. A table of n objects gets 2 n attempts, and a decline or
a fault ends it. "By the handle" is judged from the label, which nothing else reads. Times are CPU
time.
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from mrf_policy_ros.manipulation.arm.body import PALM
from mrf_policy_ros.manipulation.arm.driver import Fault
from mrf_policy_ros.manipulation.arm.picker import Picker
from mrf_policy_ros.manipulation.arm.planner import ArmPlanner
from mrf_policy_ros.manipulation.arm.settings import MonitorSettings, MotionSettings
from mrf_policy_ros.manipulation.attempts import GraspResult
from mrf_policy_ros.manipulation.calibration.check import CalibrationCheck, WrongCalibration
from mrf_policy_ros.manipulation.calibration.fit import calibrate
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.sim.tabletop.arm_settings import ArmSimSettings
from mrf_policy_ros.sim.tabletop.arm_table import ArmTable
from mrf_policy_ros.sim.tabletop.shapes import transform
from mrf_policy_ros.tasks.arms import SERVOS, simulated_arm

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.calibration import Cell

COLUMNS = ("shown", "lifted", "by the handle", "picks")


def calibrated(arm, seed: int):
    """With the camera that ten postures give, seen by one of the real sensors."""
    cell = Cell(arm, np.random.default_rng(seed), on_wrist=arm.camera.link == arm.tool_link)
    cell.arm = arm
    found = calibrate(cell.unknown, [cell.posture() for _ in range(10)]).arm
    print(f"calibrated, to {1000 * cell.hand_errors(found).mean():.1f} mm at the hand")
    return found


class Bench:
    def __init__(self, name: str, arguments: argparse.Namespace) -> None:
        self.truth = simulated_arm(name)
        arm = calibrated(self.truth, arguments.seed) if arguments.calibrated else self.truth
        self.planner = ArmPlanner(arm, MotionSettings(speed_scale=1))
        self.check = CalibrationCheck(arm, self.planner.settings.calibration_tolerance)
        self.planner.warm_up()
        self.layout, self.verbose = (
            ArmSimSettings.pick(SERVOS.get(name, {}) | vars(arguments)),
            arguments.verbose,
        )
        self.settings = PlanSettings(fallback=arguments.fallback)
        self.only_fitting = arguments.fitting
        self.set_up()
        body = self.planner.body
        self.hand = {
            part.name for part, role in zip(body.parts, body.roles, strict=True) if role >= PALM
        }
        self.counts, self.faults, self.seconds = defaultdict(Counter), Counter(), []

    def set_up(self) -> None:
        self.world, self.is_stopped = ArmTable(self.truth, self.layout), False
        self.picker = Picker(
            self.planner,
            self.world.drives,
            MonitorSettings(),
            self.look,
            self.aim,
            glance=self.world.glance,
        )

    def look(self):
        yield
        image, drives = self.world.view().image, self.world.drives
        self.started = time.process_time()
        state = {"positions": self.picker.follower.positions, "fingers": drives.fingers}
        self.seen = self.planner.look(default_model(), image, settings=self.settings, **state)
        arm, positions = self.truth, np.append(drives.positions, drives.fingers)
        joints = dict(zip((*arm.joints, *arm.gripper.joints), positions, strict=True))
        try:
            self.check(self.seen, image, joints)
        except WrongCalibration as alarm:
            print(alarm)
            self.faults["raised a false alarm"] += 1
        return self.seen

    def aim(self, chosen) -> None:
        """Notes which object the grasp takes, and whether by its handle."""
        if chosen.motion is None:
            return
        self.planner.as_dict(chosen.motion)
        self.seconds.append(time.process_time() - self.started)
        point = self.seen.in_root(chosen.plan.grasps[0])[:3, 3]
        local = {
            each: transform(np.linalg.inv(self.world.pose(each)), point)
            for each in self.world.objects
        }
        self.target = min(local, key=lambda each: distance(each.solid, local[each]))
        handle, to_item = self.target.item.handle, np.linalg.inv(self.target.from_item)
        self.by_handle = bool(handle and handle.contains(transform(to_item, local[self.target])))

    def clear(self, number: int) -> None:
        self.world.lay(number)
        self.picker.forget()
        if self.only_fitting and not all(map(self.fits, self.world.objects)):
            return
        for thing in self.world.objects:
            self.counts[thing.item.name]["shown"] += 1
        for _ in range(2 * len(self.world.objects)):
            if not self.world.objects:
                break
            result = self.attempt()
            if result.attempted:
                self.judge(result)
            if self.verbose:
                names = [self.target] if result.attempted else self.world.objects
                print(number, *(each.item.name for each in names), result, flush=True)
            if self.is_stopped or not result.attempted:
                break
        if self.is_stopped:
            self.world.close()
            self.set_up()

    def fits(self, thing) -> bool:
        """Whether it has a handle, or is narrow enough from some side to leave the jaw 8 mm."""
        hand, angles = self.planner.arm.hand, np.radians(np.arange(180))
        widths = np.ptp(
            self.world.vertices(thing)[:, :2] @ [np.cos(angles), np.sin(angles)], axis=0
        )
        opening = 2 * (hand.finger_profile(hand.sweep_start)[-1, 0] - hand.finger_radius)
        return thing.item.handle is not None or widths.min() < opening - 0.008

    def attempt(self) -> GraspResult:
        arm, drives, steps = self.world.arm, self.world.drives, self.picker.pick()
        self.world.touches.clear()
        self.passed_limit = False
        try:
            while True:
                next(steps)
                self.world.tick()
                self.passed_limit |= bool(
                    (np.abs(drives.velocities) > arm.speed_limits).any()
                    or (np.clip(drives.positions, *arm.limits) != drives.positions).any()
                )
        except StopIteration as end:
            return end.value
        except Fault as fault:
            self.is_stopped = True
            self.faults["stopped by a fault"] += 1
            return GraspResult(True, str(fault))

    def judge(self, result: GraspResult) -> None:
        lifted = self.target in self.world.placed
        self.counts[self.target.item.name].update(
            {"picks": 1, "lifted": lifted, "by the handle": lifted and self.by_handle}
        )
        wrong = [
            (link, getattr(getattr(thing, "item", None), "name", thing))
            for link, thing in self.world.touches
            if thing is not self.target or link not in self.hand
        ]
        self.faults["touched the table or another object"] += bool(wrong)
        self.faults["passed a joint's limit"] += self.passed_limit
        self.faults["misjudged its outcome"] += result.lifted != lifted
        if self.verbose and (wrong or result.lifted != lifted or not self.by_handle):
            print(f"  touched {wrong}; placed {lifted}; by the handle {self.by_handle}")

    def report(self, name: str) -> None:
        total = sum(self.counts.values(), Counter())
        print(f"{name:16}", *(f"{column:>13}" for column in COLUMNS))
        for kind, count in (*self.counts.items(), ("all", total)):
            print(f"{kind:16}", *(f"{count[column]:13}" for column in COLUMNS))
        share = total["lifted"] / total["shown"]
        print(f"lifted: {share:.1%} +- {np.sqrt(share * (1 - share) / total['shown']):.1%}")
        for fault, count in self.faults.items():
            print(f"{fault}: {count} of {total['picks']} picks")
        median, slow = np.percentile(self.seconds or [np.nan], [50, 95])
        print(f"cloud to trajectory: {median:.2f} s at the median, {slow:.2f} s at the 95th")


def distance(solid, point) -> float:
    """From `point` to the nearest corner or middle of a triangle."""
    samples = np.vstack([solid.vertices, solid.vertices[solid.faces].mean(axis=1)])
    return np.linalg.norm(samples - point, axis=1).min()


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("arms", nargs="*", default=["panda", "iiwa_barrett"], help="built-in names or arm files")
    add("--tables", type=int, default=48, help="for each arm")
    add("--objects", type=int, default=1, help="on each table")
    add("--object", default="handled", help="as arm_sim's: a kind, a mix or a mesh")
    add("--fallback", action="store_true")
    add("--fitting", action="store_true", help="skip a table with what is too wide for the hand")
    add("--calibrated", action="store_true", help="plan with the pose that calibration finds")
    add("--seed", type=int, default=9200)
    add("--verbose", action="store_true", help="print each attempt")
    return parser.parse_args()


def main() -> None:
    arguments = parse()
    default_model().warm_up()
    for name in arguments.arms:
        bench = Bench(name, arguments)
        for number in range(1, arguments.tables + 1):
            bench.clear(number)
        bench.report(name)
        bench.world.close()


if __name__ == "__main__":
    main()
