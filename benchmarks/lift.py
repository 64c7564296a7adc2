"""How often the planned grasp lifts the object, on the demo's own mix. Declining is a miss.

It runs what `hand_sim` and `grasp_planner` run, without ROS. Times are CPU time.
"As taught" is by the handle, or with `--body` by the body. A mesh has no label, so it scores 0.
"""

import argparse
import time
from collections import Counter, defaultdict

import numpy as np
from antipodal import antipodal_plan

from mrf_policy_ros.experiments.grasp_scenes import is_by_body, is_correct
from mrf_policy_ros.experiments.teacher import body_demonstrations
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.manipulation.teaching.training_set import teach
from mrf_policy_ros.perception.scene import read_scene
from mrf_policy_ros.sim.tabletop.barrett import Barrett
from mrf_policy_ros.sim.tabletop.hand_settings import HandSimSettings
from mrf_policy_ros.sim.tabletop.jaw import JAW, Jaw
from mrf_policy_ros.sim.tabletop.objects import make_item
from mrf_policy_ros.sim.tabletop.trials import GraspTrials
from mrf_policy_ros.sim.world import connect

COLUMNS = ("shown", "offered", "as taught", "lifted", "both", "touched table")


def lowest_point(client, grasp, gripper) -> float:
    """The least height of the hand's surface, as the hand closes on nothing at the grasp."""
    client.resetSimulation()
    hand, lowest = gripper(client, grasp.hand_pose, grasp.preshape), np.inf
    for _ in range(12):
        solids = [piece.solid.transformed(piece.pose) for piece in hand.pieces()]
        lowest = min(lowest, *(solid.bounds[0, 2] for solid in solids))
        hand.squeeze()
        for _ in range(12):
            client.stepSimulation()
    return lowest


def trial(trials, model, arguments, scratch) -> tuple[Counter, list[float], float]:
    """The counts, the lowest point of each grasp that is offered, and the time to plan."""
    start = time.process_time()
    settings = PlanSettings(unfiltered=arguments.unfiltered, fallback=arguments.fallback)
    if arguments.antipodal:
        scene = read_scene(trials.view.image, None, settings)
        plan = antipodal_plan(scene, np.random.default_rng(arguments.seed))
    else:
        plan = model.plan(trials.view.image, None, settings)
    seconds = time.process_time() - start
    if not plan.grasps:
        return Counter(shown=1), [], seconds
    is_as_taught = is_by_body if arguments.body else is_correct
    taught = is_as_taught(plan, trials.item, trials.view)
    for _ in trials.attempt(plan.grasps[0]):
        pass
    lifted = trials.world.result().lifted
    flags = (1, 1, taught, lifted, taught and lifted, trials.world.touched_table)
    lowest = [
        lowest_point(scratch, trials.in_world(grasp), arguments.gripper)
        for grasp in plan.grasps[:1]
    ]
    return Counter(dict(zip(COLUMNS, map(int, flags), strict=True))), lowest, seconds


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("objects", nargs="*", default=["handled"], help="as hand_sim's object: kinds or meshes")
    add("--episodes", type=int, default=120, help="for each of them")
    add("--seed", type=int, default=7000)
    add("--mass", type=float, default=HandSimSettings().object_mass, help="in kg")
    add("--unfiltered", action="store_true", help="carry out the policy's grasp as it is")
    add("--body", action="store_true", help="teach six wrap grasps of one mug's body instead")
    add("--jaw", dest="gripper", action="store_const", const=Jaw, default=Barrett, help="80 mm")
    add("--fallback", action="store_true", help="also grasp what the model declines")
    add("--antipodal", action="store_true", help="with --jaw: a plain sampler, and no model")
    return parser.parse_args()


def main() -> None:
    arguments = parse()
    rng = np.random.default_rng(arguments.seed)
    model = (
        teach(body_demonstrations(make_item("mug", rng), rng))[0]
        if arguments.body
        else default_model()
    )
    model = model.with_hand(JAW) if arguments.gripper is Jaw else model
    model.warm_up()
    counts, heights, times, scratch = defaultdict(Counter), [], [], connect()
    for name in arguments.objects:
        settings = HandSimSettings(object=name, seed=arguments.seed, object_mass=arguments.mass)
        trials = GraspTrials(settings, arguments.gripper)
        for number in range(1, arguments.episodes + 1):
            trials.show(number)
            count, lowest, seconds = trial(trials, model, arguments, scratch)
            counts[trials.item.name] += count
            heights += lowest
            times.append(seconds)
        trials.world.close()
    total = counts["all"] = sum(counts.values(), Counter())
    print(f"{'':16}", *(f"{column:>13}" for column in COLUMNS))
    for name, count in counts.items():
        print(f"{name:16}", *(f"{count[column]:13}" for column in COLUMNS))
    share = total["lifted"] / total["shown"]
    print(f"lifted: {share:.1%} +- {np.sqrt(share * (1 - share) / total['shown']):.1%}")
    print(
        f"through the table: {sum(height < 0 for height in heights)} of {len(heights)} best "
        f"grasps; the lowest is at {1000 * min(heights, default=np.nan):.1f} mm"
    )
    print(f"640 x 480 cloud to grasp: {np.median(times):.3f} s at the median")


if __name__ == "__main__":
    main()
