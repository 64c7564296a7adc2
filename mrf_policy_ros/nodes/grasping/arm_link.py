"""The executor's view of an arm: joint states in, commands out."""

import math
import time

from sensor_msgs.msg import JointState

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.driver import Goal
from mrf_policy_ros.manipulation.arm.readings import JointReadings
from mrf_policy_ros.manipulation.arm.trajectory import Trajectory
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.grasping.arm_controllers import Controllers
from mrf_policy_ros.nodes.grasping.arm_parameters import LinkParameters
from mrf_policy_ros.nodes.rivals import Rivals, beside_simulator
from mrf_policy_ros.nodes.topics import (
    CLOCK_SLACK,
    MatchedSubscription,
    to_nanoseconds,
)

_GRIPPER_TIMEOUT = 2.0  # s; a gripper's driver often reports slowly


class ArmLink:
    """A `Driver`. Joints are merged by name, so that arm and gripper may report separately."""

    def __init__(self, node: BaseNode, arm: Arm, options: LinkParameters) -> None:
        self._node, self._arm, self._options = node, arm, options
        self.time = self.stamp = 0.0  # s; `stamp` is that of the newest state
        self.readings, self.controllers = JointReadings(arm), Controllers(node, arm, options)
        self._needed = [] if options.sim else arm.joints_to_read()
        self._heard_at: dict[str, float] = {}
        self._states = MatchedSubscription(
            node,
            JointState,
            options.joint_states_topic,
            self._hear,
            depth=50,
            reliability=options.reliability,
            awaited=not options.sim,
        )
        self._rivals = Rivals(node, self._states, (*arm.joints, *arm.gripper.joints))

    @property
    def positions(self) -> Floats:
        return self.readings.positions

    @property
    def fingers(self) -> Floats:
        return self.readings.fingers

    @property
    def silence(self) -> float:
        """s since every joint of the arm was last reported."""
        return max(map(self._age, self._arm.joints))

    def follow(self, trajectory: Trajectory) -> Goal | None:
        return self.controllers.follow(trajectory.shifted(-self._arm.offsets(self._arm.joints)))

    def grip(self, fingers: Floats) -> Goal | None:
        offsets = self._arm.offsets(self._arm.gripper.joints)
        return self.controllers.grip(fingers - offsets, self.fingers - offsets)

    def why_blind(self) -> str | None:
        """Why the joints' positions are not known, if they are not."""
        self._states.catch_up()  # it may be this process that stalled, and not the arm
        if fault := self._rivals.fault():
            return fault.message()
        timeout, gripper = self._options.state_timeout, self._arm.gripper.joints
        missing = [name for name in self._arm.joints if self._age(name) > timeout]
        if not missing and min(map(self._age, gripper)) > max(timeout, _GRIPPER_TIMEOUT):
            missing = list(gripper)
        heard = self.readings.by_name
        if not (missing := missing or [name for name in self._needed if name not in heard]):
            return None
        if heard and not set(missing) & set(heard):
            return (
                f"the joint states on {self._states.topic} lack {', '.join(missing)}; "
                f"they name {', '.join(heard)}"
            )
        return f"no joint state on {self._states.topic} for {timeout:g} s"

    def why_unready(self) -> str | None:
        """What keeps a pick from starting, if anything does."""
        if others := self._foreign_publishers():
            return beside_simulator(others)
        if why := self.controllers.why_unready():
            return why
        if not self._rivals.is_sure:
            return f"listening to the publishers of {self._states.topic}"
        return self.why_blind()

    def _foreign_publishers(self) -> list[str]:
        return self._states.publishers_besides("arm_sim") if self._options.sim else []

    def _age(self, joint: str) -> float:
        return time.monotonic() - self._heard_at.get(joint, -math.inf)

    def _hear(self, message: JointState) -> None:
        now = time.monotonic()
        readings = zip(message.name, message.position, strict=False)
        fresh = {name: position for name, position in readings if math.isfinite(position)}
        if self._arm.joints[0] in fresh:
            stamp = to_nanoseconds(message.header.stamp) * 1e-9 or now
            if -CLOCK_SLACK < stamp - self.stamp <= 0:  # late, or from a driver that has hung
                return
            self.time += max(stamp - self.stamp, 0)  # never back, even if the stamps start anew
            self.stamp = stamp
        self.readings.update(fresh)
        self._heard_at |= dict.fromkeys(fresh, now)
