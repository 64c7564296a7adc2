"""What a few simulated demonstrations teach: the approach; and the field, on against off."""

import argparse
from dataclasses import replace

import numpy as np
from grasp_real import without_field

from mrf_policy_ros.experiments.grasp_scenes import is_correct
from mrf_policy_ros.experiments.teacher import handle_demonstrations, tilted_demonstrations
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.manipulation.teaching.training_set import teach
from mrf_policy_ros.perception.scene import read_scene
from mrf_policy_ros.sim.tabletop.camera import random_view
from mrf_policy_ros.sim.tabletop.jaw import JAW
from mrf_policy_ros.sim.tabletop.objects import PLAIN_KINDS, make_item

VESSELS = ("mug", "small_mug", "jug", "kettle", "watering_can")
UNFILTERED = PlanSettings(unfiltered=True)


def pictures(kinds, rng) -> list:
    items = [make_item(kind, rng) for kind in kinds]
    views = [random_view(item, rng) for item in items]
    scenes = [read_scene(view.image, None, UNFILTERED) for view in views]
    return list(zip(items, views, scenes, strict=True))


def approach(rng, arguments) -> None:
    """The error is in the approach's angle to the table. A bottle has no front."""
    tests = pictures(["bottle"] * 20, rng)
    for descent in (0, 45, 90):
        model, _ = teach(tilted_demonstrations(make_item("bottle", rng), descent, rng, 3))
        for name, fitted in (("Barrett hand", model), ("jaw", model.with_hand(JAW))):
            plans = [(fitted.plan_scene(scene, PlanSettings()), view) for _, view, scene in tests]
            sines = [
                -view.camera_pose[2, :3] @ p.grasps[0].axes[:, 2] for p, view in plans if p.grasps
            ]
            errors = np.abs(np.degrees(np.arcsin(np.clip(sines, -1, 1))) - descent)
            print(
                f"{descent} degrees, {name}: {np.median(errors):.0f} off, over {len(errors)} of 20"
            )


def field(rng, arguments) -> None:
    vessels, plain = pictures(VESSELS * 6, rng), pictures(PLAIN_KINDS * 2, rng)
    for count in (1, 3, 6):
        lambdas, rows = [], []
        for kind in np.resize(["mug", "jug"], arguments.trainings):
            model, _ = teach(handle_demonstrations(make_item(str(kind), rng), rng, count))
            closing_only = replace(model, policy=replace(model.policy, turn_edge_weight=0.0))
            lambdas.append((model.policy.edge_weight, model.policy.turn_edge_weight))
            rows.append(
                [shares(m, vessels, plain) for m in (model, closing_only, without_field(model))]
            )
        print(
            f"{count} shown; lambda for closing and for turning:",
            np.median(lambdas, axis=0).round(2),
        )
        gains = np.array(rows) - np.array(rows)[:, -1:]
        errors = gains.std(axis=0, ddof=1) / np.sqrt(len(rows))
        for name, mean, error in zip(
            ("on", "closing only", "off"), np.mean(rows, 0), errors, strict=True
        ):
            print(
                f"  {name}: correct {mean[0]:.0%} +- {error[0]:.0%}, "
                f"declined {mean[1]:.0%} +- {error[1]:.0%}"
            )


def shares(model, vessels, plain) -> tuple[float, float]:
    correct = [is_correct(model.plan_scene(scene, UNFILTERED), *seen) for *seen, scene in vessels]
    return np.mean(correct), np.mean(
        [not model.plan_scene(s, UNFILTERED).grasps for *_, s in plain]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", choices=["approach", "field"])
    parser.add_argument("--seed", type=int, default=300)
    parser.add_argument("--trainings", type=int, default=4, help="models for each count")
    arguments = parser.parse_args()
    {"approach": approach, "field": field}[arguments.test](
        np.random.default_rng(arguments.seed), arguments
    )


if __name__ == "__main__":
    main()
