"""`mrf-policy grasp FILE... [--model MODEL] [--json] [--plot PNG] [--limit N] [--unfiltered]`."""

import argparse
import itertools
import json
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from mrf_policy_ros.cli.flags import add_flags, settings_from
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.grasp import GraspPlan
from mrf_policy_ros.manipulation.model import GraspModel
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.cloud_files import is_cloud_file, read_cloud_file
from mrf_policy_ros.recordings.decoding import Cloud, decode_cloud
from mrf_policy_ros.recordings.schemas import CLOUD, SECOND, frame_name, stamp_of
from mrf_policy_ros.tasks.grasping.packaged import default_model, load_model

MAX_PLOTTED = 12


@dataclass(frozen=True)
class Answer:
    source: str
    frame: str
    stamp: int | None
    plan: GraspPlan
    seconds: float

    @property
    def title(self) -> str:
        return self.source + ("" if self.stamp is None else f" at {self.stamp / SECOND:.3f} s")

    def as_json(self) -> str:
        grasps = [
            {
                "position": grasp.position.tolist(),
                "orientation": grasp.orientation.tolist(),
                "score": float(grasp.score),
                "standoff": float(grasp.standoff),
                "preshape": float(grasp.preshape),
            }
            for grasp in self.plan.grasps
        ]
        line = {"source": self.source, "frame": self.frame, "grasps": grasps}
        stamp = {} if self.stamp is None else {"stamp": self.stamp / SECOND}
        return json.dumps({**line, "reason": self.plan.reason, "seconds": self.seconds, **stamp})

    def as_text(self) -> str:
        if not self.plan.grasps:
            return f"{self.title}: no grasp: {self.plan.reason}"
        frame = f" in {self.frame}" if self.frame else ""
        lines = [
            f"{self.title}: {len(self.plan.grasps)} grasp(s){frame}, in {self.seconds:.2f} s",
            "".join(f"{name:>8}" for name in ("score", "x", "y", "z", "qx", "qy", "qz", "qw")),
        ]
        for grasp in self.plan.grasps:
            numbers = (grasp.score, *grasp.position, *grasp.orientation)
            lines.append("".join(f"{number:8.3f}" for number in numbers))
        return "\n".join(lines)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE... [options]"
    add = parser.add_argument
    add("paths", nargs="*", action="extend", metavar="FILE", help="a .pcd, a .ply or a rosbag")
    add("--model", help="a model that `teach` saved (default: the packaged one)")
    add("--json", action="store_true", help="print a line of JSON for each cloud, and nothing else")
    add("--plot", metavar="PNG", help=f"draw Q-values and hand, for up to {MAX_PLOTTED} clouds")
    add("--limit", type=int, metavar="N", help="read at most N clouds from each bag")
    add("--cloud-topic", default="", help="the clouds' topic, where a bag has several")
    add_flags(parser, "planning", PlanSettings)


def run(arguments: argparse.Namespace) -> int:
    """A file that cannot be used is named, the others are still answered, and the status is 2."""
    if not arguments.paths:
        raise InputError("name at least one FILE")
    if arguments.limit is not None and arguments.limit < 1:
        raise InputError(f"--limit is {arguments.limit}, but must be at least 1")
    settings = settings_from(arguments, PlanSettings)
    model = default_model() if arguments.model is None else load_model(arguments.model)
    status = 0
    plotted: list[Answer] = []
    with tqdm(total=len(arguments.paths), unit="cloud", leave=False) as bar:
        planner = _Planner(model, settings, bar)
        for path in arguments.paths:
            try:
                for answer in planner.answers(path, arguments.cloud_topic, arguments.limit):
                    tqdm.write(answer.as_json() if arguments.json else answer.as_text())
                    sys.stdout.flush()
                    if arguments.plot and len(plotted) < MAX_PLOTTED:
                        plotted.append(answer)
            except InputError as error:
                _warn(str(error))
                status = 2
    if plotted:
        _plot(plotted, model, Path(arguments.plot).expanduser())
    return status


class _Planner:
    def __init__(self, model: GraspModel, settings: PlanSettings, bar: Any) -> None:
        self._model, self._settings, self._bar = model, settings, bar
        self._is_warm = False

    def answers(self, path: str, cloud_topic: str, limit: int | None) -> Iterator[Answer]:
        self._bar.set_description(Path(path).name)
        if not is_cloud_file(path):
            yield from self._bag_answers(path, cloud_topic, limit)
            return
        cloud = read_cloud_file(path)
        try:
            yield Answer(path, "", None, *self._timed_plan(cloud))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def _bag_answers(self, path: str, cloud_topic: str, limit: int | None) -> Iterator[Answer]:
        """A bad cloud's fault is its reason. Only a bag with no other kind is an error."""
        with Bag(path) as bag:
            preferred = ("camera/points", "demonstration/points")
            topic = bag.choose_topic(CLOUD, *preferred, chosen=cloud_topic, option="--cloud-topic")
            count = bag.topics(CLOUD)[topic]
            self._bar.total += min(count, limit or count) - 1
            fault, any_planned = "none can be decoded", False
            for _, _, message in itertools.islice(bag.messages([topic]), limit):
                try:
                    plan, seconds = self._timed_plan(decode_cloud(message))
                    any_planned = True
                except InputError as error:
                    fault = str(error)
                    plan, seconds = GraspPlan(reason=fault), 0.0
                frame = frame_name(message.header.frame_id)
                yield Answer(path, frame, stamp_of(message), plan, seconds)
            if not any_planned:
                raise bag.error(f"has no usable point cloud on {topic}: {fault}")
            for loss in bag.losses:
                _warn(loss)

    def _timed_plan(self, cloud: Cloud) -> tuple[GraspPlan, float]:
        if not self._is_warm:  # only now, so that a bad file is refused without the wait
            self._bar.set_postfix_str("compiling, which is slow only the first time")
            self._model.warm_up()
            self._bar.set_postfix_str("")
            self._is_warm = True
        self._bar.update()
        start = time.perf_counter()
        plan = self._model.plan(cloud.points, cloud.viewpoint, self._settings)
        return plan, round(time.perf_counter() - start, 4)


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
