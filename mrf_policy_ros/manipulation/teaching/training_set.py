"""Learns a grasp model from demonstrations, keeping only a small digest of each cloud."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.demonstration import Demonstration, Rejection
from mrf_policy_ros.manipulation.grasping.approach import Approach, approach_angles, part_axis
from mrf_policy_ros.manipulation.grasping.field_policy import FieldPolicy
from mrf_policy_ros.manipulation.grasping.marks import Exemplar, Marks
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.grasping.policy import Policy
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.placing.carry import Carry
from mrf_policy_ros.manipulation.placing.carry_learning import learn_carry
from mrf_policy_ros.manipulation.placing.skill import MOST_CARRIES, Skill
from mrf_policy_ros.manipulation.settings import MAX_CLOUDS, TeachSettings
from mrf_policy_ros.manipulation.teaching.default_training import fit_default_policy
from mrf_policy_ros.manipulation.teaching.examples import Example, ShareDone
from mrf_policy_ros.manipulation.teaching.paper_training import fit_paper_policy
from mrf_policy_ros.manipulation.teaching.pooling import RegisteredExample, pooled
from mrf_policy_ros.perception.appearance import image_features, scene_image
from mrf_policy_ros.perception.backbone import Backbone, load_backbone
from mrf_policy_ros.perception.scene import Scene, read_scene
from mrf_policy_ros.perception.threads import one_blas_thread
from mrf_policy_ros.perception.voxels import EmptyScene

T = TypeVar("T")

_OFF_SURFACE = 0.025  # m from a grasp to its object, at most
_ON_TABLE = 0.006  # m
_DISTRACTORS = 2  # objects kept from a cloud although nobody grasped them
_MOST_POINTS = 3000  # kept of one object; a large pan shows about as many
_CAUSES_SHOWN = 5
_MOST_PICTURES, _MIRRORED = 48, 2  # clouds that keep their image features; the first also mirrored
_MOST_GRASPS_KEPT = 64  # as approaches, and as exemplars


def teach(
    demonstrations: Iterable[Demonstration],
    settings: TeachSettings | None = None,
    hand: Hand | None = None,
    progress: ShareDone | None = None,
    start: GraspModel | None = None,
) -> tuple[GraspModel, list[Rejection]]:
    """A model, and the demonstrations that it could not use. With none usable, an InputError.

    If all are negative, the model is `start`, corrected by them.
    """
    training_set = TrainingSet(settings, hand, start)
    rejections = [rejection for each in demonstrations if (rejection := training_set.add(each))]
    if rejections and not training_set:
        causes = "".join(f"\n  {rejection}" for rejection in rejections[:_CAUSES_SHOWN])
        raise InputError(f"none of the {len(rejections)} demonstrations can be used:{causes}")
    return training_set.fit(progress), rejections


class TrainingSet:
    """Demonstrations so far. Its length counts those that were accepted.

    Until there is a grasp among them, they correct the model `start`.

    Attributes:
        advice: What would teach better, such as colour. It may change with `add` and `fit`.
    """

    def __init__(
        self,
        settings: TeachSettings | None = None,
        hand: Hand | None = None,
        start: GraspModel | None = None,
    ) -> None:
        self._start = start and start.with_hand(hand or start.hand)
        self._marks = Marks()
        self.settings, self.hand = settings or TeachSettings(), hand or Hand()
        self._earlier: list[RegisteredExample] = []
        self._cloud: _Cloud | None = None
        self._demonstration_count = self._cloud_count = 0
        self._approaches: list[Floats] = []
        self._carries: list[Carry] = []
        self._left_out = ""
        self._backbone: Backbone | None = None
        self._picture_count = 0
        self.advice: str | None = None

    def __len__(self) -> int:
        return self._demonstration_count

    @one_blas_thread()
    def add(self, demonstration: Demonstration) -> Rejection | None:
        """Takes in one demonstration, or says why not. A rejected one changes nothing."""
        try:
            cloud = self._cloud
            if cloud is None or not cloud.is_shown_by(demonstration):
                if self._cloud_count >= MAX_CLOUDS:
                    raise InputError(f"a model is taught on at most {MAX_CLOUDS} clouds")
                cloud = _Cloud.read(demonstration, self.settings)
            angles, carry = cloud.add(demonstration)
            if cloud is not self._cloud:
                self._look_at(cloud)
        except (InputError, EmptyScene) as cause:
            return Rejection(demonstration.name, str(cause))
        if cloud is not self._cloud:
            self._picture_count += bool(self._cloud and self._cloud.teaches_appearance)
            self._earlier, self._marks, self._cloud = self._registered(), self._all_marks(), cloud
            self._cloud_count += 1
        self._demonstration_count += 1
        self._approaches += [] if demonstration.negative else [angles]
        if carry:
            self._carries.append(carry)
        elif len(demonstration.carry):
            why = "the object was put back" if cloud.scene.table else "its cloud shows no table"
            self._left_out = f"{demonstration.name} teaches no placing: {why}"
        return None

    @one_blas_thread()
    def fit(self, progress: ShareDone | None = None) -> GraspModel:
        """The model that the demonstrations so far teach."""
        if not self:
            raise InputError("there is no demonstration to learn from")
        if not self._approaches:
            return self._corrected()
        examples, rng = pooled(self._registered()), np.random.default_rng(self.settings.seed)
        progress = progress or (lambda share: None)
        policy: FieldPolicy | Policy
        if self.settings.method == FieldPolicy.method:
            policy = fit_default_policy(examples, self._backbone, rng, progress)
            approach = Approach(np.array(_thinned(self._approaches)))
        else:
            policy = fit_paper_policy(examples, self.settings.method, self.hand, rng, progress)
            approach = Approach()
        progress(1.0)
        marks = self._all_marks()
        marks = Marks(marks.avoided, _thinned(marks.demonstrated)) if marks.avoided else Marks()
        if self._left_out and not self._carries:
            self.advice = "; ".join(filter(None, dict.fromkeys([self.advice, self._left_out])))
        counts, skill = (len(self), self._cloud_count), Skill(tuple(self._carries[-MOST_CARRIES:]))
        return GraspModel(policy, self.hand, self.settings, *counts, approach, marks, skill)

    def _corrected(self) -> GraspModel:
        if (start := self._start) is None:
            raise InputError("every demonstration is negative; show at least one grasp")
        avoided, taught = self._all_marks().avoided, start.policy.appearance
        if not (taught and self._backbone and self._backbone.has_checksum(taught.checksum)):
            avoided = tuple(replace(each, looks=np.empty(0)) for each in avoided)
        return replace(
            start,
            demonstration_count=start.demonstration_count + len(self),
            cloud_count=start.cloud_count + self._cloud_count,
            marks=replace(start.marks, avoided=start.marks.avoided + avoided),
        )

    def _look_at(self, cloud: "_Cloud") -> None:
        """Gives its examples their image features, if there can be any."""
        settings, scene = self.settings, cloud.scene
        is_wanted = settings.appearance != "off" and settings.method == FieldPolicy.method
        if not is_wanted or self._picture_count >= _MOST_PICTURES:
            return
        try:
            image = scene_image(scene)
            self._backbone = load_backbone(settings.backbone)
        except InputError as cause:
            if settings.appearance == "on":
                raise InputError(f"appearance is on, but {cause}") from cause
            self.advice = f"learning from shape alone: {cause}"
            return
        ways = (False, True) if self._picture_count < _MIRRORED else (False,)
        looks = zip(
            *(image_features(scene, image, self._backbone, way) for way in ways), strict=True
        )
        cloud.examples = [
            replace(each, looks=own) for each, own in zip(cloud.examples, looks, strict=True)
        ]

    def _registered(self) -> list[RegisteredExample]:
        return self._earlier + (self._cloud.registered() if self._cloud else [])

    def _all_marks(self) -> Marks:
        if (cloud := self._cloud) is None:
            return self._marks
        return Marks(
            self._marks.avoided + cloud.exemplars(negative=True),
            self._marks.demonstrated + cloud.exemplars(negative=False),
        )


@dataclass(eq=False)
class _Cloud:
    """The latest cloud, which further grasps may be shown on.

    Attributes:
        shown: For each demonstration, which example it is on, its position, and if it is negative.
    """

    first: Demonstration
    scene: Scene
    examples: list[Example]
    shown: list[tuple[int, Floats, bool]] = field(default_factory=list)

    @classmethod
    def read(cls, demonstration: Demonstration, settings: TeachSettings) -> "_Cloud":
        to_fixed = demonstration.to_fixed
        if to_fixed is not None and not (np.shape(to_fixed) == (4, 4) and _is_rigid(to_fixed)):
            raise InputError("its transform to the fixed frame is not a rigid 4 x 4 matrix")
        scene = read_scene(
            demonstration.points, demonstration.viewpoint, settings, demonstration.colors
        )
        if not scene.clusters:
            raise EmptyScene(scene.explained(scene.why_empty()))
        none = np.empty((0, 3))
        return cls(demonstration, scene, [Example(each, none, none) for each in scene.clusters])

    def is_shown_by(self, demonstration: Demonstration) -> bool:
        first, points = self.first, demonstration.points
        return demonstration.source == first.source and (
            points is first.points or np.array_equal(points, first.points, equal_nan=True)
        )

    def add(self, shown: Demonstration) -> tuple[Floats, Carry | None]:
        """Marks the nearest point as grasped, or as not to be. Returns the approach and carry."""
        grasp, negative = shown.grasp, shown.negative
        if not (
            np.isfinite(grasp.position).all() and 0 < np.linalg.norm(grasp.orientation) < np.inf
        ):
            raise InputError("its pose holds NaN or infinity, or its quaternion is zero")
        gaps, places = zip(*(_nearest(each, grasp.position) for each in self.examples), strict=True)
        index = int(np.argmin(gaps))
        table = self.scene.table
        on_table = table is not None and abs(table.height(grasp.position)) < _ON_TABLE
        if on_table and gaps[index] > 2 * _ON_TABLE:
            raise InputError(f"it lies on the table, {gaps[index]:.3f} m from any object's surface")
        if gaps[index] > _OFF_SURFACE:
            raise InputError(
                f"it is too far from any object's surface: {gaps[index]:.3f} m, where at most "
                f"{_OFF_SURFACE:g} m is allowed. Check the pose's frame, units and tool offset"
            )
        is_carried = len(shown.carry) and not negative
        carry = learn_carry(self.scene, grasp, shown.carry) if is_carried else None
        if carry and table and shown.to_fixed is not None:
            carry = carry.tied_to(shown.source.rpartition("/")[2], np.array(shown.to_fixed), table)
        example = self.examples[index]
        normal = example.surface.frames(places[index][None])[0, :, 2]
        self.shown.append((index, np.array(grasp.position, float), negative))
        if not negative:
            self.examples[index] = example.with_grasps(places[index], part_axis(grasp.axes, normal))
        return approach_angles(grasp.axes, normal, table), carry

    @property
    def teaches_appearance(self) -> bool:
        return any(len(each.positions) and each.looks for each in self.examples)

    def exemplars(self, negative: bool) -> tuple[Exemplar, ...]:
        shown = [(self.examples[k], at) for k, at, kind in self.shown if kind == negative]
        return tuple(
            Exemplar.at(position, example.surface, next(iter(example.looks), None))
            for example, position in (shown if negative else _thinned(shown))
        )

    def registered(self) -> list[RegisteredExample]:
        """The objects that were grasped, and the nearest of those that were not.

        A cloud with marks alone gives none: it says nothing against the rest of its objects.
        """
        grasped = [each for each in self.examples if len(each.positions)]
        if not grasped:
            return []
        others = [each for each in self.examples if not len(each.positions)]
        others.sort(key=lambda each: _nearest(each, grasped[0].positions[0])[0])
        to_fixed = np.eye(4) if self.first.to_fixed is None else np.array(self.first.to_fixed)
        anchors = np.vstack([each.positions for each in grasped])
        return [
            RegisteredExample(_trimmed(each, anchors), to_fixed, self.first.source)
            for each in grasped + others[:_DISTRACTORS]
        ]


def _thinned(grasps: Sequence[T]) -> tuple[T, ...]:
    return tuple(grasps[:: 1 + len(grasps) // _MOST_GRASPS_KEPT])


def _trimmed(example: Example, anchors: Floats) -> Example:
    """Of a heap of touching objects, only the points nearest to `anchors`, (k, 3)."""
    points = example.surface.points
    kept = np.sort(np.argsort(cKDTree(anchors).query(points)[0])[:_MOST_POINTS])
    looks = tuple(each.of(kept) for each in example.looks)
    return replace(example, surface=replace(example.surface, points=points[kept]), looks=looks)


def _nearest(example: Example, position: Floats) -> tuple[float, Floats]:
    distances = np.linalg.norm(example.surface.points - position, axis=1)
    return float(distances.min()), example.surface.points[distances.argmin()]


def _is_rigid(matrix: Floats) -> bool:
    turn = np.asarray(matrix)[:3, :3]
    return bool(np.isfinite(matrix).all() and np.allclose(turn.T @ turn, np.eye(3), atol=1e-3))
