"""A finished episode: what the controller sends and the learner keeps."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.policies.archive import Archive, Saved
from mrf_policy_ros.tasks.cartpole.settings import Task
from mrf_policy_ros.tasks.dynamics import Transitions
from mrf_policy_ros.tasks.run_folder import Outcome

BALANCED_WITHIN = 0.2  # rad
BALANCED_FROM = 3.0  # s


def wrapped(angle: Any) -> Any:
    """The same angle, in [-pi, pi)."""
    return (angle + np.pi) % (2 * np.pi) - np.pi


@dataclass(frozen=True, eq=False)
class Episode(Saved):
    kind: ClassVar[str] = "cartpole_episode"

    task: Task
    times: Floats  # (n + 1,) s from the start
    states: Floats  # (n + 1, 4)
    forces: Floats  # (n,) N, each held from its state to the next
    crashed: bool = False
    run: str = ""
    number: int = 0
    token: str = ""  # unique, so that an acknowledgement can name this episode alone

    def outcome(self) -> Outcome:
        """A step earns 1 if it ends with the pole above the horizon. A crash forfeits the rest."""
        task, steps = self.task, len(self.forces) - self.crashed
        times, tilt = self.times[1 : steps + 1], np.abs(wrapped(self.states[1 : steps + 1, 2]))
        # Slow or lost states make a step span several periods.
        periods = np.diff(
            np.round(self.times[: steps + 1] / task.control_period).clip(0, task.steps)
        )
        settled = times > min(BALANCED_FROM, task.episode_duration) - task.control_period / 2
        balanced = not self.crashed and settled.any() and (tilt[settled] < BALANCED_WITHIN).all()
        reward = periods[tilt < np.pi / 2].sum() / task.steps
        return Outcome(task.episode_duration, float(reward), bool(balanced), self.crashed)

    def to_archive(self) -> Archive:
        names = {"run": self.run, "number": self.number, "token": self.token}
        meta = {"task": self.task.as_dict(), "crashed": self.crashed, **names}
        arrays = {"times": self.times, "states": self.states, "forces": self.forces}
        return Archive(self.kind, meta, arrays)

    @classmethod
    def from_archive(cls, archive: Archive) -> "Episode":
        meta, forces = archive.meta, archive.array("forces", None)
        times = archive.array("times", len(forces) + 1)
        states = archive.array("states", len(forces) + 1, 4)
        if not len(forces) or (np.diff(times) <= 0).any():
            raise ValueError("its times do not increase")
        names = str(meta["run"]), int(meta["number"]), str(meta["token"])
        task = Task.from_mapping(meta["task"])
        return cls(task, times, states, forces, bool(meta["crashed"]), *names)

    def describe(self) -> str:
        return f"Cart-pole episode {self.number}: {len(self.forces)} steps"


def transitions_of(episodes: Iterable[Episode]) -> tuple[Transitions, Floats]:
    """Every step that did not end in a crash, oldest first, and each one's duration (n,) in s.

    A step's angle starts in [-pi, pi) and runs on from there, unwrapped.
    """
    parts = []
    for episode in episodes:
        count = len(episode.forces) - episode.crashed
        previous = np.concatenate([[0.0], episode.forces])
        columns = (
            episode.states,
            episode.forces,
            previous,
            episode.states[1:],
            np.diff(episode.times),
        )
        parts.append([column[:count] for column in columns])
    states, forces, previous, after, durations = map(np.concatenate, zip(*parts, strict=True))
    states[:, 2] = wrapped(states[:, 2])
    expected = states[:, 2] + durations * (states[:, 3] + after[:, 3]) / 2
    after[:, 2] = expected + wrapped(after[:, 2] - expected)
    return Transitions(states, forces, previous, after), durations
