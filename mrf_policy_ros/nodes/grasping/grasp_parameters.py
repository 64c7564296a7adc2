"""The grasping nodes' own parameters. A launch file reads them too, so this imports no ROS."""

from dataclasses import dataclass

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.recordings.settings import (
    CameraTopics,
    DemonstrationSettings,
    camera_info_beside,
)
from mrf_policy_ros.settings import setting

NO_BAG = "none"
PACKAGED_MODEL = "packaged"


@dataclass(frozen=True)
class PlayerParameters(DemonstrationSettings):
    bag: tuple[str, ...] = setting(
        (),
        f"rosbags of demonstrations; '{NO_BAG}' awaits a teacher. Empty is the packaged bags in "
        "simulation, and the packaged model with your camera",
    )
    cloud_topic: str = setting(
        "camera/points", "the clouds to play, where a bag has several and no demonstration/points"
    )
    listeners: tuple[str, ...] = setting(
        (), "nodes that must subscribe before the bags are played; empty waits for any one"
    )


@dataclass(frozen=True)
class CameraParameters(CameraTopics):
    """A live camera."""

    cloud_topic: str = setting("camera/points", "the camera's PointCloud2 topic")
    reliability: str = setting(
        "auto",
        "of the subscriptions to clouds, images and poses; auto matches their publishers",
        choices=("auto", "reliable", "best_effort"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.camera_info_topic and not self.depth_topic:
            raise InputError("camera_info_topic needs its depth image: give depth_topic too")

    @property
    def topics(self) -> tuple[str, ...]:
        """Those that are listened to."""
        info = self.camera_info_topic or camera_info_beside(self.depth_topic)
        geometry = (self.depth_topic, info) if self.depth_topic else (self.cloud_topic,)
        return (*geometry, self.color_topic) if self.color_topic else geometry


@dataclass(frozen=True)
class ListenerParameters(CameraParameters):
    """What the apprentice and the planner share."""

    hand: str = setting(
        "", "a YAML file with your hand's geometry; empty is the model's, or a Barrett"
    )


@dataclass(frozen=True)
class ApprenticeParameters(ListenerParameters):
    out: str = setting("", "the folder for results; empty is a new one under runs/")
    tf_topic: str = setting("", "the transforms' topic, where there are several trees")
    own_camera: bool = setting(
        True,
        "scale, viewpoint, workspace and max_range describe the demonstrations too; false while "
        "the packaged ones are played",
    )
    awaits_teacher: bool = setting(True, "warn if no demonstration has come after a few seconds")
    must_learn: bool = setting(
        False, "exit with status 2 if the first demonstrations give no model; true in simulation"
    )


@dataclass(frozen=True)
class GraspViewerParameters(ListenerParameters):
    out: str = setting("", "the folder for results; empty is a new one under runs/")


@dataclass(frozen=True)
class PlannerParameters(ListenerParameters):
    sim: bool = setting(True, "false: your camera provides the clouds, and each answer is printed")
    model: str = setting("", f"a saved model, or '{PACKAGED_MODEL}'; it skips teaching")
    continuous: bool = setting(True, "plan for each newest cloud; false plans only on plan_grasp")
