"""`mrf-policy calibrate ARM BAG... --out ARM2`."""

import argparse
import sys
from pathlib import Path

from tqdm import tqdm

from mrf_policy_ros.cli.flags import add_flags, settings_from
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.calibration.calibrated_file import write_calibrated
from mrf_policy_ros.manipulation.calibration.fit import calibrate
from mrf_policy_ros.manipulation.calibration.postures import Posture
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.plots.calibration import save_calibration_figure
from mrf_policy_ros.progress import Progress
from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.bag_camera import BagCamera
from mrf_policy_ros.recordings.postures import still_postures
from mrf_policy_ros.recordings.settings import USUAL_CAMERA, CameraTopics
from mrf_policy_ros.tasks.arms import arm_path, read_arm


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s ARM BAG... --out ARM2 [options]"
    add = parser.add_argument
    add(
        "arm", metavar="ARM", help="an arm file. For a wrist camera, give it `camera: {link: LINK}`"
    )
    add("paths", nargs="+", metavar="BAG", help="joint states and depth, with the arm at rest")
    add("--out", required=True, metavar="ARM2", help="the arm file to write, beside a picture")
    add("--joint-states-topic", default="", help="where a bag has several")
    add("--scale", default=1.0, help="metres per unit of the cloud: 0.001 for millimetres")
    add("--viewpoint", default=(), metavar="X,Y,Z", help="the sensor, in a cloud of another frame")
    add_flags(parser, "a bag's topics", CameraTopics)


def run(arguments: argparse.Namespace) -> int:
    out, source = Path(arguments.out).expanduser(), arm_path(arguments.arm)
    if out.is_dir() or out.suffix not in (".yaml", ".yml"):
        raise InputError(f"--out is {out}, but must name a file such as calibrated.yaml")
    settings, topics = (
        settings_from(arguments, SceneSettings),
        settings_from(arguments, CameraTopics),
    )
    postures: list[Posture] = []
    with Progress("reading the arm") as progress:
        arm = read_arm(arguments.arm)
        for path in arguments.paths:
            progress.doing = f"reading {Path(path).name}"
            with Bag(path) as bag:
                camera = BagCamera(bag, topics, _warn, USUAL_CAMERA, finds_color=False)
                postures += still_postures(bag, camera, arm, settings, arguments.joint_states_topic)
                for loss in bag.losses:
                    _warn(loss)
        progress.doing = f"fitting {len(postures)} postures"
        result = calibrate(arm, postures)
        write_calibrated(source, result, out)
        save_calibration_figure(result, picture := out.with_suffix(".png"))
    print(f"{result.describe()}\nWrote {out}. {picture} shows the arm over each cloud")
    return 0


def _warn(message: str) -> None:
    tqdm.write(f"mrf-policy: {message}", sys.stderr)
