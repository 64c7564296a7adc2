"""`mrf-policy learn ENV_ID`."""

import argparse
import dataclasses
import importlib.util
import re
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.run_folder import RunFolder
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.loading import load_episode
from mrf_policy_ros.storage.archive import Archive
from mrf_policy_ros.storage.files import new_run_path
from mrf_policy_ros.tasks.gym.settings import LearnSettings

if TYPE_CHECKING:
    from mrf_policy_ros.tasks.gym.environment import Environment
    from mrf_policy_ros.tasks.gym.learning import GymLearner
    from mrf_policy_ros.tasks.gym.opening import FrameRecorder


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

        path = arguments.out or new_run_path(re.sub(r"[^\w.-]", "_", environment.name))
        with closing(RunFolder(path.expanduser(), partial(_episode_of, environment))) as folder:
            _train(GymLearner(environment, settings), folder, env, settings.episodes)
    return 0


def _episode_of(environment: "Environment", archive: Archive) -> Episode:
    episode = load_episode(archive)
    name, size = episode.environment or "another task", episode.states.shape[1]
    if (name, size) != (environment.name, environment.box.shape[1]):
        raise InputError(
            f"{Path(archive.name).parents[1]} holds a run of {name} with {size} observed numbers; "
            "choose another folder"
        )
    return episode


def _train(learner: "GymLearner", folder: RunFolder, env: "FrameRecorder", episodes: int) -> None:
    from mrf_policy_ros.plots.gym import save_pictures

    film, before, env.recording = [], len(folder.outcomes), episodes == 1
    try:
        for done, training in enumerate(learner.train(folder), 1):
            outcome, steps = folder.outcomes[training.count], len(training.episodes[-1])
            ending = ", ended well" * outcome.balanced + ", ended badly" * outcome.crashed
            print(
                f"episode {training.count}: return {outcome.reward_per_step * steps:.6g} in "
                f"{steps} steps{ending} (update {outcome.update_s:.2f} s)",
                flush=True,
            )
            env.recording = done == episodes - 1
        film = env.frames
    finally:
        if len(folder.outcomes) > before:
            save_pictures(folder, film)
            print(f"results are in {folder.path}")
