"""Settings for recording a run, and for reading clouds and demonstrations."""

from dataclasses import dataclass

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.settings import Settings, setting


@dataclass(frozen=True)
class RecorderSettings(Settings):
    out: str = setting(
        "", "the folder for results, or a run to resume; empty is a new one under runs/"
    )
    topics: tuple[str, ...] = setting((), "the topics to record, of any standard message type")


@dataclass(frozen=True)
class CameraTopics(Settings):
    """A camera's topics. In a bag, those left empty are found."""

    cloud_topic: str = setting("", "the clouds' topic, where a bag has several")
    depth_topic: str = setting("", "a depth image's topic, to read in place of clouds")
    camera_info_topic: str = setting("", "its calibration; empty is the camera_info beside it")
    color_topic: str = setting("", "a colour image with a pixel for each of the depth's")


USUAL_CAMERA = CameraTopics(cloud_topic="camera/points")
TEACHERS_CAMERA = CameraTopics(cloud_topic="demonstration/points")


def camera_info_beside(image_topic: str) -> str:
    """As image_transport names it."""
    base = image_topic.removesuffix("/compressedDepth").removesuffix("/compressed")
    return "".join(base.rpartition("/")[:2]) + "camera_info"


@dataclass(frozen=True)
class DemonstrationSettings(CameraTopics):
    """Where a bag's demonstrations are. `gripper_joint` or `at` says that it was teleoperated."""

    pose_topic: str = setting("", "the poses' topic, where a bag has several")
    tf_topic: str = setting("", "the transforms' topic, where there are several trees")
    tool_frame: str = setting("", "the hand's frame in /tf; empty follows the pose topic")
    tool_offset: tuple[float, ...] = setting(
        (),
        "the grasp frame in the tool's: x, y, z in m, then perhaps roll, pitch, yaw in rad or a "
        "quaternion x, y, z, w; one number is z alone",
    )
    gripper_joint: str = setting("", "a joint whose every closing is a grasp")
    gripper_closes: str = setting(
        "auto",
        "which way that joint moves to close; auto takes the hand to start open",
        choices=("auto", "up", "down"),
    )
    at: tuple[float, ...] = setting(
        (), "the moments of grasping, in seconds from the bag's start, or as stamps", low=0
    )
    cloud_lead: float = setting(
        2.0, "how long before each such moment the object was in plain view, in s", low=0, high=1e6
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        offset = self.tool_offset
        if len(offset) not in (0, 1, 3, 6, 7) or (len(offset) == 7 and not any(offset[3:])):
            raise InputError(
                f"tool_offset is {offset}, but must be z; or x, y, z; or those and roll, pitch, "
                "yaw; or those and a quaternion x, y, z, w"
            )
        if self.gripper_joint and self.at:
            raise InputError("the moments of grasping come from --gripper-joint or --at, not both")
        if self.tool_frame and not self.is_teleoperated:
            raise InputError("--tool-frame needs the moments of grasping: --gripper-joint or --at")

    @property
    def is_teleoperated(self) -> bool:
        return bool(self.gripper_joint or self.at)
