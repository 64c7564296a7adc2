"""A taught grasp model: it plans for whole clouds, and is saved as one file."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.grasping import clearance, mdp
from mrf_policy_ros.manipulation.grasping.approach import Approach
from mrf_policy_ros.manipulation.grasping.averaging import AveragingPolicy
from mrf_policy_ros.manipulation.grasping.fallback import with_fallback
from mrf_policy_ros.manipulation.grasping.field_policy import FieldPolicy
from mrf_policy_ros.manipulation.grasping.grasp import GraspPlan
from mrf_policy_ros.manipulation.grasping.lift_chance import reranked
from mrf_policy_ros.manipulation.grasping.marks import GraspRegion, Marks
from mrf_policy_ros.manipulation.grasping.policy import METHOD_BY_NAME, PointActions, Policy
from mrf_policy_ros.manipulation.grasping.selection import taught_grasps
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.placing.placer import Placer
from mrf_policy_ros.manipulation.placing.skill import Skill
from mrf_policy_ros.manipulation.settings import PlanSettings, TeachSettings
from mrf_policy_ros.perception.appearance import ImageFeatures, image_features, scene_image
from mrf_policy_ros.perception.backbone import Backbone, load_backbone
from mrf_policy_ros.perception.colors import Colors
from mrf_policy_ros.perception.scene import Scene, read_scene
from mrf_policy_ros.perception.surface import Surface
from mrf_policy_ros.perception.threads import one_blas_thread
from mrf_policy_ros.perception.voxels import EmptyScene, sensor_position
from mrf_policy_ros.storage.archive import Archive, Saved

_POLICIES: dict[str, type[FieldPolicy | Policy]] = {
    kind.name: kind for kind in (FieldPolicy, Policy, AveragingPolicy)
}
_LIFT_WEIGHT = 0.1  # a jaw's chance of lifting ranks a part's places, but seldom the parts
_GRASPS_TO_PLACE = 30
_NO_ROOM = "with no grasp of the object would the hand clear its target and the table"
_TAUGHT_BLIND = "the model was taught without image features. Teach it again, with colour"


@dataclass(frozen=True, eq=False)
class GraspModel(Saved):
    """What `teach` learned from so many demonstrations and clouds. Grasps are fitted to `hand`."""

    kind: ClassVar[str] = "grasp_model"

    policy: FieldPolicy | Policy
    hand: Hand
    settings: TeachSettings
    demonstration_count: int
    cloud_count: int
    approach: Approach = field(default_factory=Approach)
    marks: Marks = field(default_factory=Marks)
    skill: Skill = field(default_factory=Skill)

    def plan(
        self,
        points: Floats,
        viewpoint: Floats | None = None,
        settings: PlanSettings | None = None,
        colors: Colors | None = None,
    ) -> GraspPlan:
        """Ranked grasps for a cloud, or the reason why there are none.

        Args:
            points: (n, 3) or (rows, columns, 3), as the sensor gave them; NaN and inf are skipped.
            viewpoint: (3,) the sensor, in the cloud's frame and units. None is the origin.
            colors: Red, green and blue as uint8, in the shape of `points`.

        Raises:
            InputError: if the cloud is too large, or is plainly not in metres; or if
                `settings.appearance` is on, and image features cannot be had.
        """
        settings = settings or PlanSettings()
        try:
            scene = read_scene(points, viewpoint, settings, colors)
        except EmptyScene as cause:
            return GraspPlan(reason=str(cause), viewpoint=sensor_position(viewpoint, settings))
        return self.plan_scene(scene, settings)

    @one_blas_thread()
    def plan_scene(self, scene: Scene, settings: PlanSettings) -> GraspPlan:
        """`plan`, for a cloud that has been read already."""
        if not scene.clusters:
            cause = scene.explained(scene.why_empty())
            return GraspPlan(reason=cause, table=scene.table, viewpoint=scene.sensor)
        looks, advice = self._looks(scene, settings)
        actions = PointActions.joined(list(map(self.policy.choose, scene.clusters, looks)))
        placer = Placer(self.skill, scene, actions, settings.unfiltered) if self.skill else None
        actions = placer.focused(actions) if placer else actions
        count = settings.max_grasps
        if placer and not settings.unfiltered:  # the hand does not fit at the target with each
            settings = replace(settings, max_grasps=max(count, _GRASPS_TO_PLACE))
        region = GraspRegion(scene, settings, self.marks, looks)
        actions = actions.weighted(region.weights(scene.points[actions.closes]))
        grasps, reason = taught_grasps(actions, scene, self.hand, self.approach, settings, region)
        if not settings.unfiltered:
            grasps = reranked(grasps, scene, self.hand, _LIFT_WEIGHT)
        if settings.fallback:
            grasps = with_fallback(grasps, scene, self.hand, region, settings.max_grasps)
            reason = f"{reason}; nor does the hand fit a stable grasp"
        if placer:
            reason = placer.reason or (_NO_ROOM if grasps else reason)
            grasps = placer.delivering(grasps, self.hand)[:count]
        by_object = np.argsort(scene.labels, kind="stable")
        return GraspPlan(
            tuple(grasps),
            None if grasps else scene.explained(str(reason)),
            scene.points[by_object],
            (actions.values * ~region.is_marked(scene.points))[by_object],
            scene.table,
            scene.sensor,
            actions.scores[by_object],
            scene.objects,
            scene.obstacles,
            scene.viewpoint_fault if grasps and scene.viewpoint_fault else advice,
        )

    def with_hand(self, hand: Hand) -> "GraspModel":
        """A model that chooses the same parts, and fits its grasps to `hand`."""
        return replace(self, hand=hand)

    def warm_up(self, settings: PlanSettings | None = None) -> None:
        """Compiles every kernel, so that the first real cloud is answered at full speed.

        With `settings` that allow appearance, it also loads the image model, which takes seconds.
        """
        bar = np.mgrid[0:0.1:0.003, 0:0.03:0.003, 0.5:0.51:1].reshape(3, -1).T
        table = np.mgrid[-0.2:0.2:0.01, -0.2:0.2:0.01, 0.55:0.56:1].reshape(3, -1).T
        self.plan(np.vstack([bar, table]), None, PlanSettings(fallback=True))
        turns = len(METHOD_BY_NAME[self.policy.method].orientations)
        rewards = np.random.default_rng(0).normal(size=(len(bar), turns))
        for count in (8, len(bar)):  # a small field has a solver of its own
            edges = Surface(bar[:count], np.zeros(3)).edges
            mdp.solve(rewards[:count], edges, edge_weight=0.5)
            mdp.marginals(rewards[:count], edges, edge_weight=0.5)
        clearance.warm_up(self.hand)
        self.skill.warm_up()
        if settings and settings.appearance != "off":
            with contextlib.suppress(InputError):  # planning reports it
                self._backbone(settings)

    def _looks(
        self, scene: Scene, settings: PlanSettings
    ) -> tuple[Sequence[ImageFeatures | None], str | None]:
        """Each cluster's image features; or None for each, and what would give some."""
        blind, insists = [None] * len(scene.clusters), settings.appearance == "on"
        is_moot = self.policy.appearance is None and scene.cloud is None
        if settings.appearance == "off" or (is_moot and not insists):
            return blind, None
        try:
            image = scene_image(scene)
            return image_features(scene, image, self._backbone(settings)), None
        except InputError as cause:
            if insists:
                raise InputError(f"appearance is on, but {cause}") from cause
            return blind, f"working from shape alone: {cause}"

    def _backbone(self, settings: PlanSettings) -> Backbone:
        if (taught := self.policy.appearance) is None:
            raise InputError(_TAUGHT_BLIND)
        backbone = load_backbone(settings.backbone or taught.backbone)
        if not backbone.has_checksum(taught.checksum):
            raise InputError(
                f"the model was taught with the image model '{taught.backbone}', and "
                f"'{backbone.name}' has other weights. Give that one as backbone, or teach again"
            )
        return backbone

    def describe(self) -> str:
        approach = "as it was shown" if len(self.approach.shown) else "along the normal"
        marks = f"; {count} never to grasp" if (count := len(self.marks.avoided)) else ""
        return (
            f"grasp model, method {self.policy.method}\n"
            f"taught by {self.demonstration_count} demonstrations on {self.cloud_count} clouds"
            f"{marks}\n"
            f"{self.policy.describe()}\n"
            f"hand: {len(self.hand.finger_sides)} fingers, stand-off {self.hand.standoff:g} m; "
            f"approaches {approach}"
            f"{self.skill.describe()}"
        )

    def to_archive(self) -> Archive:
        own, arrays = self.policy.to_parts()
        counts, exemplars = self.marks.to_parts()
        carries, shapes = self.skill.to_parts()
        meta = {
            "policy": self.policy.name,
            "settings": self.settings.as_dict(),
            "hand": self.hand.as_dict(),
            "approaches": self.approach.shown.tolist(),
            "demonstrations": self.demonstration_count,
            "clouds": self.cloud_count,
        }
        return Archive(self.kind, meta | own | counts | carries, arrays | exemplars | shapes)

    @classmethod
    def from_archive(cls, archive: Archive) -> "GraspModel":
        meta = archive.meta
        return cls(
            _POLICIES[meta["policy"]].from_archive(archive),
            Hand.pick(meta["hand"]),
            TeachSettings.pick(meta["settings"]),
            int(meta["demonstrations"]),
            int(meta["clouds"]),
            Approach(np.array(meta["approaches"], float).reshape(-1, 3)),
            Marks.from_archive(archive),
            Skill.from_archive(archive),
        )
