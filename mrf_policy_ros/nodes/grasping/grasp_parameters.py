"""The grasping nodes' own parameters. A launch file reads them too, so this imports no ROS."""

from dataclasses import dataclass

from mrf_policy_ros.recordings.settings import DemonstrationSettings
from mrf_policy_ros.settings import Settings, setting

NO_BAG = "none"


@dataclass(frozen=True)
class PlayerParameters(DemonstrationSettings):
    bag: tuple[str, ...] = setting(
        (), f"rosbags of demonstrations; empty is the packaged ones, '{NO_BAG}' awaits a teacher"
    )
    cloud_topic: str = setting(
        "camera/points", "the clouds to play, where a bag has several and no demonstration/points"
    )
    listeners: tuple[str, ...] = setting(
        (), "nodes that must subscribe before the bags are played; empty waits for any one"
    )


@dataclass(frozen=True)
class ListenerParameters(Settings):
    """What the apprentice and the planner share."""

    reliability: str = setting(
        "auto",
        "of the subscriptions to clouds and poses; auto matches their publishers",
        choices=("auto", "reliable", "best_effort"),
    )


@dataclass(frozen=True)
class ApprenticeParameters(ListenerParameters):
    out: str = setting("", "the folder for results; empty is a new one under runs/")
    hand: str = setting("", "a YAML file with another hand's geometry; empty is the Barrett hand")
    own_camera: bool = setting(
        True,
        "scale, viewpoint, workspace and max_range describe the demonstrations too; false while "
        "the packaged ones are played",
    )
    must_learn: bool = setting(
        False, "exit with status 2 if the first demonstrations give no model; true in simulation"
    )


@dataclass(frozen=True)
class PlannerParameters(ListenerParameters):
    sim: bool = setting(True, "false: your camera provides the clouds, and each answer is printed")
    model: str = setting("", "a saved model, which skips teaching")
    cloud_topic: str = setting("camera/points", "the camera's PointCloud2 topic")
    continuous: bool = setting(True, "plan for each newest cloud; false plans only on plan_grasp")
