"""A mechanism's model: the URDF's geometry, with inertias, friction, maps, drives and a delay."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.actuators.actuator import Actuator, Drive, Load
from mrf_policy_ros.control.model import integration
from mrf_policy_ros.control.model.newton_euler import BODY, MAP_CELLS, Bodies
from mrf_policy_ros.control.model.prediction import Prediction
from mrf_policy_ros.control.task import Task, states_at
from mrf_policy_ros.robots.bodies import rigid_bodies
from mrf_policy_ros.robots.inertia import point_inertia
from mrf_policy_ros.robots.kinematics import GRAVITY, coupling, springs
from mrf_policy_ros.robots.robot import Inertial
from mrf_policy_ros.storage.archive import Archive

STEP = 0.01  # s, the longest of a simulation: at 30 rad/s its error is below an encoder's step
MAX_DELAY = 0.15  # s
_ROWS, _COLUMNS = np.triu_indices(3)
_SYMMETRIC = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])
_SHAPES = {
    "rotor": (),
    "damping": (),
    "friction": (),
    "load_map": (MAP_CELLS,),
    "friction_map": (MAP_CELLS,),
}


def inertial_parameters(inertial: Inertial) -> Floats:
    """The ten numbers in which dynamics is linear: mass, first moment, inertia about the origin."""
    inertia = inertial.inertia + inertial.mass * point_inertia(inertial.centre)
    return np.array([inertial.mass, *inertial.mass * inertial.centre, *inertia[_ROWS, _COLUMNS]])


@dataclass(frozen=True, eq=False)
class RigidBodyModel:
    """Every array has a row for each joint. `inertials` goes on with one for each mimic joint."""

    task: Task
    inertials: Floats  # (bodies, 10) see `inertial_parameters`; z is the joint's axis
    springs: Floats  # (joints, 2) the effort that a joint at q needs for them is springs @ [q, 1]
    rotor: Floats  # the inertia of a motor, as its joint feels it
    damping: Floats
    friction: Floats  # dry
    load_map: Floats  # (joints, cells) effort lost at each position, as to cogging or a cable
    friction_map: Floats  # (joints, cells) dry friction at each position, beyond `friction`
    drives: tuple[Drive, ...]  # for each actuator
    delay: float = 0.0  # s from a reading to the moment at which its command takes hold

    @classmethod
    def from_urdf(cls, task: Task) -> "RigidBodyModel":
        tree = rigid_bodies(task.robot)
        inertials = np.array([inertial_parameters(body.inertial) for body in tree])
        (rotor, damping, friction), joints = np.zeros((3, len(task.joints))), len(task.joints)
        for joint in (body.joint for body in tree):
            leader, ratio, _ = coupling(task.robot, joint)
            damping[leader] += ratio**2 * abs(joint.damping)
            friction[leader] += abs(ratio * joint.friction)
        maps, plain = np.zeros((2, joints, MAP_CELLS)), (Drive(),) * len(task.driven)
        model = cls(
            task, inertials, springs(task.robot), rotor, damping, friction, maps[0], maps[1], plain
        )
        guesses = tuple(kind.first_guess(load) for kind, _, load in model.driven_joints(task))
        return replace(model, drives=guesses)

    @cached_property
    def bodies(self) -> Bodies:
        """For the kernels, at steps up to STEP."""
        return self.bodies_for(STEP)

    def bodies_for(self, step: float) -> Bodies:
        """With dry friction as sharp as steps of this length can follow."""
        bodies = self._records.copy()
        greatest = self.friction + self.friction_map.max(axis=1)
        bodies["slip_speed"][: len(greatest)] = np.maximum(
            greatest * step / self.least_inertia, 1e-3
        )
        return bodies

    @property
    def dry_friction(self) -> Floats:
        """(joints, cells) at each position of `map_range`."""
        return np.maximum(self.friction[:, None] + self.friction_map, 0)

    @cached_property
    def smooth(self) -> "RigidBodyModel":
        """The model to linearise for feedback: at rest, dry friction looks like huge damping."""
        maps = np.zeros_like(self.load_map)
        return replace(self, friction=0 * self.friction, load_map=maps, friction_map=maps)

    @cached_property
    def least_inertia(self) -> Floats:
        """(joints,) that an effort on each meets, in any pose. NaN if the model is unphysical."""
        mobility = self.mobility(sample_poses(self.task))
        return 1 / np.einsum("kii->ki", mobility).max(axis=0)

    @cached_property
    def weights(self) -> Floats:
        """(joints,) the most that gravity asks of each."""
        return np.abs(self.gravity(sample_poses(self.task))).max(axis=0)

    @cached_property
    def typical_efforts(self) -> Floats:
        """(joints,) a motor's limit, or else what gravity or a brisk motion asks of the joint."""
        task = self.task
        brisk = self.least_inertia * task.travel * 3.0  # crossing the travel in about a second
        efforts = np.maximum(self.weights, brisk)
        efforts[task.driven] = self.effort_limits(task)
        return efforts

    @cached_property
    def _records(self) -> Bodies:
        records = skeleton(self.task, self.inertials, self.springs)
        for name in _SHAPES:
            records[name][: len(self.rotor)] = getattr(self, name)
        records["is_servo"][self.task.driven] = self.task.servos
        for name, values in zip(Drive._fields, zip(*self.drives, strict=True), strict=True):
            records[name][self.task.driven] = values
        return records

    def driven_joints(self, task: Task) -> list[tuple[Actuator, Drive, Load]]:
        """For each actuator of `task`, whose limits may differ from the model's own."""
        facts = self.least_inertia, self.weights, self.damping, task.excursions, task.speed_limits
        loads = (Load(*row) for row in np.transpose(facts)[task.driven].tolist())
        return list(zip(task.actuators.values(), self.drives, loads, strict=True))

    def effort_limits(self, task: Task) -> Floats:
        """(actuators,)."""
        return np.array(
            [kind.effort_limit(drive, load) for kind, drive, load in self.driven_joints(task)]
        )

    def motor_efforts(self, commands: Floats, states: Floats) -> tuple[Floats, Floats]:
        """Each (..., actuators): the drives' efforts, and their errors beyond the dead band."""
        task, (gain, dead_band, speed_gain, saturation) = self.task, np.transpose(self.drives)
        errors = commands - task.servos * states[..., 2 * task.driven]
        errors = errors - errors.clip(-dead_band, dead_band)
        efforts = gain * errors - speed_gain * states[..., 2 * task.driven + 1]
        return efforts.clip(-saturation, saturation), errors

    def resistance(self, speeds: Floats) -> Floats:
        """(..., joints) the efforts lost to damping and to even dry friction."""
        return self.damping * speeds + self.friction * self.slip(speeds)

    def slip(self, speeds: Floats) -> Floats:
        """(..., joints) their signs, smoothed as dry friction is."""
        return speeds / np.hypot(speeds, self.bodies["slip_speed"][: len(self.friction)])

    def mobility(self, positions: Floats) -> Floats:
        """(rows, joints, joints): the inverse mass matrix at each row of positions."""
        inverses = np.empty((*positions.shape, positions.shape[1]))
        work = integration.working_space()
        integration.mobilities(self._records, states_at(positions), inverses, work)
        return inverses

    def gravity(self, positions: Floats) -> Floats:
        """(rows, joints): the efforts that bear the links and springs at each row of positions."""
        efforts, still = np.empty(positions.shape), np.zeros(positions.shape)
        integration.inverse_dynamics(self._records, states_at(positions), still, efforts)
        return efforts

    def loads(self, positions: Floats) -> Floats:
        """(joints,): the efforts that hold one pose, against gravity and the maps of loads."""
        shares = np.zeros((len(positions), MAP_CELLS))
        for joint in np.flatnonzero(self.load_map.any(axis=1)):
            rows = slice(joint, joint + 1)
            integration.map_cells(self._records, joint, positions[rows], shares[rows])
        return self.gravity(positions[None])[0] + (shares * self.load_map).sum(axis=1)

    def step(self, state: Floats, action: Floats, dt: Any) -> Prediction:
        """The outcome of efforts that have already taken hold."""
        states, work = np.array(state, float, order="C"), integration.working_space()
        actions, times = np.array(action, float, order="C"), np.zeros(1)
        for row, duration in enumerate(np.broadcast_to(dt, len(states)).astype(float)):
            efforts = actions[row : row + 1]
            integration.follow(self.bodies, states[row], 0.0, duration, times, efforts, STEP, work)
        return Prediction(states)

    def simulate(self, state: Floats, times: Floats, sent: Floats, efforts: Floats) -> Floats:
        """The state at each of `times`, from `state` at the first, given when efforts were sent."""
        states, work = np.tile(state, (len(times), 1)), integration.working_space()
        acting, efforts = sent + self.delay, np.array(efforts, float, order="C")
        for row in range(1, len(times)):
            states[row], start, end = states[row - 1], times[row - 1], times[row]
            integration.follow(self.bodies, states[row], start, end, acting, efforts, STEP, work)
        return states

    def to_arrays(self) -> dict[str, Floats]:
        arrays = {name: getattr(self, name) for name in _SHAPES} | {"delay": np.array([self.delay])}
        arrays["inertials"] = self.inertials
        if self.springs.any():
            arrays["springs"] = self.springs
        if set(self.drives) != {Drive()}:
            arrays["drives"] = np.nan_to_num(np.array(self.drives), posinf=0.0)
        return arrays

    @classmethod
    def from_archive(cls, archive: Archive, task: Task) -> "RigidBodyModel":
        arrays = {
            name: archive.array(name, len(task.joints), *shape) for name, shape in _SHAPES.items()
        }
        arrays["inertials"] = archive.array("inertials", len(rigid_bodies(task.robot)), 10)
        arrays["springs"] = np.zeros((len(task.joints), 2))
        if "springs" in archive.arrays:
            arrays["springs"] = archive.array("springs", len(task.joints), 2)
        drives = (Drive(),) * len(task.driven)
        if "drives" in archive.arrays:
            rows = archive.array("drives", len(drives), len(Drive._fields)).tolist()
            drives = tuple(Drive(*row)._replace(saturation=row[-1] or np.inf) for row in rows)
        model = cls(task, **arrays, drives=drives, delay=archive.array("delay", 1).item())
        is_physical = (model.least_inertia > 0).all() and all(
            each.gain > 0 <= min(each) for each in drives
        )
        if not (is_physical and 0 <= model.delay <= MAX_DELAY):
            raise ValueError("its inertias, its drives or its delay are impossible")
        return model


def sample_poses(task: Task, count: int = 24) -> Floats:
    """(count, joints): the start, the goal, and poses spread over the joints' travel."""
    lowest = map_start(task)
    poses = lowest + task.travel * np.random.default_rng(0).random((count, len(task.joints)))
    poses[:2] = task.start, task.goal_pose
    return poses


def map_start(task: Task) -> Floats:
    """(joints,) the position of each map's first cell. The map spans the joint's travel."""
    bounded = np.isfinite(task.limits).all(axis=1)
    return np.where(bounded, task.limits[:, 0], task.start - task.travel / 2)


def map_range(task: Task) -> Floats:
    """(joints, 2) the positions that each map spans."""
    return map_start(task)[:, None] + np.outer(task.travel, [0, 1])


def skeleton(task: Task, inertials: Floats, springs: Floats) -> Bodies:
    """The kernels' records, with the task's geometry and the given (bodies, 10) and (joints, 2)."""
    tree = rigid_bodies(task.robot)
    records = np.zeros(len(tree) + 1, BODY)
    records["axes"][-1], records["acceleration"][-1, 5] = np.eye(3), GRAVITY
    records["joint"][-1] = len(task.joints)
    bodies, joints = records[:-1], records[: len(task.joints)]
    bodies["parent"] = [body.parent for body in tree]
    bodies["slider"] = [body.joint.kind == "slider" for body in tree]
    bodies["joint"], bodies["ratio"], _ = zip(
        *(coupling(task.robot, body.joint) for body in tree), strict=True
    )
    bodies["nth"] = np.argsort([task.robot.joints.index(body.joint) for body in tree])
    joints["actuator"], joints["spring"] = -1, springs
    joints["actuator"][task.driven] = range(len(task.driven))
    bodies["mount_axes"] = [body.mount[:3, :3].T for body in tree]
    bodies["mount_origin"] = [body.mount[:3, 3] for body in tree]
    joints["map_start"], joints["map_span"] = map_start(task), task.travel
    joints["map_wraps"] = ~task.sliders & np.isinf(task.limits).any(axis=1)
    bodies["mass"], bodies["moment"] = inertials[:, 0], inertials[:, 1:4]
    bodies["inertia"] = inertials[:, 4 + _SYMMETRIC]
    return records
