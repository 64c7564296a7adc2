"""What a fit may change, and what is believed of it beforehand.

The unknowns are one vector, in units of their prior's spread and zero at the URDF: directions in
the inertial parameters and the springs, then each joint's rotor, damping and friction, the delay,
the drives' numbers, and any maps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.drive_unknowns import DriveUnknown, changed_drives, effort_slopes
from mrf_policy_ros.control.model.integration import inverse_dynamics
from mrf_policy_ros.control.model.maps import JointMap
from mrf_policy_ros.control.model.newton_euler import MAP_CELLS, Bodies
from mrf_policy_ros.control.model.rigid_body import (
    MAX_DELAY,
    RigidBodyModel,
    inertial_parameters,
    sample_poses,
    skeleton,
    states_at,
)
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.robots.bodies import RigidBody, rigid_bodies

_PER_JOINT = ("rotor", "damping", "friction")
_DELAY_SPREAD = 0.05  # s
_SPRING_RATE = 20.0  # rad/s at which an unstated spring may swing its joint; 100 Hz can follow it


@dataclass(frozen=True, eq=False)
class Unknowns:
    guess: RigidBodyModel
    directions: Floats  # (count, bodies, 12): of the inertial parameters, then of a joint's spring
    probes: tuple[Bodies, ...]  # for each direction, bodies with those parameters
    spreads: Floats  # (3 * joints + 1,) of _PER_JOINT and the delay
    most_friction: Floats  # (joints,)
    drives: tuple[DriveUnknown, ...] = ()
    maps: tuple[JointMap, ...] = ()

    @classmethod
    def around(
        cls, urdf: RigidBodyModel, peaks: Floats, scale: float = 1.0, sprung: Sequence[int] = ()
    ) -> "Unknowns":
        """`peaks` (actuators,) are the greatest efforts sent. `scale` multiplies every mass.

        The `sprung` joints may have a spring of which the URDF says nothing.
        """
        task, guess = urdf.task, replace(urdf, inertials=scale * urdf.inertials)
        inertial = np.pad(scale * _identifiable(urdf), [(0, 0), (0, 0), (0, 2)])
        directions = np.array([*inertial, *_spring_directions(guess, sprung)])
        inertia = guess.least_inertia
        # A motor may be geared, and stiff; a bearing is neither.
        spreads = np.array([0.05 * inertia, 2 * inertia, 0.1 * guess.typical_efforts])
        spreads[:2, task.driven] *= 10
        spreads += [guess.rotor, guess.damping, guess.friction]
        # Only the ratios of these to its drive's gains show, and those are left free.
        spreads[:2, task.following] *= 1e-3
        probes = tuple(skeleton(task, *_parts(task, each)) for each in directions)
        # Any friction explains a joint that never moved, so it gets about the least that does.
        most_friction = guess.weights + guess.friction
        most_friction[task.driven] += peaks
        most_friction = np.maximum(most_friction, 0.1 * spreads[2])
        return cls(guess, directions, probes, np.append(spreads, _DELAY_SPREAD), most_friction)

    def __len__(self) -> int:
        return self._first_cell + MAP_CELLS * len(self.maps)

    @property
    def delay_index(self) -> int:
        return len(self.directions) + len(self.spreads) - 1

    @property
    def _first_cell(self) -> int:
        return self.delay_index + 1 + len(self.drives)

    @cached_property
    def bounds(self) -> Floats:
        """(2, unknowns): nothing on a joint is negative, nor is the delay."""
        bounds = np.outer([-np.inf, np.inf], np.ones(len(self)))
        bounds[0, len(self.directions) : self.delay_index + 1] = -self._means / self.spreads
        highest = np.append(self.most_friction - self.guess.friction, MAX_DELAY)
        last = slice(self.delay_index + 1 - len(highest), self.delay_index + 1)
        bounds[1, last] = highest / self.spreads[-len(highest) :]
        bounds[0, self._first_cell :] = np.repeat([m.lowest for m in self.maps], MAP_CELLS)
        for column, each in enumerate(self.drives, self.delay_index + 1):
            bounds[:, column] = each.lowest, each.highest
        return bounds

    @cached_property
    def _means(self) -> Floats:
        return np.append([getattr(self.guess, name) for name in _PER_JOINT], 0.0)

    def model(self, vector: Floats) -> RigidBodyModel:
        along, others, numbers, cells = self._split(vector)
        values = np.maximum(self._means + self.spreads * others, 0.0)
        fields: dict[str, Any] = dict(zip(_PER_JOINT, values[:-1].reshape(3, -1), strict=True))
        fields["load_map"], fields["friction_map"] = np.zeros((2, *self.guess.load_map.shape))
        for each, row in zip(self.maps, cells, strict=True):
            fields[each.name][each.joint] = each.scale * row
        inertials, springs = _parts(self.guess.task, np.tensordot(along, self.directions, 1))
        fields["inertials"] = self.guess.inertials + inertials
        fields["springs"] = self.guess.springs + springs
        delay = min(float(values[-1]), MAX_DELAY)
        drives = changed_drives(self.guess.drives, self.drives, numbers)
        return replace(self.guess, drives=drives, delay=delay, **fields)

    def prior(self, vector: Floats) -> tuple[float, Floats]:
        """Its energy at `vector`, and the precision of a zero-mean Gaussian with the same slope."""
        gaussian, cells = vector[: self._first_cell], self._split(vector)[-1]
        fields = [each.prior(row) for each, row in zip(self.maps, cells, strict=True)]
        energy = gaussian @ gaussian / 2 + sum(energy for energy, _ in fields)
        blocks = (precision for _, precision in fields)
        return float(energy), block_diag(np.eye(len(gaussian)), *blocks)

    def regressor(
        self,
        model: RigidBodyModel,
        states: Floats,
        accelerations: Floats,
        acting: tuple[Floats, Floats] | None = None,
    ) -> Floats:
        """(rows, joints, unknowns): the effort that a unit of each unknown takes from each joint.

        `acting` is the commands (rows, actuators) and their rates, without which the delay and the
        drives count for nothing.
        """
        rows, joints = accelerations.shape
        speeds = states[:, 1::2]
        slip = model.slip(speeds)
        others = np.zeros((rows, joints, len(self.spreads)))
        for kind, values in enumerate((accelerations, speeds, slip)):
            others[:, range(joints), kind * joints + np.arange(joints)] = values
        numbers, driven = np.zeros((rows, joints, len(self.drives))), model.task.driven
        if acting:
            slopes = effort_slopes(model, acting[0], states)
            others[:, driven, -1] = slopes["command"] * acting[1]
            for column, (actuator, field, spread, *_) in enumerate(self.drives):
                numbers[:, driven[actuator], column] = -spread * slopes[field][:, actuator]
        maps = (each.regressor(model, states) for each in self.maps)
        blocks = [
            _efforts(self.probes, states, accelerations),
            others * self.spreads,
            numbers,
            *maps,
        ]
        return np.ascontiguousarray(np.concatenate(blocks, axis=2))

    def minimum(self, hessian: Floats, gradient: Floats, vector: Floats) -> Floats:
        """Of a quadratic about `vector`. An unknown that would pass its bound is held there."""
        step, held = np.zeros(len(self)), np.zeros(len(self), bool)
        while True:
            free = ~held
            slope = gradient[free] + hessian[np.ix_(free, held)] @ step[held]
            step[free] = -np.linalg.solve(hessian[np.ix_(free, free)], slope)
            passed = free & ((vector + step < self.bounds[0]) | (vector + step > self.bounds[1]))
            step = np.clip(vector + step, *self.bounds) - vector
            if not passed.any():
                return vector + step
            held |= passed

    def _split(self, vector: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        ends = [len(self.directions), self.delay_index + 1, self._first_cell]
        along, others, numbers, cells = np.split(vector, ends)
        return along, others, numbers, cells.reshape(-1, MAP_CELLS)


def _efforts(probes: tuple[Bodies, ...], states: Floats, accelerations: Floats) -> Floats:
    """(rows, joints, probes)."""
    efforts = np.empty((len(probes), *accelerations.shape))
    for probe, filled in zip(probes, efforts, strict=True):
        inverse_dynamics(probe, states, accelerations, filled)
    return efforts.transpose(1, 2, 0)


def _parts(task: Task, direction: Floats) -> tuple[Floats, Floats]:
    return direction[:, :10], direction[: len(task.joints), 10:]


def _spring_directions(guess: RigidBodyModel, sprung: Sequence[int]) -> Iterator[Floats]:
    """For each joint that has a spring, its stiffness about the start and its effort there."""
    task, spreads = guess.task, guess.springs[:, 0] / 2
    spreads[list(sprung)] = (_SPRING_RATE**2 * guess.least_inertia)[list(sprung)]
    for joint in np.flatnonzero(spreads):
        for terms in ([1.0, -task.start[joint]], [0.0, task.tolerance[joint]]):
            direction = np.zeros((len(guess.inertials), 12))
            direction[joint, 10:] = spreads[joint] * np.array(terms)
            yield direction


def _identifiable(urdf: RigidBodyModel) -> Floats:
    """The prior's directions that change the motion at all: the base parameters."""
    task = urdf.task
    factor = block_diag(*map(_inertial_spread, rigid_bodies(task.robot)))
    directions = factor.reshape(len(factor), -1, 10)
    poses = sample_poses(task, 60)
    speeds, accelerations = 3 * np.random.default_rng(0).normal(size=(2, *poses.shape))
    probes = tuple(skeleton(task, direction, 0 * urdf.springs) for direction in directions)
    efforts = _efforts(probes, states_at(poses, speeds), accelerations)
    efforts = (efforts / urdf.typical_efforts[:, None]).reshape(-1, len(probes))
    _, sizes, axes = np.linalg.svd(efforts, full_matrices=False)
    return np.tensordot(axes[sizes > 1e-4 * sizes[0]], directions, 1)


def _inertial_spread(body: RigidBody) -> Floats:
    """(causes, 10): what one deviation of each usual error does to a body's parameters.

    The mass is off by half, the centre by a third, the inertia wholly, and anything by a tenth.
    """
    given = body.inertial
    parameters = inertial_parameters(given)
    further = inertial_parameters(replace(given, centre=1.3 * given.centre)) - parameters
    wider = inertial_parameters(replace(given, inertia=2 * given.inertia)) - parameters
    length = np.sqrt(abs(parameters[[4, 7, 9]].sum()) / 2 / given.mass) + 1e-3
    shares = [2.0] * 3 if body.guessed else [0.1, 0.1, 1.0 if body.doubted else 0.1]
    anything = np.repeat(given.mass * np.array(shares) * length ** np.arange(3), [1, 3, 6])
    return np.vstack([parameters / 2, further, wider, np.diag(anything)])
