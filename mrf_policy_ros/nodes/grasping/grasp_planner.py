"""Ranks grasps for the newest cloud, with the newest sound model."""

import time
import traceback

from std_srvs.srv import Trigger

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.grasping.grasp import GraspPlan
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.hand_file import read_hand
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.grasping.camera_input import CameraInput
from mrf_policy_ros.nodes.grasping.grasp_parameters import PlannerParameters
from mrf_policy_ros.nodes.grasping.model_input import ModelInput
from mrf_policy_ros.nodes.grasping.plan_output import PlanOutput
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.progress import Progress
from mrf_policy_ros.recordings.images import CameraFrame


class GraspPlanner(BaseNode):
    def __init__(self) -> None:
        super().__init__("grasp_planner")
        self._options = options = self.declare(PlannerParameters, sim=False)
        self._settings = self.declare(PlanSettings)
        hand = read_hand(options.hand) if options.hand else None
        self._frame: CameraFrame | None = None
        self._is_answered = True
        self._output = PlanOutput(self)
        self._camera = CameraInput(
            self, options, self._on_frame, options.reliability, awaited=not options.sim
        )
        self.create_service(Trigger, "plan_grasp", self._on_request)
        with_color = self._settings if options.color_topic else None
        self._models = ModelInput(self, options.model, hand, self._plan_if_due, with_color)

    def _on_frame(self, frame: CameraFrame) -> None:
        self._hold(frame)
        self._plan_if_due()

    def _plan_if_due(self) -> None:
        """A new model does not replan for an answered cloud: the object may be gone by now."""
        if self._options.continuous and not self._is_answered:
            if self._models.model:
                self._plan(self._models.model)
            else:
                tell = self.report if self._options.sim else self.warn
                tell(f"a cloud is waiting: {self._models.why_none}")

    def _on_request(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._hold(self._camera.await_newest())
        if not self._models.model:
            response.message = self._models.why_none
        elif not self._frame:
            response.message = (
                f"no cloud has arrived on {' or '.join(self._camera.silent_topics())}"
            )
        else:
            plan = self._plan(self._models.model)
            response.success, response.message = bool(plan.grasps), _summary(plan)
        return response

    def _hold(self, frame: CameraFrame | None) -> None:
        if frame:
            self._frame, self._is_answered = frame, False

    def _plan(self, model: GraspModel) -> GraspPlan:
        self._hold(self._camera.take())
        assert self._frame is not None
        start, self._is_answered = time.perf_counter(), True
        with Progress("planning", self.announce):
            plan = self._plan_or_decline(model, self._frame)
        self._output.publish(self._frame.message.header, plan, model.hand)
        self.advise(plan.advice)
        tell = self.report if plan.grasps else self.warn
        tell(_summary(plan), seconds=round(time.perf_counter() - start, 3))
        if plan.grasps and not self._options.sim:
            self.announce(_summary(plan))
        return plan

    def _plan_or_decline(self, model: GraspModel, frame: CameraFrame) -> GraspPlan:
        try:
            cloud = frame.decode(self._settings)
            return model.plan(cloud.points, settings=self._settings, colors=cloud.colors)
        except InputError as error:
            return GraspPlan(reason=str(error))
        except Exception as error:  # no cloud, however odd, may take the planner off a robot
            self.get_logger().error(traceback.format_exc())
            return GraspPlan(reason=f"planning failed with {error!r}; please report this cloud")


def _summary(plan: GraspPlan) -> str:
    if not plan.grasps:
        return f"no grasp: {plan.reason}"
    best = plan.grasps[0]
    where = ", ".join(f"{coordinate:.3f}" for coordinate in best.position)
    kind = "" if best.taught else ", a fallback,"
    return f"{len(plan.grasps)} grasp(s); the best{kind} scores {best.score:.2f}, at {where}"


def main() -> int:
    return run(GraspPlanner)
