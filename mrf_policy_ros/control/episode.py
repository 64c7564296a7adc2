"""A finished episode of any task: what a controller sends and a learner keeps."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.storage.archive import Archive, Saved

T = TypeVar("T", bound="Transitions")

MISWIRED = "miswired"  # an episode's wiring, where all that is known of it is that it was wrong


@dataclass(frozen=True)
class Outcome:
    """How one episode went."""

    duration: float  # s of experience that it cost
    reward_per_step: float
    balanced: bool
    crashed: bool
    update_s: float = 0.0

    @property
    def verdict(self) -> str:
        return "balanced" if self.balanced else "crashed" if self.crashed else "not balanced"


def wiring_of(task: Task) -> str:
    """Equal for two tasks if they read a rig's joints and drive its actuators the same way."""
    motors = [[name, kind.name] if kind.unknowns else name for name, kind in task.actuators.items()]
    return json.dumps([task.joints, motors, task.wiring.as_dict()])


@dataclass(frozen=True, eq=False)
class Episode(Saved):
    kind: ClassVar[str] = "episode"

    times: Floats  # (n + 1,) s from the start
    states: Floats  # (n + 1, d)
    actions: Floats  # (n, m) each held from its state to the next
    terminated: bool = False  # by the state, as in a crash, and not by the clock
    task: Task | None = None  # of a plant with joints, which says what its steps earn
    environment: str = ""  # the name of any other task, which pays `rewards` (n,)
    rewards: Floats | None = None
    wiring: str = ""  # `wiring_of` the task that recorded it, if known
    checked: bool = False  # whether that wiring had passed the rig check
    fault: str = ""  # why the monitor stopped it; nothing is learned from such an episode
    run: str = ""
    number: int = 0
    token: str = ""  # unique, so that an acknowledgement can name this episode alone

    def __len__(self) -> int:
        return len(self.actions)

    def outcome(self) -> Outcome:
        """By the task's objective. A crash forfeits the rest of the episode."""
        task, steps = self.task, len(self) - self.terminated
        assert task is not None
        times, positions = self.times[: steps + 1], self.states[1 : steps + 1, ::2]
        # Slow or lost states make a step span several periods.
        periods = np.diff(np.round(times / task.control_period).clip(0, task.steps))
        reward = periods @ task.objective.rewards(task, times[1:], positions) / task.steps
        late = times[1:] > task.hold_from - task.control_period / 2
        held = late.any() and task.objective.is_met(task, times[1:], positions)[late].all()
        balanced = bool(held and not self.terminated and not self.fault)
        return Outcome(task.episode_duration, float(reward), balanced, self.terminated)

    def to_archive(self) -> Archive:
        meta = {name: getattr(self, name) for name in _SCALARS}
        arrays = {"times": self.times, "states": self.states, "actions": self.actions}
        if self.rewards is not None:
            arrays["rewards"] = self.rewards
        elif self.actions.shape[1] == 1:
            arrays["forces"] = self.actions[:, 0]  # the manual's name for a cart's
        return Archive(self.kind, meta | {"task": self.task and self.task.as_dict()}, arrays)

    @classmethod
    def from_archive(cls, archive: Archive) -> "Episode":
        task = Task.from_dict(archive.meta["task"]) if archive.meta["task"] else None
        actions = archive.array("actions", None, len(task.actuators) if task else None)
        times = archive.array("times", len(actions) + 1)
        if not len(actions) or (np.diff(times) <= 0).any():
            raise ValueError("its times do not increase")
        states = archive.array("states", len(times), 2 * len(task.joints) if task else None)
        rewards = None if task else archive.array("rewards", len(actions))
        scalars = {name: kind(archive.meta[name]) for name, kind in _SCALARS.items()}
        return cls(times, states, actions, task=task, rewards=rewards, **scalars)

    def describe(self) -> str:
        return f"Episode {self.number}: {len(self)} steps"


_SCALARS: dict[str, Any] = {
    **dict.fromkeys(["environment", "wiring", "fault", "run", "token"], str),
    **dict.fromkeys(["terminated", "checked"], bool),
    "number": int,
}


@dataclass(frozen=True, eq=False)
class Transitions:
    """The steps of many episodes as flat arrays, oldest first."""

    states: Floats  # (n, d)
    actions: Floats  # (n, m)
    previous_actions: Floats  # (n, m) still in force at the start, where the plant has a delay
    next_states: Floats  # (n, d)
    durations: Floats  # (n,) s
    rewards: Floats  # (n,) 0 where the episode records none
    terminal: Bools  # (n,)
    ages: Ints  # (n,) the steps before it in its episode

    @classmethod
    def of(cls, episodes: Iterable[Episode]) -> "Transitions":
        parts = [
            (
                each.states[:-1],
                each.actions,
                np.vstack([0 * each.actions[:1], each.actions[:-1]]),
                each.states[1:],
                np.diff(each.times),
                np.zeros(len(each)) if each.rewards is None else each.rewards,
                (np.arange(len(each)) == len(each) - 1) & each.terminated,
                np.arange(len(each)),
            )
            for each in episodes
        ]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def __len__(self) -> int:
        return len(self.states)

    def where(self: T, kept: Bools | Ints) -> T:
        arrays = {name: value[kept] for name, value in vars(self).items() if np.ndim(value)}
        return replace(self, **arrays)

    def unwrapped(self, task: Task) -> "Transitions":
        """Each wrapping hinge starts a step in [-pi, pi), and turns as its velocities say."""
        states, after = self.states.copy(), self.next_states.copy()
        states[:, ::2] = task.difference(states[:, ::2], np.zeros(1))
        expected = states[:, ::2] + self.durations[:, None] * (states + after)[:, 1::2] / 2
        after[:, ::2] = expected + task.difference(after[:, ::2], expected)
        return replace(self, states=states, next_states=after)
