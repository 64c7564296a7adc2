"""Publishes a grasp plan: every ranked grasp, and the best one again by itself."""

import array

from geometry_msgs.msg import PoseArray, PoseStamped
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import Float64MultiArray, Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from mrf_policy_ros.manipulation.grasping.grasp import Grasp, GraspPlan
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.grasping.clouds import cloud_message, pose_message, poses_message

# In the order of publishing: whoever acts on `grasps` or `grasp` has been sent the rest.
TOPICS = {
    "values": PointCloud2,
    "scores": Float64MultiArray,
    "preshapes": JointTrajectory,
    "pregrasps": PoseArray,
    "hand_poses": PoseArray,
    "grasps": PoseArray,
    "placing": PoseArray,
    "preshape": JointState,
    "pregrasp": PoseStamped,
    "hand_pose": PoseStamped,
    "grasp": PoseStamped,
}


class PlanOutput:
    def __init__(self, node: BaseNode) -> None:
        self._publishers = {
            name: node.create_publisher(kind, f"policy/{name}", 10) for name, kind in TOPICS.items()
        }

    def publish(self, header: Header, plan: GraspPlan, hand: Hand) -> None:
        messages = _ranked(header, plan, hand)
        if plan.grasps:
            messages |= _best(header, plan.grasps[0], hand)
        for name, publisher in self._publishers.items():
            if name in messages:
                publisher.publish(messages[name])


def _ranked(header: Header, plan: GraspPlan, hand: Hand) -> dict[str, object]:
    grasps = plan.grasps
    shapes = [hand.joint_positions(grasp.preshape) for grasp in grasps]
    return {
        "values": cloud_message(header, plan.points, plan.values),
        "scores": Float64MultiArray(data=array.array("d", [grasp.score for grasp in grasps])),
        "preshapes": JointTrajectory(
            header=header,
            joint_names=list(hand.joint_positions(0)),
            points=[JointTrajectoryPoint(positions=array.array("d", s.values())) for s in shapes],
        ),
        "pregrasps": poses_message(header, [grasp.pregrasp for grasp in grasps]),
        "hand_poses": poses_message(header, [grasp.hand_pose for grasp in grasps]),
        "grasps": poses_message(header, grasps),
    }


def _best(header: Header, grasp: Grasp, hand: Hand) -> dict[str, object]:
    shape = hand.joint_positions(grasp.preshape)
    placing = {"placing": poses_message(header, grasp.placing)} if grasp.deliveries else {}
    return {
        **placing,
        "preshape": JointState(
            header=header, name=list(shape), position=array.array("d", shape.values())
        ),
        "pregrasp": pose_message(header, grasp.pregrasp),
        "hand_pose": pose_message(header, grasp.hand_pose),
        "grasp": pose_message(header, grasp),
    }
