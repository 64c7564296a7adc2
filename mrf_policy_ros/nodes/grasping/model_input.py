"""A node's grasp model: the saved one that it was given, and then each sound one that arrives."""

from collections.abc import Callable
from pathlib import Path

from std_msgs.msg import UInt8MultiArray

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.grasping.model_files import default_model, load_model
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.grasping.grasp_parameters import PACKAGED_MODEL
from mrf_policy_ros.nodes.signals import abandonable
from mrf_policy_ros.nodes.topics import bytes_message, latched
from mrf_policy_ros.progress import COMPILING, Progress


class ModelInput:
    """`model` is the newest, fitted to `hand` if there is one. `on_arrival` hears of later ones.

    The model at `path` is offered on `policy/model` too. Taking up a model is slow, so while
    `is_deferred` it is left for `catch_up`. The settings `with_color` load the image model at that
    time too, and not at the first coloured cloud.
    """

    def __init__(
        self,
        node: BaseNode,
        path: str,
        hand: Hand | None,
        on_arrival: Callable[[], None],
        with_color: PlanSettings | None = None,
    ) -> None:
        self._node, self._hand, self._on_arrival = node, hand, on_arrival
        self._with_color = with_color
        self.model: GraspModel | None = None
        self.is_deferred = False
        self._waiting: UInt8MultiArray | None = None
        saved = _open(path) if path else None
        self._echo = saved.to_bytes() if saved else b""
        models = node.create_subscription(UInt8MultiArray, "policy/model", self._hear, latched())
        self._topic = models.topic_name
        self.why_none = f"no model has arrived on {self._topic}"
        if saved:
            self._offer = node.create_publisher(UInt8MultiArray, "policy/model", latched())
            self._offer.publish(bytes_message(self._echo))
            self._adopt(saved)
        else:
            node.report(self.why_none)

    def catch_up(self) -> None:
        if self._waiting is not None:
            self._hear(self._waiting)

    def _hear(self, message: UInt8MultiArray) -> None:
        self._waiting = message if self.is_deferred else None
        if self.is_deferred:
            return
        content = bytes(message.data)
        if content and content == self._echo:  # our own, which must not displace a later one
            self._echo = b""
            return
        try:
            model = load_model(content)
        except InputError as error:
            kept = "; the running one stays" if self.model else ""
            self._node.warn(f"refused a model on {self._topic}{kept}: {error}")
        else:
            self._adopt(model)
            self._on_arrival()

    def _adopt(self, model: GraspModel) -> None:
        model = model.with_hand(self._hand) if self._hand else model
        with abandonable(), Progress(COMPILING, self._node.announce) as progress:
            model.warm_up()
            if self._with_color:
                progress.doing = "loading the image model"
                model.warm_up(self._with_color)
        self.model = model
        self._node.report(f"ready, with a model of {model.demonstration_count} demonstrations")


def _open(path: str) -> GraspModel:
    return default_model() if path == PACKAGED_MODEL else load_model(Path(path).expanduser())
