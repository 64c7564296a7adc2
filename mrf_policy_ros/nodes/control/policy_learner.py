"""Learns from each finished episode, then publishes and saves the policy. It alone writes `out`."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from std_msgs.msg import Float64, Float64MultiArray, MultiArrayDimension, UInt8MultiArray

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.files import new_run_path
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.cartpole_parameters import LearnerParameters
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.signals import abandonable
from mrf_policy_ros.nodes.topics import backlog, bytes_message, latched
from mrf_policy_ros.plots.cartpole import save_pictures
from mrf_policy_ros.recordings.cartpole import read_experience
from mrf_policy_ros.tasks.cartpole.episode import Episode
from mrf_policy_ros.tasks.cartpole.explorer import Explorer
from mrf_policy_ros.tasks.cartpole.learned_learner import LearnedLearner
from mrf_policy_ros.tasks.cartpole.physics_learner import PhysicsLearner
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy, Learner
from mrf_policy_ros.tasks.cartpole.search_learner import SearchLearner
from mrf_policy_ros.tasks.cartpole.search_settings import SearchSettings
from mrf_policy_ros.tasks.cartpole.settings import Joints, PlannerSettings, Task
from mrf_policy_ros.tasks.cartpole.training import Training
from mrf_policy_ros.tasks.run_folder import RunFolder

DRAW_EVERY = 4.0  # s; in lockstep, drawing after every episode would cost more than learning


class PolicyLearner(BaseNode):
    def __init__(self) -> None:
        super().__init__("policy_learner")
        self._settings = self.declare(LearnerParameters)
        self._current = self.create_publisher(UInt8MultiArray, "policy/current", latched())
        self._fitted = self.create_publisher(Float64MultiArray, "policy/parameters", latched())
        self._reward = self.create_publisher(Float64, "policy/reward", latched(100))
        self._unsaved: list[Episode] = []
        self._drawn, self._drawn_at = 0, -np.inf
        self._training = self._open_run(self._choose_learner())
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

    def _choose_learner(self) -> Learner | None:
        planner, search = self.declare(PlannerSettings), self.declare(SearchSettings)
        if not self._settings.learn:
            return None
        if self._settings.learner == "search":
            return SearchLearner(search)
        learned = self._settings.dynamics == "learned"
        return LearnedLearner(planner) if learned else PhysicsLearner(planner)

    def _open_run(self, learner: Learner | None) -> Training:
        settings, task, joints = self._settings, self.declare(Task), self.declare(Joints)
        out = Path(settings.out or new_run_path("cartpole")).expanduser()
        given = _cart_pole_policy(Path(settings.policy).expanduser()) if settings.policy else None
        recording = self._read_bag(task, joints) if settings.bag else []
        if not (settings.learn or given or (out / "policy.npz").exists()):
            raise InputError("learn:=false needs a policy to run: pass policy:=FILE")
        folder = RunFolder(out, Episode.kind)
        policy = given or Explorer.of(task)
        if folder.policy_path.exists():
            policy = _cart_pole_policy(folder.policy_path)
            if given and not settings.learn and not _act_alike(given, policy):
                raise InputError(f"{out} holds a run of another policy; choose another out")
            self.announce(f"Resuming {out} after episode {folder.last_episode}")
        if "control_period" in self.given and not isinstance(policy, Explorer):
            policy.task.require_period(task.control_period)
        if learner is not None:
            self.announce("Preparing the learner; the very first run compiles, for under a minute")
            with abandonable():
                learner.warm_up()
        training = Training(folder, policy, learner, settings.seed)
        if recording:
            training.add_recording(recording)
        return training

    def _read_bag(self, task: Task, joints: Joints) -> list[Episode]:
        settings = self._settings
        topics = settings.joint_states_topic, settings.command_topic
        pieces, losses = read_experience(Path(settings.bag).expanduser(), *topics, task, joints)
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
            episode = Episode.load(bytes(message.data))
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
                    self._reward.publish(Float64(data=episode.outcome().reward_per_step))
                del self._unsaved[0]
            if training.is_behind:
                training.catch_up()
                self._publish_policy()
                self.announce(training.folder.progress_line())
            if last or time.monotonic() > self._drawn_at + DRAW_EVERY:
                self._draw()
        except OSError as error:
            problem = f"cannot write to {training.folder.path}: {error.strerror}"
            self.warn(problem if last else f"{problem}. Trying again every second")

    def _draw(self) -> None:
        training, episode = self._training, self._training.last_episode
        if episode is not None and episode.number != self._drawn:
            save_pictures(training.folder, episode, training.policy)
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
        self.report("waiting for an episode", episodes=policy.progress.episodes)


def _cart_pole_policy(path: Path) -> CartPolePolicy:
    policy = load_policy(path)
    if not isinstance(policy, CartPolePolicy):
        raise InputError(f"{path} holds a {policy.kind}, not a cart-pole policy")
    return policy


def _act_alike(one: CartPolePolicy, other: CartPolePolicy) -> bool:
    same_run = replace(one, progress=other.progress, exploration=other.exploration)
    return same_run.to_bytes() == other.to_bytes()


def main() -> int:
    return run(PolicyLearner)
