"""`mrf-policy learn ENV_ID`."""

import argparse
import dataclasses
import importlib.util
import re
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.files import new_run_path
from mrf_policy_ros.tasks.gym.episode import GymEpisode
from mrf_policy_ros.tasks.gym.settings import LearnSettings
from mrf_policy_ros.tasks.run_folder import RunFolder

if TYPE_CHECKING:
    from mrf_policy_ros.tasks.gym.opening import Filmed
    from mrf_policy_ros.tasks.gym.training import Training


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("env_id", metavar="ENV_ID", help="such as Pendulum-v1, or module:Name-v0")
    for field in dataclasses.fields(LearnSettings):
        parser.add_argument(
            f"--{field.name.replace('_', '-')}",
            default=field.default,
            metavar="N" if field.type is int else "X",
            help=f"{field.metadata['rule'].description} (default: {field.default})",
        )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="results (default: a new folder under runs/); a folder that holds a run is resumed",
    )


def run(arguments: argparse.Namespace) -> int:
    settings = LearnSettings.pick(vars(arguments))
    if importlib.util.find_spec("gymnasium") is None:
        raise InputError("learn needs Gymnasium: pip install 'gymnasium>=1.0', or our extra 'gym'")
    from mrf_policy_ros.tasks.gym.environment import Environment
    from mrf_policy_ros.tasks.gym.opening import open_environment

    with open_environment(arguments.env_id) as env:
        environment = Environment(env, settings.max_steps)
        # Only now, so that a refusal does not wait for the compiler to load.
        from mrf_policy_ros.tasks.gym.learning import GymLearner
        from mrf_policy_ros.tasks.gym.training import Training

        path = arguments.out or new_run_path(re.sub(r"[^\w.-]", "_", environment.name))
        with closing(RunFolder(path.expanduser(), GymEpisode.kind)) as folder:
            _train(Training(GymLearner(environment, settings), folder), env, settings.episodes)
    return 0


def _train(training: "Training", env: "Filmed", episodes: int) -> None:
    from mrf_policy_ros.plots.gym import save_pictures

    film = []
    try:
        for left in reversed(range(episodes)):
            env.rolling = not left
            print(training.learn_from_an_episode(last=not left), flush=True)
        film = env.frames
    finally:
        if training.last_episode is not None:
            save_pictures(training.folder, training.returns, training.last_episode, film)
            print(f"results are in {training.folder.path}")
