"""Placing by an arm, in pybullet: what `pick.launch.py skills:=NAME` runs, without ROS.

Each skill is learned from its packaged demonstration, and meets the shapes of placing_shapes.py.
A table gets one attempt, and counts if the object is then where it belongs. With `--tools`, the
packaged model lifts heavy hammers instead, and the failures of the first attempts are compared
with those of the later ones.
"""

import argparse
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from placing_shapes import draw

from mrf_policy_ros.manipulation.arm.driver import Fault
from mrf_policy_ros.manipulation.arm.picker import Picker
from mrf_policy_ros.manipulation.arm.planner import ArmPlanner
from mrf_policy_ros.manipulation.arm.settings import MonitorSettings, MotionSettings
from mrf_policy_ros.manipulation.attempts import GraspResult
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.outcomes import Outcomes
from mrf_policy_ros.manipulation.teaching.training_set import teach
from mrf_policy_ros.recordings.demonstrations import usable_demonstrations
from mrf_policy_ros.recordings.settings import DemonstrationSettings
from mrf_policy_ros.sim.tabletop.arm_settings import ArmSimSettings
from mrf_policy_ros.sim.tabletop.arm_table import ArmTable
from mrf_policy_ros.sim.tabletop.chore_table import ChoreTable
from mrf_policy_ros.tasks.arms import simulated_arm
from mrf_policy_ros.tasks.grasping.skills import BAGS


def attempt(planner, world, model, outcomes, watch=lambda: None):
    """The result, the outcomes after it, and the CPU seconds from the cloud to the motion."""
    times = []

    def look():
        yield
        image = world.view().image
        times.append(time.process_time())
        return planner.look(
            model, image, positions=picker.follower.positions, fingers=world.drives.fingers
        )

    picker = Picker(
        planner,
        world.drives,
        MonitorSettings(),
        look,
        lambda _: times.append(time.process_time()),
        glance=world.glance,
    )
    picker.outcomes = outcomes
    steps = picker.pick()
    try:
        while True:
            next(steps)
            world.tick()
            watch()
    except StopIteration as end:
        result = end.value
    except Fault as fault:
        result = GraspResult(True, f"fault: {fault}")
    return result, picker.outcomes, times[1] - times[0]


def place(planner, name, arguments):
    model, _ = teach(usable_demonstrations(BAGS / name, DemonstrationSettings(), print))
    model.warm_up()
    counts, seconds = Counter(), []
    for number in range(1, arguments.tables + 1):
        world = ChoreTable(planner.arm, ArmSimSettings(seed=arguments.seed), [name])
        world.shapes = partial(draw, meshes=arguments.meshes)
        world.lay(number)
        result, _, took = attempt(planner, world, model, Outcomes())
        counts["placed" if world.is_done else "failed" if result.attempted else "declined"] += 1
        counts["misjudged"] += result.lifted != world.is_done
        seconds.append(took)
        print(name, number, world.is_done, f"{took:.1f} s", result, flush=True)
        world.close()
    print(
        f"{name}: {dict(counts)}; "
        f"cloud to motion {np.median(seconds):.1f} s, {max(seconds):.1f} s at most"
    )


def lift_tools(planner, arguments):
    """The later tables are tried twice: with what the first have taught, and without."""
    settings = ArmSimSettings(
        object="hammer", objects=1, object_mass=arguments.tools, seed=arguments.seed
    )
    outcomes, count, failures = Outcomes(), arguments.tables, Counter()
    for number in range(1, 2 * count + 1):
        for label in ["first"] if number <= count else ["later", "later, with no memory"]:
            world = ArmTable(planner.arm, settings)
            world.lay(number)
            remembers = label != "later, with no memory"
            result, learned, _ = attempt(
                planner, world, default_model(), outcomes if remembers else Outcomes()
            )
            outcomes = learned if remembers else outcomes
            failures[label] += not world.placed
            print(
                label, number, bool(world.placed), learned.traits[-1:].round(2), result, flush=True
            )
            world.close()
    print(f"failures in {count}: {dict(failures)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skills", nargs="*", default=["hang", "stack", "cook", "pack"])
    parser.add_argument("--arm", default="panda")
    parser.add_argument("--tables", type=int, default=20)
    parser.add_argument("--seed", type=int, default=8100)
    parser.add_argument("--meshes", type=Path, help="as for placing.py")
    parser.add_argument("--tools", type=float, metavar="KG")
    arguments = parser.parse_args()
    planner = ArmPlanner(simulated_arm(arguments.arm), MotionSettings(speed_scale=1))
    planner.warm_up()
    if arguments.tools:
        lift_tools(planner, arguments)
    for name in () if arguments.tools else arguments.skills:
        place(planner, name, arguments)


if __name__ == "__main__":
    main()
