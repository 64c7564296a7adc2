"""A run of learning in a results folder, from which it resumes."""

import time
from dataclasses import replace

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.tasks.gym.episode import GymEpisode
from mrf_policy_ros.tasks.gym.learning import GymLearner, warm_up
from mrf_policy_ros.tasks.run_folder import Outcome, RunFolder


class Training:
    def __init__(self, learner: GymLearner, folder: RunFolder) -> None:
        self._learner, self.folder = learner, folder
        self.returns: list[float] = []
        self.last_episode: GymEpisode | None = None
        for archive in folder.episodes():
            episode = GymEpisode.load(archive)
            self._require_same_task(episode)
            learner.remember(episode)
            self.returns.append(float(episode.rewards.sum()))
        warm_up()
        if self.returns:
            learner.update().save(folder.policy_path)

    def learn_from_an_episode(self, *, last: bool) -> str:
        """Runs an episode, saves it, learns from it and saves the policy. Says how it went."""
        episode, number = self._learner.run_episode(), self.folder.last_episode + 1
        seen = self._learner.experience()
        ended, well = bool(seen.ended[-1]), bool(seen.ended_well()[-1])
        duration = len(episode) * self._learner.environment.step_seconds
        outcome = Outcome(duration, float(episode.rewards.mean()), well, ended and not well)
        self.folder.save_episode(number, episode, outcome)
        self.returns.append(float(episode.rewards.sum()))
        self.last_episode = episode
        started = time.perf_counter()
        self._learner.update(explore=not last).save(self.folder.policy_path)
        seconds = time.perf_counter() - started
        self.folder.save_episode(number, episode, replace(outcome, update_s=seconds))
        ending = ", ended well" if well else ", ended badly" if ended else ""
        return (
            f"episode {number}: return {self.returns[-1]:.6g} in {len(episode)} steps{ending} "
            f"(update {seconds:.2f} s)"
        )

    def _require_same_task(self, episode: GymEpisode) -> None:
        task = self._learner.environment
        if (episode.task, episode.observations.shape[1]) != (task.name, task.box.shape[1]):
            raise InputError(
                f"{self.folder.path} holds a run of {episode.task} with "
                f"{episode.observations.shape[1]} observed numbers; choose another folder"
            )
