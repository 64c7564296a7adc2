"""A run of online learning: saves each episode, learns from it, and resumes from its folder."""

import time
import uuid
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mrf_policy_ros.tasks.cartpole.episode import Episode
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy, Learner, Progress
from mrf_policy_ros.tasks.run_folder import RunFolder

# To bound its cost, learning sees only the first episodes, which roam the most, and the newest.
EARLIEST, NEWEST = 8, 24


class Training:
    """`policy` has always been saved. With no learner, it only acknowledges episodes."""

    def __init__(
        self, folder: RunFolder, policy: CartPolePolicy, learner: Learner | None, seed: int
    ) -> None:
        self.folder, self._learner, self._seed = folder, learner, seed
        self._recorded = [*map(Episode.load, sorted(folder.path.glob("experience/recorded_*.npz")))]
        self._earliest: list[Episode] = []
        self._newest: deque[Episode] = deque(maxlen=NEWEST)
        for archive in folder.episodes():
            self._remember(Episode.load(archive))
        if not folder.policy_path.exists():
            run = self.last_episode.run if self.last_episode else uuid.uuid4().hex
            policy = replace(policy, progress=Progress(run))
        self._adopt(policy)

    @property
    def last_episode(self) -> Episode | None:
        return self._newest[-1] if self._newest else self._earliest[-1] if self._earliest else None

    @property
    def is_behind(self) -> bool:
        """Whether a saved episode still awaits its policy."""
        return self.policy.progress.episodes < self.folder.last_episode

    def is_new(self, episode: Episode) -> bool:
        """False for an episode that a restart has delivered again."""
        return all(episode.token != each.token for each in [*self._earliest, *self._newest])

    def add_recording(self, pieces: Sequence[Episode]) -> None:
        """Learns from experience that was recorded elsewhere, in place of any earlier such."""
        paths = [self.folder.path / f"experience/recorded_{k:03d}.npz" for k in range(len(pieces))]
        for piece, path in zip(pieces, paths, strict=True):
            piece.save(path)
        self._recorded[: len(pieces)] = pieces
        self._adopt(replace(self._learn(), progress=self.policy.progress))

    def add(self, episode: Episode) -> None:
        episode = replace(episode, number=self.folder.last_episode + 1)
        self.folder.save_episode(episode.number, episode, episode.outcome())
        self._remember(episode)

    def catch_up(self) -> None:
        """Learns from the episodes so far, and saves the policy that acknowledges the last."""
        episode = self.last_episode
        assert episode is not None
        started = time.perf_counter()
        policy = self._learn()
        outcome = replace(episode.outcome(), update_s=time.perf_counter() - started)
        self.folder.save_episode(episode.number, episode, outcome)
        progress = Progress(self.policy.progress.run, episode.number, episode.token)
        self._adopt(replace(policy, progress=progress))

    def _learn(self) -> CartPolePolicy:
        if self._learner is None:
            return self.policy
        rng = np.random.default_rng([self._seed, self.folder.last_episode])
        episodes = [*self._recorded, *self._earliest, *self._newest]
        return self._learner.update(self.policy, episodes, rng)

    def _adopt(self, policy: CartPolePolicy) -> None:
        if self._learner is None:
            policy = replace(policy, exploration=0.0)
        policy.save(self.folder.policy_path)
        self.policy = policy

    def _remember(self, episode: Episode) -> None:
        (self._earliest if len(self._earliest) < EARLIEST else self._newest).append(episode)
