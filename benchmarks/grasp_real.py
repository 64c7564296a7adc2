"""Grasps on real captures, with default settings and the filters on. Declining is a miss.

`packaged` fits the packaged model's image weights again, with each source left out in turn; its
shape has seen no real capture. `taught` shows grasps of real mugs, and tries other sources' mugs.
With `--on`, it tries those captures instead.
`picture` draws what one grasp of the first mug teaches.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from mrf_policy_ros.experiments import packaged_model
from mrf_policy_ros.experiments.real_scenes import RealScene, mug_demonstration, read_scenes
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.manipulation.teaching import default_training
from mrf_policy_ros.manipulation.teaching.training_set import teach
from mrf_policy_ros.perception.appearance import scene_image
from mrf_policy_ros.perception.backbone import load_backbone
from mrf_policy_ros.plots.grasp_photo import plot_photos
from mrf_policy_ros.plots.output import save_figure
from mrf_policy_ros.sim.tabletop.jaw import JAW

COLOR, DEPTH = PlanSettings(), PlanSettings(appearance="off")
PICTURED = {
    "rs_blue_mug": "Shown one grasp of this handle",
    "d435_mug": "Another mug and camera",
    "osd_test64": "And another, in a heap",
}


def without_field(model: GraspModel) -> GraspModel:
    return replace(model, policy=replace(model.policy, edge_weight=0.0, turn_edge_weight=0.0))


def report(title: str, trials: list[tuple[GraspModel, RealScene]], settings, kind=None) -> None:
    found, declined, missed = [], [], []
    for model, capture in trials:
        grasps = model.plan_scene(capture.scene, settings).grasps
        if capture.handles:
            found.append(bool(grasps) and capture.is_on_handle(grasps[0].position, kind))
        else:
            declined.append(not grasps)
        if not (found if capture.handles else declined)[-1]:
            missed.append(capture.name)
    print(
        f"{title}: on a handle in {sum(found)} of {len(found)}; {sum(declined)} of {len(declined)} "
        f"with none declined. Wrong: {' '.join(missed)}",
        flush=True,
    )


def left_out(captures: list[RealScene], plain: list[RealScene]) -> dict[str, GraspModel]:
    """For each source, the packaged model as it would be without it."""
    rng, backbone, model = np.random.default_rng(0), load_backbone(""), default_model()
    rendered = packaged_model.rendered_looks(backbone)
    colored = [each for each in captures + plain if each.cloud.colors is not None]
    real = [(each.source, packaged_model.real_looks(each, backbone, rng)) for each in colored]
    models = {}
    for source in {each.source for each in captures}:
        others = [looks for origin, looks in real if origin != source]
        policy = packaged_model.with_appearance(model.policy, rendered, others, backbone)
        models[source] = replace(model, policy=policy)
    return models


def packaged(captures: list[RealScene], plain: list[RealScene]) -> None:
    models = left_out(captures, plain)
    trials = [(models[each.source], each) for each in captures]
    for title, settings in (("colour", COLOR), ("depth alone", DEPTH)):
        report(title, trials, settings)
        report(f"{title}, no field", [(without_field(m), each) for m, each in trials], settings)
        report(f"{title}, jaw", [(m.with_hand(JAW), each) for m, each in trials], settings)


def taught(captures: list[RealScene], counts: list[int], fresh: list[RealScene]) -> None:
    mugs = [each for each in captures if any(handle.kind == "mug" for handle in each.handles)]
    shown = [each for each in mugs if each.cloud.colors is not None]
    tests = fresh or shown + [each for each in captures if not each.handles]
    sources = sorted({each.source for each in shown})
    for count in counts:
        trainings = [[each] for each in shown]
        if count > 1:  # all but one source teach
            trainings = [[each for each in shown if each.source != out][-count:] for out in sources]
        models = [teach(map(mug_demonstration, training))[0] for training in trainings]
        own = [
            (model, each)
            for model, training in zip(models, trainings, strict=True)
            for each in training
        ]
        trials = [
            (model, each)
            for model, training in zip(models, trainings, strict=True)
            for each in tests
            if each.source not in {seen.source for seen in training}
        ]
        print(f"{count} shown; lambda", *(f"{model.policy.edge_weight:.2f}" for model in models))
        for title, settings in (("colour", COLOR), ("depth alone", DEPTH)):
            report(f"  {title}, its own", own, settings, "mug")
            report(f"  {title}", trials, settings, "mug")
            report(
                f"  {title}, no field", [(without_field(m), c) for m, c in trials], settings, "mug"
            )


def picture(captures: dict[str, RealScene]) -> None:
    model, _ = teach([mug_demonstration(captures["rs_blue_mug"])], hand=JAW)
    panels = [
        (title, scene_image(captures[name].scene), model.plan_scene(captures[name].scene, COLOR))
        for name, title in PICTURED.items()
    ]
    save_figure(plot_photos(panels, JAW), Path("real_grasps.png"), dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", choices=["packaged", "taught", "picture"])
    packaged_model.add_capture_arguments(parser)
    parser.add_argument("--shown", type=int, nargs="+", default=[1], help="mugs that teach")
    parser.add_argument("--on", type=Path, help="a scenes.json of other captures, for `taught`")
    parser.add_argument("--no-prior", action="store_true", help="teach without the packaged model")
    arguments = parser.parse_args()
    if arguments.no_prior:
        default_training._AGREEMENT = np.inf
    captures = list(read_scenes(arguments.scenes))
    if arguments.test == "packaged":
        packaged(captures, packaged_model.plain_captures(arguments))
    elif arguments.test == "picture":
        picture({each.name: each for each in captures})
    else:
        taught(captures, arguments.shown, list(read_scenes(arguments.on)) if arguments.on else [])


if __name__ == "__main__":
    main()
