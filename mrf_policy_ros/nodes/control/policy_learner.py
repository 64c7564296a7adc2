"""Learns from each finished episode, then publishes and saves the policy. It alone writes `out`."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from std_msgs.msg import Float64, Float64MultiArray, MultiArrayDimension, UInt8MultiArray

from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.policy import MechanismPolicy
from mrf_policy_ros.control.run_folder import RunFolder
from mrf_policy_ros.control.training import Training
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.loading import load_episode, load_policy
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.configured_task import ConfiguredTask
from mrf_policy_ros.nodes.control.parameters import LearnerParameters
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.signals import abandonable
from mrf_policy_ros.nodes.topics import backlog, bytes_message, latched
from mrf_policy_ros.plots.control import save_pictures
from mrf_policy_ros.progress import COMPILING, Progress
from mrf_policy_ros.recordings.experience import read_experience
from mrf_policy_ros.storage.archive import Archive
from mrf_policy_ros.storage.files import new_run_path

DRAW_EVERY = 4.0  # s; in lockstep, drawing after every episode would cost more than learning


class PolicyLearner(BaseNode):
    def __init__(self) -> None:
        super().__init__("policy_learner")
        self._setup = ConfiguredTask(self)
        self._settings = self.declare(
            LearnerParameters, command_topic=self._setup.task.command_topic
        )
        self._out = Path(self._settings.out or new_run_path(self._setup.name)).expanduser()
        self._current = self.create_publisher(UInt8MultiArray, "policy/current", latched())
        self._fitted = self.create_publisher(Float64MultiArray, "policy/parameters", latched())
        self._reward = self.create_publisher(Float64, "policy/reward", latched(100))
        self._unsaved: list[Episode] = []
        self._told: Sequence[str] = ()
        self._drawn, self._drawn_at = 0, -np.inf
        self._training = self._open_run()
        self._episodes = self.create_subscription(
            UInt8MultiArray, "policy/episode", self._on_episode, latched(10)
        )
        if not self._training.is_behind:
            self._publish_policy()
        self.every(1.0, self._work)

    def stop(self) -> None:
        for message in backlog(self._episodes):
            self._receive(message)
        self._work(last=True)

    def _open_run(self) -> Training:
        settings, setup = self._settings, self._setup
        learner, given = setup.learner(), self._load_policy(settings.policy)
        recording = self._read_bag() if settings.bag else []
        if not (settings.learn or given or (self._out / "policy.npz").exists()):
            raise InputError("learn:=false needs a policy to run: pass policy:=FILE")
        folder = self._folder = RunFolder(self._out, self._load_episode)
        if settings.learn or given:
            saved = folder.saved_policy(self._load_policy, self.warn)
        else:
            saved = self._load_policy(folder.policy_path)
        if saved and given and not settings.learn and not _act_alike(given, saved):
            raise InputError(f"{self._out} holds a run of another policy; choose another out")
        if saved:
            self.announce(f"Resuming {self._out} after episode {len(folder.outcomes)}")
        for line in setup.task.describe_objective():
            self.announce(f"The task, as {line}")
        policy = saved or given or setup.explorer()
        if "control_period" in self.given:
            setup.require_period(policy)
        if settings.learn:
            with abandonable(), Progress(f"preparing the learner, and {COMPILING}", self.announce):
                learner.warm_up()
                if setup.task.demonstrated and not (saved or given):
                    policy = learner.update([], None)
        training = Training(
            learner if settings.learn else None,
            policy,
            folder,
            worded=lambda misfit: misfit.fault.message(setup.settings_for),
        )
        with Progress("learning", self.announce):
            if settings.learn and training.set_aside and not training.progress.learned_wiring:
                training.relearn(setup.explorer())  # its policy may rest on those episodes
            elif settings.learn and not saved and training.awaits_no_update:
                training.relearn(policy)
            if recording:
                training.add_recording(recording)
        return training

    def _load_policy(self, path: str | Path) -> MechanismPolicy | None:
        return self._setup.checked(load_policy(Path(path).expanduser()), path) if path else None

    def _load_episode(self, source: Archive | bytes) -> Episode:
        episode = load_episode(source)
        if not self._setup.owns(episode.task):
            raise InputError(f"{self._out} holds a run of another task; choose another folder")
        return episode

    def _read_bag(self) -> list[Episode]:
        settings, task = self._settings, self._setup.task
        topics = settings.joint_states_topic, settings.command_topic
        pieces, losses = read_experience(Path(settings.bag).expanduser(), *topics, task)
        for loss in losses:
            self.warn(loss)
        seconds = sum(piece.times[-1] for piece in pieces)
        self.announce(f"Learning from {seconds:.1f} s of {settings.bag}")
        return pieces

    def _on_episode(self, message: UInt8MultiArray) -> None:
        self._receive(message)
        self._work()

    def _receive(self, message: UInt8MultiArray) -> None:
        try:
            episode = self._load_episode(bytes(message.data))
        except InputError as error:
            self.warn(f"refused a message on policy/episode: {error}")
            return
        if episode.run == self._training.policy.progress.run:
            self._unsaved.append(episode)
        else:  # the controller last heard of another run; this makes it send the episode again
            self._publish_policy()

    def _work(self, last: bool = False) -> None:
        """Does what is outstanding. Only what is on disk is acknowledged, so the rig waits."""
        training = self._training
        try:
            while self._unsaved:
                if training.is_new(episode := self._unsaved[0]):
                    training.add(episode)
                    self._follow_goal(episode)
                    self._reward.publish(Float64(data=episode.outcome().reward_per_step))
                del self._unsaved[0]
            if training.is_behind:
                self.report("learning")
                with Progress("learning", self.announce):
                    episode = training.catch_up()
                self._publish_policy()
                self.announce(self._folder.progress_line())
                if refusal := training.progress.refusal:
                    self.warn(refusal)
                if episode.fault:
                    self.announce(f"It is not learned from, since {episode.fault}")
            if last or time.monotonic() > self._drawn_at + DRAW_EVERY:
                self._draw()
        except OSError as error:
            problem = f"cannot write to {self._out}: {error.strerror}"
            self.warn(problem if last else f"{problem}. Trying again every second")

    def _follow_goal(self, episode: Episode) -> None:
        """Plans from now on for where `policy/goal` has moved the controller's."""
        learner: Any = self._training.learner
        if (
            learner
            and episode.task
            and not (episode.task.objective.motion or learner.task.objective.motion)
        ):
            self._training.learner = replace(
                learner, task=replace(learner.task, objective=episode.task.objective)
            )

    def _draw(self) -> None:
        training, episode = self._training, self._training.last_episode
        if episode is not None and episode.number != self._drawn:
            save_pictures(self._folder, episode, training.policy)
            self._drawn, self._drawn_at = episode.number, time.monotonic()

    def _publish_policy(self) -> None:
        policy = self._training.policy
        self._current.publish(bytes_message(policy.to_bytes()))
        if parameters := policy.parameters():
            values = np.concatenate([*parameters.values()]).astype(float)
            message = Float64MultiArray(data=values.tolist())
            message.layout.dim = [
                MultiArrayDimension(label=name, size=len(part), stride=len(part))
                for name, part in parameters.items()
            ]
            self._fitted.publish(message)
        self._tell_of(policy.warnings, self._training.set_aside)
        self.report("waiting for an episode", episodes=policy.progress.episodes)

    def _tell_of(self, warnings: Sequence[str], set_aside: list[int]) -> None:
        if set_aside:
            warnings = [
                *warnings,
                f"{len(set_aside)} episode(s) were made with other wiring, and are set aside: they "
                f"stay in {self._out}/experience, and count again if that wiring returns",
            ]
        for warning in warnings:
            if warning not in self._told:
                self.warn(warning)
        self._told = warnings


def _act_alike(one: MechanismPolicy, other: MechanismPolicy) -> bool:
    same_run = replace(one, progress=other.progress, exploration=other.exploration)
    return same_run.to_bytes() == other.to_bytes()


def main() -> int:
    return run(PolicyLearner)
