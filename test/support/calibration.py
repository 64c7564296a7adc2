"""Clouds of an arm in random postures, from a random camera, with a real sensor's faults."""

from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.manipulation.arm.arm import CameraMount
from mrf_policy_ros.manipulation.arm.readings import JointReadings
from mrf_policy_ros.manipulation.calibration.postures import Posture
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.robots.meshes import triangles
from mrf_policy_ros.sim.tabletop.camera import capture, look_at
from mrf_policy_ros.sim.tabletop.depth_sensor import SENSORS
from mrf_policy_ros.sim.tabletop.objects import make_item
from mrf_policy_ros.sim.tabletop.shapes import Solid, block, coarsened, rigid

REAL_SENSORS = [sensor for name, sensor in SENSORS.items() if name != "plain"]


def grasp_points(arm, positions):
    return arm.hand_pose(positions)[..., :3, :] @ [0, 0, arm.hand.standoff, 1]


def link_solids(arm):
    shapes = [(link.name, s) for link in arm.robot.links for s in link.visuals or link.collisions]
    return [(name, coarsened(Solid(*triangles(shape)), 20_000)) for name, shape in shapes]


def knocked(arm, shift, turn):
    motion = rigid(shift, Rotation.from_rotvec(turn).as_quat())
    return replace(arm, camera=replace(arm.camera, pose=arm.camera.pose @ motion))


class Cell:
    """An arm on a cluttered table, before a wall. `arm` is the truth, and `unknown` its file.

    The camera is on a stand, often too near to see all of the arm, or else on the wrist.
    """

    def __init__(self, arm, rng, on_wrist=False, most_offset=0.0, solids=None):
        self.rng, self.on_wrist, self.solids = rng, on_wrist, solids or link_solids(arm)
        self.sensor = REAL_SENSORS[rng.integers(len(REAL_SENSORS))]
        self.size = size = arm.reach
        x, y, _ = grasp_points(arm, arm.home) - arm.base
        ahead = np.array([x, y, 0]) / np.hypot(x, y)
        self.middle = arm.base + 0.5 * size * ahead
        offsets = rng.uniform(-most_offset, most_offset, len(arm.joints))
        mount = self._wrist_mount(arm) if on_wrist else self._stand(arm, ahead)
        self.arm = replace(
            arm, camera=mount, joint_offsets=dict(zip(arm.joints, offsets, strict=True))
        )
        self.unknown = replace(arm, camera=CameraMount(mount.link, np.eye(4)) if on_wrist else None)
        self.scene = block((-1.3 * size,) * 2 + (-0.04,), (1.3 * size,) * 2 + (0,))
        self.scene += block((-3, -3, -0.8), (3, 3, -0.75))
        wall = block((-0.6 * size, -3, -0.8), (-0.55 * size, 3, 2))
        self.scene += wall.transformed(rigid((0, 0, 0), _yaw(np.arctan2(y, x))))
        for kind in rng.choice(["mug", "box", "can", "jug", "hammer"], 4):
            place = self.middle + [*rng.uniform(-0.35, 0.35, 2) * size, 0] + 0.1 * size * ahead
            solid = make_item(kind, rng).solid
            solid = Solid(arm.scale * solid.vertices, solid.faces)
            self.scene += solid.transformed(rigid(place, _yaw(rng.uniform(0, 7))))

    def draw_positions(self):
        """The hand over the table and mostly in view, or a wrist camera towards the table."""
        arm, in_view = self.arm, self.rng.random() < 0.8
        while True:
            drawn = np.clip(self.rng.normal(arm.home, 0.7, (2000, len(arm.home))), *arm.limits)
            hands = arm.hand_pose(drawn)
            points = hands[:, :3] @ [0, 0, arm.hand.standoff, 1]
            is_good = np.minimum(points[:, 2], hands[:, 2, 3]) > 0.12 * self.size
            if self.on_wrist:
                cameras = hands @ np.linalg.inv(arm.tool_offset) @ arm.camera.pose
                sight = self.middle - cameras[:, :3, 3]
                ranges = np.linalg.norm(sight, axis=1)
                is_good &= np.sum(sight * cameras[:, :3, 2], axis=1) > 0.94 * ranges
                is_good &= cameras[:, 2, 3] > 0.2
            else:
                is_good &= np.linalg.norm(points - self.middle, axis=1) < 0.55 * self.size
                seen = (hands[:, :3, 3] - arm.camera.pose[:3, 3]) @ arm.camera.pose[:3, :3]
                if in_view:
                    is_good &= (np.abs(seen[:, :2]) < [0.55, 0.4] * seen[:, 2:]).all(axis=1)
                    is_good &= seen[:, 2] > 0.3
            if is_good.any():
                return drawn[is_good.argmax()]

    def cloud(self, positions):
        poses, camera = self.arm.link_poses(positions), self.arm.cloud_pose("", positions)
        body = reduce(add, (solid.transformed(poses[name]) for name, solid in self.solids))
        is_ahead = (body.vertices - camera[:3, 3]) @ camera[
            :3, 2
        ] > 0.01  # the rest is slow to draw
        body = Solid(body.vertices, body.faces[is_ahead[body.faces].all(axis=1)])
        return capture(self.scene + body, camera, self.rng, self.sensor).image

    def readings(self, positions):
        arm = self.arm
        names, true = (*arm.joints, *arm.gripper.joints), np.append(positions, arm.gripper.opened)
        return dict(zip(names, (true - arm.offsets(names)).tolist(), strict=True))

    def posture(self, positions=None):
        positions = self.draw_positions() if positions is None else positions
        return Posture.of(self.readings(positions), self.cloud(positions), SceneSettings(), "eye")

    def check(self, planner, check):
        """What `check` says of a cloud from home, as the planner's arm sees it."""
        arm, cloud = planner.arm, self.cloud(self.arm.home)
        readings = JointReadings(arm)
        readings.update(self.readings(self.arm.home))
        state = {"frame": "eye", "positions": readings.positions}
        no_grasps = PlanSettings(max_range=0.1)
        seen = planner.look(default_model(), cloud, None, no_grasps, **state)
        return check(seen, cloud, readings.by_name)

    def hand_errors(self, found):
        """How far the hand lands from points over the table that `found` sees, in m."""
        arm, rng = self.arm, np.random.default_rng(0)
        drawn = rng.uniform(*arm.limits, (20_000, len(arm.home)))
        points = grasp_points(arm, drawn)
        is_near = np.linalg.norm(points - self.middle, axis=1) < 0.4 * self.size
        drawn = drawn[is_near & (points[:, 2] > 0)]
        change = found.offsets(arm.joints) - arm.offsets(arm.joints)
        seen = found.cloud_pose("", arm.home + change) @ np.linalg.inv(arm.cloud_pose("", arm.home))
        aimed = grasp_points(arm, drawn) @ seen[:3, :3].T + seen[:3, 3]
        return np.linalg.norm(aimed - grasp_points(arm, drawn + change), axis=1)

    def _stand(self, arm, ahead):
        rng = self.rng
        bearing, elevation = rng.uniform(-1.9, 1.9), rng.uniform(0.35, 1.1)
        side = Rotation.from_euler("z", bearing).apply(ahead)
        away = np.cos(elevation) * side + [0, 0, np.sin(elevation)]
        target = self.middle + self.size * (rng.uniform(-0.1, 0.1, 3) + np.array([0, 0, 0.12]))
        pose = look_at(
            target + rng.uniform(0.6, 1.0) * np.clip(self.size, 0.65, 1.1) * away, target
        )
        pose = pose @ rigid((0, 0, 0), _yaw(rng.normal(0, 0.3)))
        return CameraMount(arm.robot.root, pose, "eye")

    def _wrist_mount(self, arm):
        rng = self.rng
        roll = rigid((0, 0, 0), _yaw(rng.uniform(0, 7)))
        tilt = Rotation.from_rotvec(rng.normal(0, 0.15, 3)).as_quat()
        beside = rigid((rng.uniform(0.11, 0.14), 0, rng.uniform(0, 0.05)), tilt)
        return CameraMount(arm.tool_link, arm.tool_offset @ roll @ beside, "eye")


def _yaw(angle):
    return Rotation.from_euler("z", angle).as_quat()
