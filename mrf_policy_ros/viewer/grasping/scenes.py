"""A cloud that is open on the page, and all that has been worked out about it."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.demonstration import Demonstration
from mrf_policy_ros.manipulation.grasping.grasp import GraspPlan
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.scene import Scene, read_scene
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.perception.voxels import EmptyScene, sensor_position
from mrf_policy_ros.recordings.decoding import Cloud
from mrf_policy_ros.viewer.grasping.picture import Framing, Picture


def in_metres(cloud: Cloud, settings: SceneSettings) -> Cloud:
    """The cloud with `scale` and `viewpoint` applied, so that it needs neither again."""
    with np.errstate(over="ignore", invalid="ignore"):
        points = (cloud.points * settings.scale).astype(np.float32)
    sensor = sensor_position(cloud.viewpoint, settings)
    return replace(cloud, points=points, viewpoint=sensor if sensor.any() else None)


@dataclass(eq=False)
class OpenScene:
    """`cloud` is in metres. `scene` is None until `read`, and `fault` says why if it stays so."""

    name: str
    cloud: Cloud
    settings: PlanSettings
    scene: Scene | None = None
    fault: str | None = None
    plan: GraspPlan | None = None
    planned_by: GraspModel | None = None

    def __post_init__(self) -> None:
        self.settings = replace(self.settings, scale=1.0, viewpoint=())
        sensor = sensor_position(self.cloud.viewpoint, self.settings)
        self.picture = Picture.of(self.cloud, sensor, self.settings.max_range)
        self.framing = Framing.of(self.picture.points[::20], sensor, None)

    @cached_property
    def digest(self) -> bytes:
        """The same for a cloud that has been saved with a demonstration and read again."""
        points = self.cloud.points
        return hashlib.sha256(points[np.isfinite(points).all(axis=-1)].data).digest()

    @property
    def is_read(self) -> bool:
        return self.scene is not None or self.fault is not None

    @property
    def object_points(self) -> Floats:
        return np.vstack([np.empty((0, 3)), *(self.scene.objects if self.scene else ())])

    def read(self) -> None:
        """Finds the table and the objects, and frames them."""
        cloud = self.cloud
        try:
            scene = read_scene(cloud.points, cloud.viewpoint, self.settings, cloud.colors)
        except (EmptyScene, InputError) as cause:
            self.fault = str(cause)
            return
        points = np.vstack(scene.objects) if scene.objects else self.picture.points[::20]
        self.framing, self.scene = Framing.of(points, scene.sensor, scene.table), scene

    def answer(self, model: GraspModel) -> None:
        try:
            plan = model.plan_scene(self.scene, self.settings) if self.scene else None
        except InputError as error:
            plan = GraspPlan(reason=str(error))
        self.plan, self.planned_by = plan or GraspPlan(reason=self.fault), model

    def demonstration(self, pose: Pose, negative: bool) -> Demonstration:
        """Each cloud is its own source: two files may show different things in one place."""
        cloud, source = self.cloud, self.digest.hex()[:16]
        return Demonstration(
            self.name, cloud.points, pose, cloud.viewpoint, None, source, cloud.colors, negative
        )

    def object_point_near(self, position: Floats, reach: float) -> Floats:
        """(3,) the point of an object that is nearest to `position`, or else an InputError."""
        if self.scene is None:
            raise InputError(self.fault or "the scene is still being read. Try again in a moment")
        points = self.object_points
        gaps = np.linalg.norm(points - position, axis=1)
        if gaps.min(initial=np.inf) > reach:
            raise InputError(
                f"no object is within {100 * reach:g} cm of there: only the table, the background "
                "or thin air"
            )
        return points[gaps.argmin()]
