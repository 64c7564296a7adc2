"""The executor against action servers, with no topic that anything listens on."""

import json
import os
import sys
from pathlib import Path

import pytest
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from support import control_msgs_build
from support.arms import CAMERA, arm_file, mount

# The rig's clouds do not show its arm.
PATIENT = {
    "state_timeout": 5.0,
    "cloud_timeout": 100.0,
    "max_lag": 1.0,
    "calibration_tolerance": 0.1,
}


class Cell:
    def __init__(self, ros, folder, gripper, **parameters):
        camera = {**mount("panda_link0", CAMERA), "frame": "camera"}
        keys = {"gripper_joints": ["panda_finger_joint1"], "grip_effort": 35, "place": None}
        path, self.ros = arm_file(folder, camera=camera, **keys), ros
        self.rig = ros.run(sys.executable, "-m", "support.action_arm", path, gripper)
        self.executor = ros.start(
            "arm_executor", arm=path, model="packaged", out=folder / "out", **PATIENT, **parameters
        )
        self._changes = ros.publisher(String, "rig")
        self._picks = ros.node.create_client(Trigger, "pick")

    def set(self, **changes):
        count = self.count("set ")
        self._changes.publish(String(data=json.dumps(changes)))
        self.ros.wait_for(lambda: self.count("set ") > count)

    def count(self, event):
        return self.rig.output.count(event)

    def start(self):
        self.ros.call(SetBool, "enable", data=True)
        return self._picks.call_async(Trigger.Request())

    def start_slowly(self):
        """Returns once a long motion is under way."""
        count, states, answer = self.count("gripper accepted"), self.ros.diagnostics(), self.start()
        self.ros.wait_for(lambda: "reaching" in states and self.count("gripper accepted") > count)
        self.set(arm={"scaling": 0.05})
        self.ros.wait_for(lambda: self.rig.output.rstrip().rpartition("arm ")[2][:3] == "acc")
        self.ros.spin(0.5)
        return answer

    def answer(self, future=None):
        future = future or self.start()
        self.ros.wait_for(future.done)
        return future.result().message


@pytest.fixture
def with_actions(monkeypatch):
    for name, value in control_msgs_build.environment().items():
        monkeypatch.setenv(name, value)
    tests = str(Path(__file__).parents[1])
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([os.environ.get("PYTHONPATH", ""), tests]))


def test_actions_are_found_and_driven_by_the_rules(ros, with_actions, tmp_path):
    cell = Cell(ros, tmp_path, "GripperCommand")
    cell.set(arm={"is_active": False})
    assert "/arm_controller/follow_joint_trajectory rejected the goal" in cell.answer()
    cell.set(arm={"is_active": True, "scaling": 0})
    assert "the controller never started" in cell.answer()
    ros.wait_for(lambda: cell.count("arm canceled") == 1)

    cell.set(arm={"scaling": 1}, plant={"is_blocked": True})
    assert "the controller never started" in cell.answer()
    ros.wait_for(lambda: cell.count("arm canceled") == 2)

    cell.set(plant={"is_blocked": False})
    answer, states = cell.start_slowly(), ros.diagnostics()
    cell.set(arm={"scaling": 0})
    ros.wait_for(lambda: "waiting: the arm is paused" in states)
    ros.spin(1.5)
    cell.set(arm={"scaling": 1})
    assert cell.answer(answer) == "lifted"
    assert cell.count("arm canceled") == 2 and cell.count("gripper abort 35.0")

    answer = cell.start_slowly()
    cell.set(arm={"scaling": 0.3, "path_tolerance": 0.02}, plant={"is_blocked": True})
    assert "Aborted due to path tolerance violation" in cell.answer(answer)
    cell.set(arm={"scaling": 1, "path_tolerance": 9}, plant={"is_blocked": False})
    answer = cell.start_slowly()
    cell.set(arm={"scaling": 1}, plant={"is_blocked": True})
    assert "off its trajectory" in cell.answer(answer)
    ros.wait_for(lambda: cell.count("arm canceled") == 3)

    cell.set(plant={"is_blocked": False})
    cell.start_slowly()
    assert cell.executor.interrupt() == 0 and "Traceback" not in cell.executor.output
    ros.wait_for(lambda: cell.count("arm canceled") == 4, timeout=10)


def test_several_actions_are_listed_and_a_gripper_may_take_trajectories(
    ros, with_actions, tmp_path
):
    cell = Cell(ros, tmp_path, "FollowJointTrajectory", speed_scale=1.0)
    assert cell.answer() == "lifted"
    cell.set(also_serve="spare/follow_joint_trajectory")
    ros.wait_for(lambda: ros.node.count_publishers("/spare/follow_joint_trajectory/_action/status"))
    ros.spin(1)
    assert "/spare/follow_joint_trajectory. Set trajectory_action" in cell.answer()


def test_a_named_action_is_chosen_and_a_gripper_may_be_parallel(ros, with_actions, tmp_path):
    named = {"trajectory_action": "arm_controller/follow_joint_trajectory", "speed_scale": 1.0}
    cell = Cell(ros, tmp_path, "ParallelGripperCommand", **named)
    cell.set(also_serve="spare/follow_joint_trajectory")
    assert cell.answer() == "lifted" and cell.count("gripper abort 35.0")
    cell.set(gripper={"is_active": False})
    assert "/gripper_controller/act rejected the goal" in cell.answer()


def test_a_named_topic_wins_over_an_action(ros, with_actions, tmp_path):
    cell = Cell(ros, tmp_path, "GripperCommand", trajectory_topic="mine/joint_trajectory")
    assert "no controller listens on /mine/joint_trajectory" in cell.answer()
    assert not cell.count("accepted")
