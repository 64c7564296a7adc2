"""The grasping demo: a player and an apprentice, a planner and, in simulation, the hand."""

from pathlib import Path

from mrf_policy_ros.bringup.description import Demo, NodeSpec, Values, recorder, viewer
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.settings import PlanSettings, TeachSettings
from mrf_policy_ros.nodes.grasping.grasp_parameters import (
    NO_BAG,
    PACKAGED_MODEL,
    ApprenticeParameters,
    CameraParameters,
    GraspViewerParameters,
    PlannerParameters,
    PlayerParameters,
)
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.sim.tabletop.hand_settings import HandSimSettings

RECORDED = (
    *(f"demonstration/{name}" for name in ("points", "grasp", "carry", "avoid", "camera_pose")),
    *(f"policy/{name}" for name in ("model", "grasp", "grasps", "scores", "values")),
    *(f"policy/{name}" for name in ("hand_pose", "pregrasp", "preshape", "placing")),
    *(f"policy/{name}" for name in ("hand_poses", "pregrasps", "preshapes")),
    "hand/joint_states",
    "grasp/lifted",
)


def _is_untaught(values: Values) -> bool:
    """A real camera, with no bag and no model. Only the packaged model has seen real captures."""
    return not (values["sim"] or values["bag"] or values["model"])


def _plays(values: Values) -> bool:
    return not (values["model"] or values["bag"] == (NO_BAG,) or _is_untaught(values))


def _listeners(values: Values) -> Values:
    return {"listeners": ("apprentice", "recorder") if values["record"] else ("apprentice",)}


def _teaching(values: Values) -> Values:
    return {
        "own_camera": bool(values["bag"]) or not values["sim"],
        "must_learn": values["sim"] and _plays(values),
        "awaits_teacher": not _is_untaught(values),
    }


def _planning(values: Values) -> Values:
    return {"sim": values["sim"]} | ({"model": PACKAGED_MODEL} if _is_untaught(values) else {})


def _check(given: Values) -> None:
    bags = [bag for bag in given.get("bag", ()) if given["bag"] != (NO_BAG,)]
    if given.get("model") and bags:
        raise InputError("model:= skips teaching, so bag:= would be ignored; give one of them")
    if given.get("sim", True) and (given.get("scale", 1) != 1 or given.get("viewpoint")):
        raise InputError(
            "scale and viewpoint would misread the simulated camera. Add sim:=false, or give them "
            "to `mrf-policy teach` and pass its result as model:="
        )
    if given.get("sim", True) and (given.get("depth_topic") or given.get("color_topic")):
        raise InputError("the simulated camera publishes no images. For your own, add sim:=false")
    model = None if given.get("model") == PACKAGED_MODEL else given.get("model")
    for path in filter(None, (*bags, model, given.get("hand"))):
        if not Path(path).expanduser().exists():
            raise InputError(f"{path} does not exist")


DEMO = Demo(
    "grasp",
    (
        NodeSpec("hand_sim", (HandSimSettings,), wanted=lambda values: values["sim"]),
        NodeSpec(
            "demonstration_player",
            (PlayerParameters, SceneSettings),
            _plays,
            _listeners,
            may_finish=True,
        ),
        NodeSpec(
            "apprentice",
            (ApprenticeParameters, TeachSettings),
            wanted=lambda values: not values["model"],
            derived=_teaching,
        ),
        NodeSpec("grasp_planner", (PlannerParameters, PlanSettings), derived=_planning),
        viewer("grasp_viewer", GraspViewerParameters, PlanSettings),
        recorder(lambda values: {"topics": (*CameraParameters.pick(values).topics, *RECORDED)}),
    ),
    check=_check,
)
