"""The controller's view of the learner: policies in, episodes out, each one acknowledged."""

import uuid
from collections import deque
from dataclasses import replace

from std_msgs.msg import UInt8MultiArray

from mrf_policy_ros.control.episode import Episode, wiring_of
from mrf_policy_ros.control.policy import MechanismPolicy
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.configured_task import ConfiguredTask
from mrf_policy_ros.nodes.signals import abandonable
from mrf_policy_ros.nodes.topics import bytes_message, latched
from mrf_policy_ros.progress import Progress


class LearnerLink:
    def __init__(self, node: BaseNode, setup: ConfiguredTask) -> None:
        self._node, self._setup = node, setup
        self.policy: MechanismPolicy | None = None
        self.unacknowledged: Episode | None = None
        self.acknowledged = 0
        self.refusal = ""  # the learner's answer to the last episode, until it is acted on
        self._inbox: deque[UInt8MultiArray] = deque(maxlen=8)
        self._episodes = node.create_publisher(UInt8MultiArray, "policy/episode", latched())
        node.create_subscription(UInt8MultiArray, "policy/current", self._queue, latched(4))

    def send(self, episode: Episode) -> None:
        assert self.policy is not None
        progress, token = self.policy.progress, uuid.uuid4().hex
        episode = replace(episode, run=progress.run, number=progress.episodes + 1, token=token)
        self.unacknowledged = episode
        self._episodes.publish(bytes_message(episode.to_bytes()))

    def flush(self) -> None:
        if self.unacknowledged is not None:
            self._node.deliver(self._episodes, 2.0)

    def open_inbox(self) -> None:
        """Opening a policy may compile, so call this only while the rig is at rest."""
        while self._inbox:
            try:
                self._adopt(self._open(self._inbox.popleft()))
            except InputError as error:
                self._node.warn(f"refused a message on policy/current: {error}")

    def _queue(self, message: UInt8MultiArray) -> None:
        self._inbox.append(message)

    def _open(self, message: UInt8MultiArray) -> MechanismPolicy:
        setup, task = self._setup, self._setup.task
        policy = setup.checked(load_policy(bytes(message.data)), "it")
        setup.require_period(policy)
        if policy.progress.learned_wiring not in ("", wiring_of(task)):
            self._node.warn("the policy was learned with other wiring, so this episode explores")
            policy = replace(setup.explorer(), progress=policy.progress)
        with abandonable(), Progress("preparing the controller", self._node.announce):
            setup.prepare_to_run()
            for controller in (policy.controller(task=task), policy.homing(task)):
                controller.step(0.0, task.wiring.readings(task.start))
        return policy

    def _adopt(self, policy: MechanismPolicy) -> None:
        self.policy, episode = policy, self.unacknowledged
        if episode is None:
            return
        if policy.progress.token == episode.token:
            self.unacknowledged = None
            self.acknowledged += 1
            self.refusal = policy.progress.refusal
        elif policy.progress.run != episode.run:  # a learner with a new folder can use it as well
            self.send(episode)
