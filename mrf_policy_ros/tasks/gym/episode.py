"""A finished episode of a Gymnasium task, and the steps of many as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.policies.archive import Archive, Saved

_OPENING = 15  # steps
_STEPS_ASTRAY = 5  # enough to learn that it is bad


@dataclass(frozen=True, eq=False)
class GymEpisode(Saved):
    kind: ClassVar[str] = "gym_episode"

    task: str
    observations: Floats  # (n + 1, d)
    actions: Floats  # (n,)
    rewards: Floats  # (n,)
    terminated: bool  # by the task, and not by a time limit

    def __len__(self) -> int:
        return len(self.actions)

    def to_archive(self) -> Archive:
        arrays = {name: getattr(self, name) for name in ("observations", "actions", "rewards")}
        return Archive(self.kind, {"task": self.task, "terminated": self.terminated}, arrays)

    @classmethod
    def from_archive(cls, archive: Archive) -> "GymEpisode":
        actions, meta = archive.array("actions", None), archive.meta
        observations = archive.array("observations", len(actions) + 1, None)
        rewards = archive.array("rewards", len(actions))
        if not len(actions):
            raise ValueError("it has no steps")
        return cls(str(meta["task"]), observations, actions, rewards, bool(meta["terminated"]))

    def describe(self) -> str:
        return f"Episode of {self.task}: {len(self)} steps, return {self.rewards.sum():.6g}"


@dataclass(frozen=True, eq=False)
class Experience:
    """Every step so far, oldest first."""

    before: Floats  # (n, d)
    actions: Floats  # (n,)
    after: Floats  # (n, d)
    rewards: Floats  # (n,)
    ended: Bools  # (n,) where the state, and not the clock, ended an episode
    ages: Ints  # (n,) the steps before it in its episode
    time_limit: int

    @classmethod
    def of(cls, episodes: Sequence[GymEpisode], time_limit: int) -> "Experience":
        """`time_limit` holds until an episode shows the real one."""
        longest = max(episodes, key=len)
        equals = [episode for episode in episodes if len(episode) == len(longest)]
        # Many tasks report their own time limit as a termination.
        if not longest.terminated or len(equals) > max(1, len(episodes) // 2):
            time_limit = len(longest)
        parts = [
            (
                each.observations[:-1],
                each.actions,
                each.observations[1:],
                each.rewards,
                (np.arange(len(each)) == len(each) - 1)
                & (each.terminated and len(each) < time_limit),
                np.arange(len(each)),
            )
            for each in episodes
        ]
        before, actions, after, rewards, ended, ages = map(np.concatenate, zip(*parts, strict=True))
        return cls(before, actions, after, rewards, ended, ages, time_limit)

    def where(self, kept: Bools) -> "Experience":
        arrays = {name: value[kept] for name, value in vars(self).items() if np.ndim(value)}
        return replace(self, **arrays)

    def without_runaways(self) -> "Experience":
        """Drops the rest of any stray into far and far worse states, which would swamp the scales.

        What counts as near, and as bad, comes from the opening steps and from the best episode.
        """
        starts = np.flatnonzero(self.ages == 0)
        episode = np.cumsum(self.ages == 0) - 1
        best = episode == np.add.reduceat(self.rewards, starts).argmax()
        typical = (self.ages < _OPENING) | (best & (len(starts) > 1))
        top, low = self.rewards[typical].max(), self.after[typical].min(axis=0)
        span = np.ptp(self.after[typical], axis=0)
        far = (np.abs(self.after - low - span / 2) > 2 * span).any(axis=1)
        astray = far & (self.rewards < top - 10 * np.ptp(self.rewards[typical]))
        for _ in range(_STEPS_ASTRAY):
            astray = astray & np.roll(astray, 1)
        return self.where(~astray | self.ended)

    def ended_well(self) -> Bools:
        """(n,) the endings that paid more than going on for half the time limit would have."""
        usual = self.rewards[~self.ended].mean() if not self.ended.all() else 0.0
        return self.ended & (self.rewards > usual * self.time_limit / 2)
