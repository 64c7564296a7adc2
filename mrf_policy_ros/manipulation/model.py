"""A taught grasp model: it plans for whole clouds, and is saved as one file."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation import clearance, mdp
from mrf_policy_ros.manipulation.grasp import Grasp, GraspPlan
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.network import Network
from mrf_policy_ros.manipulation.policy import METHOD_BY_NAME, Actions, Policy
from mrf_policy_ros.manipulation.settings import PlanSettings, TeachSettings
from mrf_policy_ros.perception.colors import Colors
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.scene import Scene, in_workspace, read_scene
from mrf_policy_ros.perception.surface import Surface
from mrf_policy_ros.perception.voxels import EmptyScene, sensor_position
from mrf_policy_ros.policies.archive import Archive, Saved

_CANDIDATES = 60  # given to the filters
_APART = 0.012  # m between two grasps that are offered


@dataclass(frozen=True, eq=False)
class GraspModel(Saved):
    """What `teach` learned from so many demonstrations and clouds. Grasps are fitted to `hand`."""

    kind: ClassVar[str] = "grasp_model"

    policy: Policy
    hand: Hand
    settings: TeachSettings
    demonstration_count: int
    cloud_count: int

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
            InputError: if the cloud is too large, or is plainly not in metres.
        """
        settings = settings or PlanSettings()
        try:
            scene = read_scene(points, viewpoint, settings, colors)
        except EmptyScene as cause:
            return GraspPlan(reason=str(cause), viewpoint=sensor_position(viewpoint, settings))
        return self.plan_scene(scene, settings)

    def plan_scene(self, scene: Scene, settings: PlanSettings) -> GraspPlan:
        """`plan`, for a cloud that has been read already."""
        if not scene.objects:
            return GraspPlan(reason=scene.why_empty(), table=scene.table, viewpoint=scene.sensor)
        sites = np.vstack(scene.objects)
        actions = Actions.joined(
            [self.policy.choose(Surface(each, scene.sensor)) for each in scene.objects]
        )
        grasps, reason = self._offer(sites, actions, scene, settings)
        return GraspPlan(
            tuple(grasps),
            reason,
            sites,
            actions.values,
            scene.table,
            scene.sensor,
            actions.scores,
            scene.objects,
            scene.obstacles,
        )

    def with_hand(self, hand: Hand) -> "GraspModel":
        """A model that chooses the same parts, and fits its grasps to `hand`."""
        return replace(self, hand=hand)

    def warm_up(self) -> None:
        """Compiles every kernel, so that the first real cloud is answered at full speed."""
        bar = np.mgrid[0:0.1:0.003, 0:0.03:0.003, 0.5:0.51:1].reshape(3, -1).T
        table = np.mgrid[-0.2:0.2:0.01, -0.2:0.2:0.01, 0.55:0.56:1].reshape(3, -1).T
        self.plan(np.vstack([bar, table]))
        turns = len(METHOD_BY_NAME[self.policy.method].orientations)
        rewards = np.random.default_rng(0).normal(size=(len(bar), turns))
        for count in (8, len(bar)):  # a small field has a solver of its own
            mdp.solve(rewards[:count], mdp.point_edges(bar[:count]), edge_weight=0.5)
        clearance.warm_up(self.hand)

    def _offer(
        self, sites: Floats, actions: Actions, scene: Scene, settings: PlanSettings
    ) -> tuple[list[Grasp], str | None]:
        allowed = actions.closes & in_workspace(sites, settings)
        if not allowed.any():
            return [], self._why_declined(actions, scene)
        count = (
            settings.max_grasps if settings.unfiltered else max(settings.max_grasps, _CANDIDATES)
        )
        candidates: list[Grasp] = []
        ends = np.cumsum([len(each) for each in scene.objects])
        while allowed.any() and len(candidates) < count:
            best = np.argmax(np.where(allowed, actions.scores, -1))
            pose = Pose.from_axes(sites[best], actions.frames[best])
            grasp = Grasp.for_hand(pose, float(actions.scores[best]), self.hand)
            candidates.append(replace(grasp, object=int(np.searchsorted(ends, best, "right"))))
            allowed &= ((sites - sites[best]) ** 2).sum(axis=1) > _APART**2
        if settings.unfiltered:
            return candidates, None
        grasps, reason = clearance.feasible_grasps(
            candidates, self.hand, scene.obstacles, scene.table, scene.sensor, settings.max_grasps
        )
        # The filters may shift a grasp along its part.
        inside = [grasp for grasp in grasps if in_workspace(grasp.position[None], settings)[0]]
        if grasps and not inside:
            reason = "every grasp that the hand can carry out lies outside the workspace"
        return inside, reason

    def _why_declined(self, actions: Actions, scene: Scene) -> str:
        if actions.closes.any():
            return "every part that is like the demonstrated ones lies outside the workspace"
        count = len(scene.objects)
        objects = "the object" if count == 1 else f"the {count} objects"
        return (
            f"no part of {objects} is like the demonstrated ones: "
            f"the policy restarts at all {len(actions.closes):,} points"
        )

    def describe(self) -> str:
        widths = " -> ".join(str(len(layer)) for layer in self.policy.network.weights)
        return (
            f"grasp model, method {self.policy.method}\n"
            f"taught by {self.demonstration_count} demonstrations on {self.cloud_count} clouds\n"
            f"reward: {widths} -> 1; lambda {self.policy.edge_weight:.3g}; "
            f"restarts below a probability of {self.policy.threshold:.2f}\n"
            f"hand: {len(self.hand.finger_sides)} fingers, stand-off {self.hand.standoff:g} m"
        )

    def to_archive(self) -> Archive:
        meta = {
            "settings": self.settings.as_dict(),
            "hand": self.hand.as_dict(),
            "taught_hand": self.policy.hand.as_dict(),
            "layers": len(self.policy.network.weights),
            "smoothness": self.policy.edge_weight,
            "threshold": self.policy.threshold,
            "demonstrations": self.demonstration_count,
            "clouds": self.cloud_count,
        }
        return Archive(self.kind, meta, self.policy.network.arrays())

    @classmethod
    def from_archive(cls, archive: Archive) -> "GraspModel":
        meta = archive.meta
        settings, hand = TeachSettings.pick(meta["settings"]), Hand.pick(meta["taught_hand"])
        network = Network.from_archive(
            archive, METHOD_BY_NAME[settings.method].feature_count(hand), int(meta["layers"])
        )
        edge_weight, threshold = float(meta["smoothness"]), float(meta["threshold"])
        if not (0 <= edge_weight < np.inf and 0 < threshold < 1):
            raise ValueError(f"its lambda is {edge_weight} and its threshold {threshold}")
        policy = Policy(settings.method, network, edge_weight, threshold, hand)
        return cls(
            policy,
            Hand.pick(meta["hand"]),
            settings,
            int(meta["demonstrations"]),
            int(meta["clouds"]),
        )
