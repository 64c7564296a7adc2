"""`mrf-policy view RUN_FOLDER | FILE... [--model MODEL] [--out MODEL] [--port N]`."""

import argparse
import contextlib
import hashlib
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mrf_policy_ros.cli.flags import add_flags, checked_destination, settings_from
from mrf_policy_ros.cli.grasp_inputs import Inputs, add_input_arguments, is_bag
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.attempt_log import attempt_files
from mrf_policy_ros.manipulation.grasping.model_files import default_model, load_model
from mrf_policy_ros.manipulation.hand_file import read_hand
from mrf_policy_ros.manipulation.settings import PlanSettings, TeachSettings
from mrf_policy_ros.nodes.signals import handling
from mrf_policy_ros.progress import Progress
from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.decoding import Cloud
from mrf_policy_ros.recordings.schemas import SECOND
from mrf_policy_ros.viewer.settings import PageSettings, require_viser

if TYPE_CHECKING:
    from mrf_policy_ros.viewer.server import PageServer

FROM_A_BAG = 12  # clouds, evenly spaced, unless --limit says how many


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RUN_FOLDER | FILE... [options]"
    parser.epilog = "A run's folder is replayed. On clouds, you teach by clicking."
    add_input_arguments(parser)
    add = parser.add_argument
    add("--model", help="whose answers to show before you teach (default: the packaged one)")
    add("--out", metavar="MODEL", help="the .npz file that Save writes (default: under runs/)")
    add("--hand", default="", metavar="YAML", help="another hand's geometry")
    add("--port", dest="view_port", default=PageSettings.view_port, metavar="N", help="0 is any")
    add("--host", dest="view_host", default=PageSettings.view_host, help="the address to listen on")
    add_flags(parser, "planning", PlanSettings)


def run(arguments: argparse.Namespace) -> int:
    """Serves until Ctrl-C, which is the usual end and so has status 0."""
    require_viser()
    if not arguments.paths:
        raise InputError("name a RUN_FOLDER to replay, or at least one FILE to teach on")
    page = settings_from(arguments, PageSettings)
    folders = [path for path in arguments.paths if _is_run(Path(path).expanduser())]
    if folders and (len(arguments.paths) > 1 or arguments.model or arguments.out):
        raise InputError(
            f"{folders[0]} is a run, which is replayed alone, with no --model or --out"
        )
    # A KeyboardInterrupt that leaves an `exec` would kill `python -m`, even if caught.
    with handling([signal.SIGINT, signal.SIGTERM], lambda *_: sys.exit(0)):
        if folders:
            _replay(Path(folders[0]).expanduser(), page)
        else:
            _teach(arguments, page)
    return 0


def _is_run(path: Path) -> bool:
    return any((path / name).exists() for name in ("experience", "policy.npz", "attempts.csv"))


def _replay(folder: Path, page: PageSettings) -> None:
    episodes, attempts = sorted(folder.glob("experience/episode_*.npz")), attempt_files(folder)
    if not (episodes or attempts):
        raise InputError(f"{folder} holds no episode that can be replayed")
    with contextlib.ExitStack() as stack:
        with Progress(f"opening {folder}"):
            from mrf_policy_ros.viewer.control.replay import ControlReplay
            from mrf_policy_ros.viewer.grasping.replay import GraspReplay

            server = stack.enter_context(_serving(page, f"Replay of {folder.resolve().name}"))
            if episodes:
                timeline = ControlReplay(server, folder, _warn).timeline
            else:
                timeline = GraspReplay(server, folder).timeline
            timeline.step()
        _announce(server)
        timeline.run()


def _teach(arguments: argparse.Namespace, page: PageSettings) -> None:
    settings = settings_from(arguments, PlanSettings)
    inputs = Inputs.from_arguments(arguments, settings)
    out = checked_destination(arguments.out) if arguments.out else _usual_out(inputs.paths)
    with contextlib.ExitStack() as stack:
        with Progress("starting") as progress:
            from mrf_policy_ros.viewer.grasping.scenes import in_metres
            from mrf_policy_ros.viewer.grasping.session import TeachingSession
            from mrf_policy_ros.viewer.grasping.teaching import TeachingPage

            model = load_model(arguments.model) if arguments.model else default_model()
            model = model.with_hand(read_hand(arguments.hand)) if arguments.hand else model
            teaching = TeachSettings.pick(settings.as_dict())
            session = TeachingSession(model, out, settings, teaching, _say)
            stack.callback(session.close)
            for name, cloud in _clouds(inputs, progress):
                session.open(name, in_metres(cloud, settings))
            if not session.scenes:
                raise InputError("there is no cloud to show")
            session.resume()
            server = stack.enter_context(_serving(page, f"Teaching {out.name}"))
            stack.callback(TeachingPage(server, session).close)
        _announce(server)
        _say(f"Save writes {out}. Each demonstration is kept at once, in {session.folder}")
        session.run()


def _usual_out(paths: list[str]) -> Path:
    """The same for the same files, so that the same command goes on where it was stopped."""
    names = sorted(os.fsencode(Path(path).expanduser().resolve()) for path in paths)
    return Path("runs", f"teach-{hashlib.sha256(b':'.join(names)).hexdigest()[:8]}", "model.npz")


def _clouds(inputs: Inputs, progress: Progress) -> Iterator[tuple[str, Cloud]]:
    """A file that cannot be used is named, and the others are still opened."""
    names = [Path(path).name for path in inputs.paths]
    for path, name in zip(inputs.paths, names, strict=True):
        progress.doing, name = f"reading {name}", name if names.count(name) == 1 else path
        try:
            if is_bag(path):
                yield from _bag_clouds(inputs, path, name)
            else:
                yield name, inputs.read_file(path)
        except InputError as error:
            _warn(str(error))


def _bag_clouds(inputs: Inputs, path: str, name: str) -> Iterator[tuple[str, Cloud]]:
    with Bag(path) as bag:
        camera, times = inputs.bag_camera(bag, _warn), None
        if inputs.limit is None and len(camera) > FROM_A_BAG:
            received = camera.stamps()[:, 1]
            spaced = np.linspace(0, len(received) - 1, FROM_A_BAG).astype(int)
            times = set(received[spaced].tolist()) if len(received) else None
            _say(f"Opening {FROM_A_BAG} of the {len(camera)} clouds in {path}, evenly spaced")
        for time, frame in camera.frames(times, inputs.limit):
            title = f"{name} at {(time - bag.span[0]) / SECOND:.2f} s"
            try:
                yield title, frame.decode(inputs.scene)
            except InputError as error:
                _warn(f"left out {title}: {error}")
        for loss in bag.losses:
            _warn(loss)


@contextlib.contextmanager
def _serving(page: PageSettings, title: str) -> Iterator["PageServer"]:
    from mrf_policy_ros.viewer.server import PageServer  # viser is an extra

    server = PageServer(page, title, _warn)
    try:
        yield server
    finally:
        server.stop()


def _announce(server: "PageServer") -> None:
    _say(f"The page is at {server.address} until Ctrl-C")


def _say(line: str) -> None:
    print(line, flush=True)


def _warn(message: str) -> None:
    print(f"mrf-policy: {message}", file=sys.stderr)
