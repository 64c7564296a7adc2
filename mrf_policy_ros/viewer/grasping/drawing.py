"""A cloud in the scene, with the hand at its grasps. Poses are in the cloud's frame."""

import itertools
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.grasping.finger_tables import finger_outline
from mrf_policy_ros.manipulation.grasping.grasp import Grasp, GraspPlan
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.recordings.transforms import as_matrix
from mrf_policy_ros.viewer.grasping.picture import Framing, Picture, spacing_of
from mrf_policy_ros.viewer.server import PageServer
from mrf_policy_ros.viewer.solids import place
from mrf_policy_ros.viewer.widgets import Line

TAUGHT, FALLBACK, DEMONSTRATED, FORBIDDEN = (0, 179, 65), (247, 131, 0), (28, 126, 214), (224, 0, 0)
ASIDE = 0.6  # rad. Seen from the sensor, a hand often hides what it takes.
_BACKGROUND = 0.55  # of its contrast with the page
_LEAST_RADIUS = 0.2  # m, so that the hand is in sight too


class CloudDrawing:
    def __init__(self, server: PageServer, name: str) -> None:
        self._server, self._scene, self.name = server, server.scene, name
        self.root = self._scene.add_frame(name, show_axes=False)
        self._grasps = self._scene.add_frame(f"{self.name}/grasps", show_axes=False)
        self._to_world: Floats = np.eye(4)

    def frame(self, framing: Framing, turn: float = 0.0) -> None:
        """Stands the cloud upright, and looks at it from `turn` rad to the side of the sensor."""
        self.stand(framing.to_world)
        side = Rotation.from_euler("z", turn).apply(framing.sensor)
        self._server.frame(np.zeros(3), max(framing.radius, _LEAST_RADIUS), side)

    def stand(self, to_world: Floats) -> None:
        self._to_world = to_world
        place(self.root, to_world)

    def in_world(self, points: Floats) -> Floats:
        return points @ self._to_world[:3, :3].T + self._to_world[:3, 3]

    def ray(self, origin: Sequence[float], direction: Sequence[float]) -> tuple[Floats, Floats]:
        """From the world into the cloud's frame."""
        turn, shift = self._to_world[:3, :3], self._to_world[:3, 3]
        return (np.array(origin) - shift) @ turn, direction @ turn / np.linalg.norm(direction)

    def show_cloud(self, picture: Picture, plan: GraspPlan | None, objects: Floats) -> None:
        """All but the `objects`, (k, 3), is coarse and pale."""
        colors, (near, far) = picture.painted(plan), picture.layers(objects)
        if near.any():
            colors[far] = 255 - _BACKGROUND * (255 - colors[far])
        for name, drawn in (("objects", near), ("points", far)):
            self._scene.add_point_cloud(
                f"{self.name}/{name}",
                picture.points[drawn],
                colors[drawn],
                point_size=0.7 * spacing_of(picture.points[drawn]),  # viser draws it twice as wide
                precision="float32",
                point_shading="flat",
            )

    def show_grasps(self, grasps: Sequence[Grasp], hand: Hand, chosen: int = 0) -> None:
        """The `chosen` one as a solid hand, and the others as outlines."""
        self._grasps.remove()
        self._grasps = self._scene.add_frame(f"{self.name}/grasps", show_axes=False)
        for rank, grasp in enumerate(grasps):
            name, color = f"{self.name}/grasps/{rank}", TAUGHT if grasp.taught else FALLBACK
            if rank == chosen:
                handle = self.add_hand(name, grasp, hand, color)
                self._show_placing(grasp, color)
            else:
                handle = self._scene.add_line_segments(
                    name, _outline(hand, grasp), color, thickness=1, thickness_units="screen"
                )
            place(handle, as_matrix(grasp))

    def show_marks(self, marks: Sequence[tuple[Pose, bool]]) -> None:
        """A ball at each demonstration, by whether it is negative. A grasp's has its approach."""
        self._scene.remove_by_name(f"{self.name}/marks")
        for number, (pose, negative) in enumerate(marks):
            name, color = f"{self.name}/marks/{number}", FORBIDDEN if negative else DEMONSTRATED
            place(self._scene.add_icosphere(name, 0.007, color, subdivisions=2), as_matrix(pose))
            if not negative:
                approach = np.array([[[0, 0, -0.06], [0, 0, 0]]])
                self._scene.add_line_segments(f"{name}/approach", approach, color, thickness=0.004)

    def _show_placing(self, grasp: Grasp, color: Any) -> None:
        """The object where it is let go, and the last stretch of its middle."""
        for way in grasp.deliveries[:1]:
            name, shape = f"{self.name}/grasps/placing", way.held.points
            place(self.add_object(name, shape, color), way.motions[-1])
            middles = (way.motions @ np.append(shape.mean(axis=0), 1))[:, :3]
            segments = np.stack([middles[:-1], middles[1:]], axis=1)
            self._scene.add_line_segments(f"{name}_way", segments, color, thickness=0.004)

    def add_object(self, name: str, points: Floats, color: Any) -> Any:
        return self._scene.add_point_cloud(
            name, points, color, point_size=0.0015, precision="float32"
        )

    def add_hand(self, name: str, grasp: Grasp, hand: Hand, color: Any) -> Any:
        """The hand at its preshape, in the grasp's frame."""
        mesh = _hand_mesh(hand, round(grasp.preshape, 3))
        vertices = mesh.vertices - (0, 0, grasp.standoff)
        return self._scene.add_mesh_simple(
            name, vertices, mesh.faces, color=color, opacity=0.35, flat_shading=True
        )


def verdict(plan: GraspPlan) -> Line:
    if not plan.grasps:
        return Line(f"No grasp: {plan.reason}", "declined")
    count, best = len(plan.grasps), max(grasp.score for grasp in plan.grasps)
    return Line(f"{count} grasp{'s' * (count > 1)}; the best scores {best:.2f}", "good")


def legend(plan: GraspPlan, chosen: int = 0, first: str = "the best grasp") -> Line:
    """Names only what `show_cloud` and `show_grasps` draw of this plan."""
    parts = ["Value rises from purple to yellow."] * bool(plan.values.any())
    if plan.grasps:
        color = "green" if plan.grasps[chosen].taught else "orange"
        which = f"grasp {chosen + 1} of {len(plan.grasps)}" if chosen else first
        parts.append(f"The {color} hand is {which}.")
    parts += ["The green object is where it is let go."] * any(g.deliveries for g in plan.grasps)
    parts += ["Outlines are the other grasps."] * (len(plan.grasps) > 1)
    parts += ["Orange is a fallback."] * (not all(grasp.taught for grasp in plan.grasps))
    return Line(" ".join(parts), "faint")


def _fingers(hand: Hand, preshape: float) -> Floats:
    """(fingers, 3, 3) the knuckle, the middle joint and the tip, in the base's frame."""
    outline = finger_outline(hand, np.array([preshape]))[0]
    fingers = zip(hand.finger_offsets, hand.finger_sides, strict=True)
    return np.array([[(x, side * reach, z) for reach, z in outline] for x, side in fingers])


def _outline(hand: Hand, grasp: Grasp) -> Floats:
    """(k, 2, 3) segments in the grasp's frame: the wrist, and from the palm along each finger."""
    palm = np.array([0, 0, hand.knuckle_height])
    chains = [[palm / 2, palm], *([palm, *finger] for finger in _fingers(hand, grasp.preshape))]
    segments = [pair for chain in chains for pair in itertools.pairwise(chain)]
    return np.array(segments) - (0, 0, grasp.standoff)


@lru_cache(maxsize=64)
def _hand_mesh(hand: Hand, preshape: float) -> Any:
    axis = [(0, 0, 0), (0, 0, max(hand.palm_height, 1e-3))]
    parts = [trimesh.creation.cylinder(hand.palm_radius, segment=axis, sections=20)]
    for finger in _fingers(hand, preshape):
        for start, end in itertools.pairwise(finger):
            _, y, z = end - start
            pose = trimesh.transformations.rotation_matrix(np.arctan2(-y, z), (1, 0, 0))
            pose[:3, 3] = (start + end) / 2
            thickness = 2 * hand.finger_radius
            sides = hand.finger_width, thickness, np.hypot(y, z) + thickness
            parts.append(trimesh.creation.box(sides, pose))
    return trimesh.util.concatenate(parts)
