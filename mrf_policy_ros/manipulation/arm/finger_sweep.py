"""Finds a URDF's gripper, and follows its fingertips' pads through the driven joint's range.

That serves sliding jaws, linkages, hinged fingers, and one that closes against a fixed one.
"""

import numpy as np
from scipy.spatial import ConvexHull

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.contacts import surface_points
from mrf_policy_ros.manipulation.placing.frames import moved
from mrf_policy_ros.perception.surface import unit
from mrf_policy_ros.robots.kinematics import coupling, link_poses
from mrf_policy_ros.robots.meshes import solid_shapes, triangles
from mrf_policy_ros.robots.robot import Joint, Robot, Shape

PAD = 0.012  # m of a finger, from its tip
SQUEEZE = 0.004  # m past their meeting, to which fingers are commanded

_FEWEST_JOINTS = 4  # of an arm
_STEPS, _POINTS = 101, 4000  # from open to shut; on each shape
# Degrees by which one moving finger is opened, or each of two. Any wider would squeeze a part out.
_WIDEST_TURNS = {1: 45, 2: 30}
_SQUARE = np.cos(np.radians(30))  # fingers that point so near an axis of their link point along it


def find_palm(robot: Robot) -> str:
    """The link on the longest chain where the joints branch or mimic; or else its last joint's."""
    chains = ([j for j in robot.chain(link.name) if j.kind != "fixed"] for link in robot.links)
    chain = max(chains, key=lambda joints: sum(not joint.mimic for joint in joints))
    mimicked = {joint.mimic.joint for joint in robot.joints if joint.mimic}
    for index, joint in enumerate(chain[_FEWEST_JOINTS:], start=_FEWEST_JOINTS):
        beyond = _joints_beyond(robot, chain[index - 1].child)
        branches = not set(beyond) <= {joint, *_joints_beyond(robot, joint.child)}
        if branches or joint.mimic or joint.name in mimicked:
            return joint.parent
    return chain[-1].parent if chain else robot.root


def _joints_beyond(robot: Robot, link: str) -> list[Joint]:
    """The moving joints that the same joints carry as carry `link`, and more."""
    own = {joint for joint in robot.chain(link) if joint.kind != "fixed"}
    moving = (joint for joint in robot.joints if joint.kind != "fixed" and joint not in own)
    return [joint for joint in moving if own <= set(robot.chain(joint.child))]


class FingerSweep:
    """The hand's links as the driven joints go from one end to the other, in the grasp's axes.

    Attributes:
        positions: (_STEPS, motors).
        frame: (4, 4) those axes, in the tool link.
    """

    def __init__(self, robot: Robot, tool_link: str) -> None:
        self._robot, self._tool_link, self.doubts = robot, tool_link, list[str]()
        self._is_unlimited = False
        joints = _joints_beyond(robot, tool_link)
        self.motors = list(dict.fromkeys(robot.movable[coupling(robot, j)[0]] for j in joints))
        carriers = [joint for joint in robot.chain(tool_link) if joint.kind != "fixed"]
        if len(carriers) < _FEWEST_JOINTS:
            raise InputError(
                f"{len(carriers)} joints lead to {tool_link}, but an arm needs {_FEWEST_JOINTS}"
            )
        self._wrist = carriers[-1].child
        links = [link for link in robot.links if carriers[-1] in robot.chain(link.name)]
        self._points = {
            link.name: np.vstack([_samples(each) for each in shapes])
            for link in links
            if (shapes := solid_shapes(link))
        }
        self._moving = [name for name in self._points if set(robot.chain(name)) & set(joints)]
        ends = np.array([self._range(motor) for motor in self.motors]).T
        if not (self._moving and np.isfinite(ends).all()):
            raise no_gripper(self.motors)
        if len(self.motors) > 1:
            ends = self._closing_together(ends)
        self.positions = np.linspace(ends[0], ends[1], _STEPS)
        self._poses = self._in_tool(self.positions)
        self.frame = self._grasp_axes()
        self._poses = {name: self.frame.T @ pose for name, pose in self._poses.items()}
        shifts = {name: np.diff(self._middles(name)[[0, -1], 1])[0] for name in self._moving}
        sides = ([name for name in shifts if way * shifts[name] > PAD / 4] for way in (1, -1))
        self._tips = [
            max(side, key=lambda name: self._heights(name).max()) for side in sides if side
        ]
        if not self._tips:
            raise no_gripper(self.motors)
        self.has_fixed_finger = len(self._tips) == 1

    def points(self, step: int) -> Floats:
        return np.vstack([moved(self._poses[name][step], at) for name, at in self._points.items()])

    def pads(self) -> tuple[Floats, Floats]:
        """(_STEPS, k, 3) of two opposed fingers. The second is the fixed one, if there is one."""
        names = self._tips
        if self.has_fixed_finger:
            fixed = [name for name in self._points if name not in self._moving]
            names = [*names, max(fixed, key=lambda name: self._heights(name).max(), default="")]
            if (
                not names[1]
                or self._heights(names[1]).max() < self._heights(names[0]).max() - 3 * PAD
            ):
                raise no_gripper(self.motors)
        pads = []
        for name in names:
            poses, points = self._poses[name], self._points[name]
            heights = moved(poses[self._heights(name).argmax()], points)[:, 2]
            pad = points[heights > heights.max() - PAD]
            pads.append(pad @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3])
        return pads[0], pads[1]

    def useful_range(self, gaps: Floats) -> tuple[int, int]:
        """The steps at which the hand is open and shut."""
        order = np.arange(_STEPS)[:: 1 if gaps[0] > gaps[-1] else -1]
        order = order[np.logical_and.accumulate(gaps[order] > -SQUEEZE)]
        if len(order) == 0:
            raise no_gripper(self.motors)
        turns = self._poses[self._tips[0]][:, :3, :3]
        cosines = (np.einsum("kij,ij->k", turns[order], turns[order[-1]]) - 1) / 2
        widest = _WIDEST_TURNS[len(self._tips)]
        upright = order[cosines > np.cos(np.radians(widest))]
        if len(upright) < len(order):
            self.doubts.append(f"A finger turns, and is opened by {widest} degrees at most")
        return int(upright[gaps[upright].argmax()]), int(order[-1])

    def side(self, one: Floats, other: Floats) -> float:
        """The sign in y of the first of `pads`. Hinges tell it even where the fingers can cross."""
        roots = [self._poses[name][_STEPS // 2, 1, 3] for name in self._tips]
        if self._is_unlimited and np.ptp(roots) > SQUEEZE:
            return float(np.sign(roots[0] - roots[1]))
        return float(np.sign(max(one[..., 1].mean(axis=1) - other[..., 1].mean(axis=1), key=abs)))

    def _range(self, motor: Joint) -> tuple[float, float]:
        if motor.kind == "slider" or motor.upper - motor.lower < 1.5 * np.pi:
            return motor.lower, motor.upper
        self._is_unlimited = True
        self.doubts.append(f"{motor.name} has no true limits, so it is taken to close near 0")
        return -np.pi / 3, np.pi / 3

    def _closing_together(self, ends: Floats) -> Floats:
        """(2, motors), each the way round that draws the fingers together."""
        self.doubts.append(
            f"{', '.join(motor.name for motor in self.motors)} are taken to close together, as "
            "two sides of one jaw"
        )
        ends, halfway = ends.copy(), ends.mean(axis=0)
        for column in range(len(self.motors)):
            rows = np.tile(halfway, (2, 1))
            rows[:, column] = ends[:, column]
            poses = self._in_tool(rows)
            middles = [poses[n] @ np.append(self._points[n].mean(axis=0), 1) for n in self._moving]
            at_first, at_last = np.var(middles, axis=0).sum(axis=1)
            ends[:, column] = ends[:: 1 if at_first > at_last else -1, column]
        return ends

    def _grasp_axes(self) -> Floats:
        """z is where the fingers point when they are together, and y how their tips move."""
        wrist = self._poses[self._wrist][0, :3, 3]
        clouds = (self.points(step) - wrist for step in range(0, _STEPS, 10))
        lengths = ((cloud, np.linalg.norm(cloud, axis=1)) for cloud in clouds)
        tips = [cloud[length > 0.85 * length.max()] for cloud, length in lengths]
        z = self._squared(unit(min(tips, key=lambda each: each.var(axis=0).sum()).mean(axis=0)))
        tip = max(self._moving, key=lambda name: (self._middles(name) @ z).max())
        joint = [joint for joint in self._robot.chain(tip) if joint.kind != "fixed"][-1]
        axis = self._poses[joint.child][0, :3, :3] @ joint.axis
        if abs(axis @ z) > _SQUARE:
            raise no_gripper(self.motors)
        y = unit(np.cross(axis, z) if joint.kind == "hinge" else axis - (axis @ z) * z)
        y *= np.sign(y[np.abs(y).argmax()])
        frame = np.eye(4)
        frame[:3, :3] = np.column_stack([np.cross(y, z), y, z])
        return frame

    def _squared(self, direction: Floats) -> Floats:
        nearest = np.abs(direction).argmax()
        if abs(direction[nearest]) > _SQUARE:
            return np.eye(3)[nearest] * np.sign(direction[nearest])
        self.doubts.append(
            f"The fingers point along no axis of {self._tool_link}: check the picture"
        )
        return direction

    def _in_tool(self, rows: Floats) -> dict[str, Floats]:
        robot = self._robot
        positions = np.zeros((len(rows), len(robot.movable)))
        positions[:, [robot.movable.index(motor) for motor in self.motors]] = rows
        poses = link_poses(robot, positions)
        to_tool = np.linalg.inv(poses[self._tool_link])
        return {name: to_tool @ pose for name, pose in poses.items()}

    def _middles(self, name: str) -> Floats:
        return (self._poses[name] @ np.append(self._points[name].mean(axis=0), 1))[:, :3]

    def _heights(self, name: str) -> Floats:
        """(_STEPS,) how far along z the link reaches."""
        return (self._poses[name][:, 2] @ _homogeneous(self._points[name]).T).max(axis=1)


def _samples(shape: Shape) -> Floats:
    """Points all over it, and the corners of its hull."""
    vertices, faces = triangles(shape)
    corners = vertices[ConvexHull(vertices, qhull_options="QJ").vertices]
    return np.vstack([corners, surface_points(vertices[faces], _POINTS)])


def _homogeneous(points: Floats) -> Floats:
    return np.column_stack([points, np.ones(len(points))])


def no_gripper(motors: list[Joint]) -> InputError:
    names = ", ".join(motor.name for motor in motors) or "nothing"
    return InputError(
        f"it has no gripper: {names}, at the end of the arm, closes no fingers that have shapes "
        "and limits. Add your gripper to the description, or name its base by --tool-link"
    )
