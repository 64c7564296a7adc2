"""Ranks grasps for the newest cloud, with the newest sound model."""

import array
import time
import traceback
from pathlib import Path

from geometry_msgs.msg import PoseArray, PoseStamped
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import Float64MultiArray, Header, UInt8MultiArray
from std_srvs.srv import Trigger

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.grasp import GraspPlan
from mrf_policy_ros.manipulation.model import GraspModel
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.grasping.clouds import cloud_message, pose_message
from mrf_policy_ros.nodes.grasping.grasp_parameters import PlannerParameters
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.signals import abandonable
from mrf_policy_ros.nodes.topics import MatchedSubscription, backlog, bytes_message, latched
from mrf_policy_ros.recordings.decoding import decode_cloud
from mrf_policy_ros.tasks.grasping.packaged import load_model

OUTPUTS = {
    "values": PointCloud2,
    "scores": Float64MultiArray,
    "grasps": PoseArray,
    "preshape": JointState,
    "pregrasp": PoseStamped,
    "hand_pose": PoseStamped,
    "grasp": PoseStamped,
}


class GraspPlanner(BaseNode):
    def __init__(self) -> None:
        super().__init__("grasp_planner")
        self._options = options = self.declare(PlannerParameters, sim=False)
        self._settings = self.declare(PlanSettings)
        saved = load_model(Path(options.model).expanduser()) if options.model else None
        self._model: GraspModel | None = None
        self._cloud: PointCloud2 | None = None
        self._is_answered = True
        self._outputs = {
            name: self.create_publisher(kind, f"policy/{name}", 10)
            for name, kind in OUTPUTS.items()
        }
        self._clouds = MatchedSubscription(
            self,
            PointCloud2,
            options.cloud_topic,
            self._on_cloud,
            depth=1,
            reliability=options.reliability,
            awaited=not options.sim,
        )
        self._models = self.create_subscription(
            UInt8MultiArray, "policy/model", self._on_model, latched()
        )
        self.create_service(Trigger, "plan_grasp", self._on_request)
        self._no_model = f"no model has arrived on {self._models.topic_name}"
        self._echo = b""
        if saved:
            self._echo = saved.to_bytes()
            self._offer = self.create_publisher(UInt8MultiArray, "policy/model", latched())
            self._offer.publish(bytes_message(self._echo))
            self._adopt(saved)
        else:
            self.report(self._no_model)

    def _on_model(self, message: UInt8MultiArray) -> None:
        content = bytes(message.data)
        if content and content == self._echo:  # our own, which must not displace a later one
            self._echo = b""
            return
        try:
            self._adopt(load_model(content))
        except InputError as error:
            kept = "; the running one stays" if self._model else ""
            self.warn(f"refused a model on {self._models.topic_name}{kept}: {error}")
        else:
            self._plan_if_due()

    def _adopt(self, model: GraspModel) -> None:
        with abandonable():
            model.warm_up()
        self._model = model
        self.report(f"ready, with a model of {model.demonstration_count} demonstrations")

    def _on_cloud(self, message: PointCloud2) -> None:
        self._cloud, self._is_answered = message, False
        self._plan_if_due()

    def _plan_if_due(self) -> None:
        """A new model does not replan for an answered cloud: the object may be gone by now."""
        if self._options.continuous and not self._is_answered:
            if self._model:
                self._plan(self._model)
            else:
                tell = self.report if self._options.sim else self.warn
                tell(f"a cloud is waiting: {self._no_model}")

    def _on_request(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._take_newest_cloud()
        if not self._model:
            response.message = self._no_model
        elif not self._cloud:
            response.message = f"no cloud has arrived on {self._clouds.topic}"
        else:
            plan = self._plan(self._model)
            response.success, response.message = bool(plan.grasps), _summary(plan)
        return response

    def _take_newest_cloud(self) -> None:
        for message in backlog(self._clouds.subscription):
            self._cloud, self._is_answered = message, False

    def _plan(self, model: GraspModel) -> GraspPlan:
        self._take_newest_cloud()
        assert self._cloud is not None
        start, self._is_answered = time.perf_counter(), True
        try:
            plan = model.plan(decode_cloud(self._cloud).points, settings=self._settings)
        except InputError as error:
            plan = GraspPlan(reason=str(error))
        except Exception as error:  # no cloud, however odd, may take the planner off a robot
            self.get_logger().error(traceback.format_exc())
            plan = GraspPlan(reason=f"planning failed with {error!r}; please report this cloud")
        self._publish(self._cloud.header, plan)
        tell = self.report if plan.grasps else self.warn
        tell(_summary(plan), seconds=round(time.perf_counter() - start, 3))
        if plan.grasps and not self._options.sim:
            self.announce(_summary(plan))
        return plan

    def _publish(self, header: Header, plan: GraspPlan) -> None:
        """`policy/grasp` goes last, so that whoever acts on it already has the rest."""
        poses = [pose_message(header, grasp) for grasp in plan.grasps]
        messages = {
            "values": cloud_message(header, plan.points, plan.values),
            "scores": Float64MultiArray(data=array.array("d", [g.score for g in plan.grasps])),
            "grasps": PoseArray(header=header, poses=[stamped.pose for stamped in poses]),
        }
        if plan.grasps:
            best = plan.grasps[0]
            messages |= {
                "preshape": JointState(header=header, name=["fingers"], position=[best.preshape]),
                "pregrasp": pose_message(header, best.pregrasp),
                "hand_pose": pose_message(header, best.hand_pose),
                "grasp": poses[0],
            }
        for name, message in messages.items():
            self._outputs[name].publish(message)


def _summary(plan: GraspPlan) -> str:
    if not plan.grasps:
        return f"no grasp: {plan.reason}"
    best = plan.grasps[0]
    where = ", ".join(f"{coordinate:.3f}" for coordinate in best.position)
    return f"{len(plan.grasps)} grasp(s); the best scores {best.score:.2f}, at {where}"


def main() -> int:
    return run(GraspPlanner)
