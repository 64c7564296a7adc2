"""The paper's section 5.2: six grasps on one object teach every method; others test them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.random import Generator

from mrf_policy_ros.experiments.grasp_scenes import is_correct
from mrf_policy_ros.experiments.protocol import Experiment, Report, Trial, estimate
from mrf_policy_ros.experiments.teacher import handle_demonstrations
from mrf_policy_ros.manipulation.grasping.grasp import Grasp, GraspPlan
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.settings import METHODS, PlanSettings, TeachSettings
from mrf_policy_ros.manipulation.teaching.training_set import teach
from mrf_policy_ros.perception.geometry import Plane, Pose
from mrf_policy_ros.perception.scene import read_scene
from mrf_policy_ros.perception.surface import ball_moments, rotated_about_z
from mrf_policy_ros.plots.experiment import draw_bars
from mrf_policy_ros.plots.grasp import plot_plans
from mrf_policy_ros.settings import Settings, setting
from mrf_policy_ros.sim.tabletop.camera import random_view
from mrf_policy_ros.sim.tabletop.objects import HANDLED_KINDS, PLAIN_KINDS, make_item

_PLANNING = PlanSettings(unfiltered=True, max_grasps=1)
_CLASSIFIERS = ("regression", "amn")
_AXIS_RADIUS = 0.03  # m, of the ball whose principal axis orients a classifier's grasp
_PICTURED = 4  # objects in Table 2


@dataclass(frozen=True)
class GraspExperimentSettings(Settings):
    """Every trial draws a new object to teach on, and new ones to test on."""

    taught: str = setting("jug", "the kind of object that is taught on", choices=HANDLED_KINDS)
    demonstrations: int = setting(6, "grasps shown, each on a view of its own", low=1, high=100)
    objects: int = setting(24, "objects with a handle in each trial, of each kind in turn", low=1)


def run_trial(settings: GraspExperimentSettings, seed: int) -> Trial:
    rng = np.random.default_rng(seed)
    models = _models(settings, rng, seed)
    outcomes: dict[str, dict[str, list[bool]]] = {"correct": {}, "declined": {}}
    pictures: dict[str, list[dict[str, Any]]] = {name: [] for name in models}
    for number, kind in enumerate([*np.resize(HANDLED_KINDS, settings.objects), *PLAIN_KINDS]):
        item = make_item(str(kind), rng)
        view = random_view(item, rng)
        scene = read_scene(view.points, None, _PLANNING)
        plans = {name: model.plan_scene(scene, _PLANNING) for name, model in models.items()}
        plans |= {f"{name}_pca": _along_principal_axis(plans[name]) for name in _CLASSIFIERS}
        for name, plan in plans.items():
            if item.handle is None:
                outcomes["declined"].setdefault(name, []).append(not plan.grasps)
            else:
                outcomes["correct"].setdefault(name, []).append(is_correct(plan, item, view))
            if number < _PICTURED and name in pictures:
                pictures[name].append(_picture(f"{name}: {kind}", plan))
    shares = {
        measure: {name: float(np.mean(each)) for name, each in by_method.items()}
        for measure, by_method in outcomes.items()
    }
    return {**shares, "pictures": [picture for row in pictures.values() for picture in row]}


def report(settings: GraspExperimentSettings, trials: Sequence[Trial]) -> Report:
    figure = Figure(figsize=(10, 3.8), constrained_layout=True)
    results = {}
    panels = [
        ("methods", "correct", "Correct grasps of objects with a handle"),
        ("declined", "declined", "Declined objects with no handle"),
    ]
    for axes, (key, measure, title) in zip(figure.subplots(1, 2), panels, strict=True):
        samples = {name: [trial[measure][name] for trial in trials] for name in trials[0][measure]}
        results[key] = {name: estimate(shares) for name, shares in samples.items()}
        draw_bars(axes, samples)
        axes.set(title=title, xlabel="share", xlim=(0, 1.15))
    plans = [(picture["title"], _plan(picture)) for picture in trials[0]["pictures"]]
    return Report(
        results, {"success.png": figure, "q_values.png": plot_plans(plans, Hand(), _PICTURED)}
    )


def _models(settings: GraspExperimentSettings, rng: Generator, seed: int) -> dict[str, GraspModel]:
    """`default` is the packaged model; `default_one_object` is its method taught as they are."""
    demonstrations = list(
        handle_demonstrations(make_item(settings.taught, rng), rng, settings.demonstrations)
    )
    models = {
        name: teach(demonstrations, TeachSettings(method=name, seed=seed))[0] for name in METHODS
    }
    models["default_one_object"] = models.pop("default")
    return models | {"default": default_model()}


def _along_principal_axis(plan: GraspPlan) -> GraspPlan:
    """`plan` with its best grasp turned so that x follows the surrounding points."""
    if not plan.grasps:
        return plan
    best = plan.grasps[0]
    scatter = ball_moments(best.position[None], plan.points, _AXIS_RADIUS).scatters[0]
    x, y, _ = np.linalg.eigh(scatter)[1][:, -1] @ best.axes
    pose = Pose.from_axes(best.position, rotated_about_z(best.axes, np.arctan2(y, x)))
    return replace(plan, grasps=(replace(best, orientation=pose.orientation),))


def _picture(title: str, plan: GraspPlan) -> dict[str, Any]:
    return {
        "title": title,
        "points": plan.points.round(4),
        "values": plan.values.round(2),
        "up": plan.table.normal if plan.table else [0, -1, 0],
        "grasps": [[*grasp.position, *grasp.orientation, grasp.score] for grasp in plan.grasps],
    }


def _plan(picture: dict[str, Any]) -> GraspPlan:
    rows = np.reshape(picture["grasps"], (-1, 8))
    return GraspPlan(
        tuple(Grasp.for_hand(Pose(row[:3], row[3:7]), row[7], Hand()) for row in rows),
        None if len(rows) else "declined",
        np.reshape(picture["points"], (-1, 3)),
        np.array(picture["values"]),
        Plane(np.array(picture["up"]), 0.0),
    )


EXPERIMENT = Experiment(
    "grasp", "share of correct grasps", GraspExperimentSettings, 12, run_trial, report
)
