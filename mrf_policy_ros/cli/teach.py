"""`mrf-policy teach BAG... --out MODEL`."""

import argparse
import sys
from pathlib import Path

from tqdm import tqdm

from mrf_policy_ros.cli.flags import add_flags, checked_destination, save_to, settings_from
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.grasping.model_files import default_model, load_model
from mrf_policy_ros.manipulation.hand_file import read_hand
from mrf_policy_ros.manipulation.settings import TeachSettings
from mrf_policy_ros.manipulation.teaching.training_set import TrainingSet
from mrf_policy_ros.progress import Progress
from mrf_policy_ros.recordings.demonstrations import usable_demonstrations
from mrf_policy_ros.recordings.settings import DemonstrationSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s BAG... --out MODEL [options]"
    parser.add_argument(
        "paths", nargs="*", action="extend", metavar="BAG", help="a rosbag for each object"
    )
    parser.add_argument("--out", required=True, metavar="MODEL", help="the .npz file to write")
    parser.add_argument("--hand", default="", metavar="YAML", help="another hand's geometry")
    parser.add_argument(
        "--model",
        help="the one to correct, if the bags hold only marks (default: the packaged one)",
    )
    add_flags(parser, "finding the demonstrations", DemonstrationSettings)
    add_flags(parser, "learning", TeachSettings)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.paths:
        raise InputError("name at least one BAG")
    for path in arguments.paths:  # a slip of the keyboard must not give a model that lacks a bag
        if not Path(path).expanduser().exists():
            raise InputError(f"{path} does not exist")
    out = checked_destination(arguments.out)
    where = settings_from(arguments, DemonstrationSettings)
    start = load_model(arguments.model) if arguments.model else default_model()
    hand = read_hand(arguments.hand) if arguments.hand else None
    training_set = TrainingSet(settings_from(arguments, TeachSettings), hand, start)
    with Progress("teaching") as progress:
        for path in arguments.paths:
            progress.doing = f"reading {Path(path).name}"
            _add_bag(training_set, path, where)
        if not (used := len(training_set)):
            raise InputError("there is no usable demonstration, so no model was written")
        progress.doing = "learning"
        model = training_set.fit(progress)
    if training_set.advice:
        _warn(training_set.advice)
    save_to(out, model)
    print(f"Learned from {used} demonstration{'s' * (used > 1)}, and saved the model as {out}")
    print(model.skill.describe().lstrip(), end="\n" * bool(model.skill))
    return 0


def _add_bag(training_set: TrainingSet, path: str, where: DemonstrationSettings) -> None:
    for demonstration in usable_demonstrations(path, where, _warn, training_set.settings):
        if rejection := training_set.add(demonstration):
            _warn(f"left out {rejection}")
        elif where.is_teleoperated:
            tqdm.write(f"found {demonstration.name}", sys.stderr)


def _warn(message: str) -> None:
    tqdm.write(f"mrf-policy: {message}", sys.stderr)
