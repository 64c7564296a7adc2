"""`mrf-policy grasp FILE...`: ranked grasps for clouds, depth images and bags."""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from mrf_policy_ros.cli.flags import add_flags, settings_from
from mrf_policy_ros.cli.grasp_inputs import Inputs, add_input_arguments, is_bag
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.obstacles import NoTable
from mrf_policy_ros.manipulation.arm.settings import MotionSettings
from mrf_policy_ros.manipulation.grasping.grasp import Grasp, GraspPlan
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.grasping.model_files import default_model, load_model
from mrf_policy_ros.manipulation.hand_file import read_hand
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.progress import COMPILING, Progress
from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.decoding import Cloud
from mrf_policy_ros.recordings.schemas import SECOND, frame_name
from mrf_policy_ros.tasks.arms import read_arm

if TYPE_CHECKING:
    from mrf_policy_ros.manipulation.arm.planner import ArmPlanner

MAX_PLOTTED = 12
_SEGMENTS = ("reach", "approach", "lift")


@dataclass(frozen=True)
class Answer:
    source: str
    frame: str
    stamp: int | None
    plan: GraspPlan
    seconds: float
    motion: dict[str, Any] | None = None

    @property
    def title(self) -> str:
        return self.source + ("" if self.stamp is None else f" at {self.stamp / SECOND:.3f} s")

    def as_json(self) -> str:
        grasps: list[dict[str, Any]] = [
            {
                "position": grasp.position.tolist(),
                "orientation": grasp.orientation.tolist(),
                "score": float(grasp.score),
                "standoff": float(grasp.standoff),
                "preshape": float(grasp.preshape),
                "taught": bool(grasp.taught),
                "object": int(grasp.object),
                **_placing(grasp),
            }
            for grasp in self.plan.grasps
        ]
        if self.motion:
            grasps[0]["motion"] = self.motion
        line = {"source": self.source, "frame": self.frame, "grasps": grasps}
        stamp = {} if self.stamp is None else {"stamp": self.stamp / SECOND}
        return json.dumps({**line, "reason": self.plan.reason, "seconds": self.seconds, **stamp})

    def as_text(self) -> str:
        if not self.plan.grasps:
            return f"{self.title}: no grasp: {self.plan.reason}"
        frame = f" in {self.frame}" if self.frame else ""
        lines = [
            f"{self.title}: {len(self.plan.grasps)} grasp(s){frame}, in {self.seconds:.2f} s",
            "".join(f"{name:>8}" for name in ("score", "x", "y", "z", "qx", "qy", "qz", "qw"))
            + "  object",
        ]
        for grasp in self.plan.grasps:
            numbers = (grasp.score, *grasp.position, *grasp.orientation)
            row = "".join(f"{number:8.3f}" for number in numbers)
            lines.append(f"{row}{grasp.object:8d}{'' if grasp.taught else '  fallback'}")
        if placing := (best := self.plan.grasps[0]).placing:
            target = "the table" if best.target is None else f"object {best.target}"
            where = ", ".join(f"{number:.3f}" for number in placing[-1].position)
            lines.append(f"the first puts it on {target}, and lets go at {where}")
        if self.motion:
            ends = (f"{name} {self.motion[name]['times'][-1]:.1f} s" for name in _SEGMENTS)
            lines.append(f"the arm's motion to the first: {', '.join(ends)}")
        return "\n".join(lines)


def _placing(grasp: Grasp) -> dict[str, Any]:
    poses = [
        {"position": pose.position.tolist(), "orientation": pose.orientation.tolist()}
        for pose in grasp.placing
    ]
    return {"placing": poses, "target": grasp.target} if poses else {}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE... [options]"
    add = parser.add_argument
    add("--model", help="a model that `teach` saved (default: the packaged one)")
    add("--hand", metavar="YAML", help="fit the grasps to this hand, and not to the model's own")
    add("--arm", metavar="YAML", help="list only what this arm can reach, and plan its motion")
    add("--json", action="store_true", help="print a line of JSON for each cloud, and nothing else")
    add("--plot", metavar="PNG", help=f"draw Q-values and hand, for up to {MAX_PLOTTED} clouds")
    add_input_arguments(parser)
    add_flags(parser, "planning", PlanSettings)
    add_flags(parser, "with --arm", MotionSettings)


def run(arguments: argparse.Namespace) -> int:
    """A file that cannot be used is named, the others are still answered, and the status is 2."""
    settings = settings_from(arguments, PlanSettings)
    inputs, model = Inputs.from_arguments(arguments, settings), _model(arguments)
    status = 0
    plotted: list[Answer] = []
    with Progress("planning") as progress:
        arm = _arm_planner(arguments) if arguments.arm else None
        model = model.with_hand(arm.arm.hand) if arm else model
        planner = _Planner(model, arm, settings, inputs, progress)
        for path in inputs.paths:
            try:
                for answer in planner.answers(path):
                    tqdm.write(answer.as_json() if arguments.json else answer.as_text())
                    sys.stdout.flush()
                    if arguments.plot and len(plotted) < MAX_PLOTTED:
                        plotted.append(answer)
            except InputError as error:
                _warn(str(error))
                status = 2
        if plotted:
            progress.doing = "drawing"
            _plot(plotted, model, Path(arguments.plot).expanduser())
    return status


def _model(arguments: argparse.Namespace) -> GraspModel:
    model = default_model() if arguments.model is None else load_model(arguments.model)
    return model.with_hand(read_hand(arguments.hand)) if arguments.hand else model


def _arm_planner(arguments: argparse.Namespace) -> "ArmPlanner":
    if arguments.hand:
        raise InputError("--hand would be ignored: an arm's hand is named in its arm file")
    arm = read_arm(arguments.arm)  # which asks for the extra that the next line needs
    from mrf_policy_ros.manipulation.arm.planner import ArmPlanner

    return ArmPlanner(arm, settings_from(arguments, MotionSettings))


class _Planner:
    def __init__(
        self,
        model: GraspModel,
        arm: "ArmPlanner | None",
        settings: PlanSettings,
        inputs: Inputs,
        progress: Progress,
    ) -> None:
        self._model, self._arm, self._settings = model, arm, settings
        self._inputs, self._progress = inputs, progress
        self._is_warm = self._has_looked = False
        self._advised: set[str] = set()

    def answers(self, path: str) -> Iterator[Answer]:
        self._progress.doing = f"reading {Path(path).name}"
        if is_bag(path):
            yield from self._bag_answers(path)
            return
        cloud = self._inputs.read_file(path)
        try:
            yield Answer(path, "", None, *self._timed_plan(cloud, Path(path).name))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def _bag_answers(self, path: str) -> Iterator[Answer]:
        """A bad cloud's fault is its reason. Only a bag with no other kind is an error."""
        with Bag(path) as bag:
            camera, limit = self._inputs.bag_camera(bag, _warn), self._inputs.limit
            count = min(len(camera), limit or len(camera))
            fault, any_planned = "none can be decoded", False
            for number, (_, frame) in enumerate(camera.frames(limit=limit), start=1):
                try:
                    name = f"cloud {number} of {count}"
                    plan, seconds, motion = self._timed_plan(frame.decode(self._settings), name)
                    any_planned = True
                except InputError as error:
                    fault = str(error)
                    plan, seconds, motion = GraspPlan(reason=fault), 0.0, None
                frame_id = frame_name(frame.message.header.frame_id)
                yield Answer(path, frame_id, frame.stamp, plan, seconds, motion)
            if not any_planned:
                raise bag.error(f"has no usable point cloud on {camera.topic}: {fault}")
            for loss in bag.losses:
                _warn(loss)

    def _warm_up(self, cloud: Cloud) -> None:
        """Not before there is a cloud, so that a bad file is refused without the wait."""
        if not self._is_warm:
            self._progress.doing = COMPILING
            self._model.warm_up()
            if self._arm:
                self._arm.warm_up()
            self._is_warm = True
        if cloud.colors is not None and self._settings.appearance != "off" and not self._has_looked:
            self._progress.doing = "loading the image model"
            self._model.warm_up(self._settings)
            self._has_looked = True

    def _timed_plan(self, cloud: Cloud, name: str) -> tuple[GraspPlan, float, Any]:
        self._warm_up(cloud)
        self._progress.doing, start = f"planning for {name}", time.perf_counter()
        plan, motion = self._plan(cloud)
        seconds = round(time.perf_counter() - start, 4)
        self._advise(plan.advice)
        return plan, seconds, motion

    def _plan(self, cloud: Cloud) -> tuple[GraspPlan, Any]:
        seen = cloud.points, cloud.viewpoint, self._settings, cloud.colors
        if self._arm is None:
            return self._model.plan(*seen), None
        try:
            observation = self._arm.look(self._model, *seen, frame=cloud.frame)
        except NoTable as error:
            return GraspPlan(reason=str(error)), None
        self._check_table(self._arm, observation, cloud)
        chosen = self._arm.choose(observation, self._settings.max_grasps)
        return chosen.plan, chosen.motion and self._arm.as_dict(chosen.motion)

    def _check_table(self, planner: "ArmPlanner", observation: Any, cloud: Cloud) -> None:
        """A recording does not say where the arm stood, so its body is not looked for."""
        from mrf_policy_ros.manipulation.calibration.check import CalibrationCheck

        check = CalibrationCheck(planner.arm, planner.settings.calibration_tolerance, False)
        self._advise(check(observation, cloud.points * self._settings.scale))

    def _advise(self, advice: str | None) -> None:
        if advice and advice not in self._advised:
            self._advised.add(advice)
            _warn(advice)


def _plot(answers: list[Answer], model: GraspModel, path: Path) -> None:
    from mrf_policy_ros.plots.grasp import plot_plans  # matplotlib is slow to import
    from mrf_policy_ros.plots.output import save_figure

    plans = [(Path(answer.title).name, answer.plan) for answer in answers]
    try:
        save_figure(plot_plans(plans, model.hand), path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def _warn(message: str) -> None:
    tqdm.write(f"mrf-policy: {message}", sys.stderr)
