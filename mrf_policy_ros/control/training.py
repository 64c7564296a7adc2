"""The learning loop: keep each episode, learn from it, and resume from the run's folder."""

import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol

from mrf_policy_ros.control.episode import MISWIRED, Episode, Outcome
from mrf_policy_ros.control.model.validation import Misfit
from mrf_policy_ros.control.progress import Progress
from mrf_policy_ros.control.run_folder import RunFolder


class Learner(Protocol):
    """Keeps no state of its own, so that a run resumes from the saved policy and episodes."""

    def update(self, episodes: Sequence[Episode], previous: Any) -> Any:
        """Fits, then plans. `previous` is the policy so far, which may be of any kind."""


class Training:
    """With a folder, `policy` has always been saved. With no learner, it only counts episodes.

    Args:
        policy: the folder's own if it has one, else the one to start from.
        memory: to bound its cost, learning sees only this many of the first episodes, which roam
            the most, and this many of the newest.
        judge: how the last of some episodes went.
        worded: why a model is refused, in the terms in which the user gave the task.
    """

    def __init__(
        self,
        learner: Learner | None,
        policy: Any,
        folder: RunFolder | None = None,
        *,
        memory: tuple[int, int] = (8, 24),
        judge: Callable[[Sequence[Episode]], Outcome] = lambda episodes: episodes[-1].outcome(),
        worded: Callable[[Misfit], str] = str,
    ) -> None:
        self.learner, self.policy, self.folder = learner, policy, folder
        self._memory, self._judge, self._worded = memory, judge, worded
        self.last_episode: Episode | None = None
        self._wiring = ""
        self._tokens: deque[str] = deque(maxlen=sum(memory))
        for episode in folder.episodes() if folder else ():
            self._note(episode)
        self._recall()
        run = self.last_episode.run if self.last_episode else uuid.uuid4().hex
        resumed = policy is not None and folder is not None and folder.policy_path.exists()
        self.progress: Progress = policy.progress if resumed else Progress(run)
        self._adopt(policy)

    @property
    def count(self) -> int:
        """Of the episodes so far, which are numbered from 1."""
        return self.last_episode.number if self.last_episode else 0

    @property
    def is_behind(self) -> bool:
        """Whether a saved episode still awaits its policy."""
        return self.progress.episodes < self.count

    @property
    def awaits_no_update(self) -> bool:
        """Whether `catch_up` would learn nothing, as after a recording or a fault."""
        return self.last_episode is None or bool(self.last_episode.fault)

    def is_new(self, episode: Episode) -> bool:
        """False for an episode that a restart has delivered again."""
        return episode.token not in self._tokens

    def run(self, collect: Callable[[Any], Episode]) -> Iterator[Episode]:
        """Collects an episode with the policy, learns from it and yields it, again and again."""
        while True:
            self.add(collect(self.policy))
            yield self.catch_up()

    def add(self, episode: Episode) -> None:
        episode = replace(episode, number=self.count + 1)
        if self.folder:
            self.folder.save_episode(episode, self._judge([*self.episodes, episode]))
        rewired = self._wiring not in ("", episode.wiring)
        self._note(episode)
        if rewired and self.folder:
            self._recall()
        else:
            self._remember(episode)

    def add_recording(self, pieces: Sequence[Episode]) -> None:
        """Learns from experience that was recorded elsewhere, in place of any earlier such."""
        assert self.folder is not None
        self.folder.save_recording(pieces)
        self._wiring = pieces[0].wiring
        self._recall()
        self.relearn(self.policy)

    def catch_up(self) -> Episode:
        """Learns from the episodes so far, and adopts a policy that acknowledges the last."""
        episode, started = self.last_episode, time.perf_counter()
        assert episode is not None
        try:
            policy, refusal = self.policy if episode.fault else self._learn(self.policy), ""
        except Misfit as misfit:
            assert self.learner is not None
            policy, refusal = self.learner.update([], None), self._worded(misfit)
        if self.folder:
            seconds = time.perf_counter() - started
            outcome = replace(self.folder.outcomes[episode.number], update_s=seconds)
            self.folder.save_episode(episode, outcome)
        checked = episode.wiring if episode.checked else ""
        news = {"episodes": episode.number, "token": episode.token, "checked_wiring": checked}
        self._adopt(policy, refusal=refusal, **news)
        return episode

    def relearn(self, previous: Any) -> None:
        """Adopts what the episodes that count teach; if none does, `previous` itself."""
        self._adopt(self._learn(previous))

    def _learn(self, previous: Any) -> Any:
        if self.learner is None or not self.episodes:
            return previous
        if self.progress.learned_wiring not in ("", self._wiring):
            previous = None  # it was learned from episodes that are now set aside
        policy = self.learner.update(self.episodes, previous)
        self.progress = replace(self.progress, learned_wiring=self._wiring)
        return policy

    def _adopt(self, policy: Any, **news: Any) -> None:
        progress = replace(self.progress, **news)
        if self.learner is None:
            progress = replace(progress, learned_wiring="")
            policy = replace(policy, exploration=0.0)
        if policy is not None:
            policy = replace(policy, progress=progress)
            if self.folder:
                policy.save(self.folder.policy_path)
        self.policy, self.progress = policy, progress

    def _note(self, episode: Episode) -> None:
        if episode.wiring not in ("", MISWIRED):
            self._wiring = episode.wiring
        if episode.number:
            self.last_episode = episode
            self._tokens.append(episode.token)

    def _recall(self) -> None:
        self.episodes: list[Episode] = []  # those that learning sees
        self.set_aside: list[int] = []  # the numbers of those made with other wiring
        for episode in self.folder.episodes() if self.folder else ():
            self._remember(episode)

    def _remember(self, episode: Episode) -> None:
        if episode.wiring not in ("", self._wiring):
            self.set_aside.append(episode.number)
        elif not episode.fault:
            self.episodes.append(episode)
            first = sum(not each.number for each in self.episodes) + self._memory[0]
            del self.episodes[first : -self._memory[1]]
