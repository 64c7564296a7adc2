"""A mechanism's policy: its model, and its plan if one reaches the goal."""

import contextlib
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.controller import Controller, Feedback, finite_vector
from mrf_policy_ros.control.exploration.explorer import Explorer
from mrf_policy_ros.control.log import checked_rows, checked_times
from mrf_policy_ros.control.model.conversion import effort_model
from mrf_policy_ros.control.model.identification import Identification
from mrf_policy_ros.control.model.local import DriveEstimate, LocalModel
from mrf_policy_ros.control.model.newton_euler import MAX_JOINTS
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel, map_start
from mrf_policy_ros.control.model.scales import Scales
from mrf_policy_ros.control.planners.trajectory.cost import MotionCost
from mrf_policy_ros.control.planners.trajectory.mpc import MPCProblem
from mrf_policy_ros.control.planners.trajectory.tracking import Tracker
from mrf_policy_ros.control.planners.trajectory.trajectory import Trajectory
from mrf_policy_ros.control.progress import Progress
from mrf_policy_ros.control.report import describe_model, describe_plan
from mrf_policy_ros.control.rig.homing import HomingFeedback
from mrf_policy_ros.control.task import Task, states_at
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.robots.robot import Robot
from mrf_policy_ros.storage.archive import Archive, Saved


@dataclass(frozen=True, eq=False, kw_only=True)
class MechanismPolicy(Saved):
    """With no trajectory it explores, and with no fit it does so by the URDF."""

    kind: ClassVar[str] = "mechanism_policy"

    task: Task  # the one that it was learned for
    fitted: Identification | None = None
    exploration: float = 0.0  # the spread of the noise that an episode adds to its efforts
    progress: Progress = Progress()  # noqa: RUF009 (it is frozen)
    warnings: tuple[str, ...] = ()  # what its learner wants the user to know
    drives: DriveEstimate | None = None  # from the rig check, until there is a fit; never saved
    trajectory: Trajectory | None = None
    seed: int = 0  # of its exploration

    @cached_property
    def dynamics(self) -> RigidBodyModel:
        return self.fitted.model if self.fitted else RigidBodyModel.from_urdf(self.task)

    @property
    def is_learned(self) -> bool:
        return self.trajectory is not None

    @property
    def is_fitted(self) -> bool:
        return self.fitted is not None

    @property
    def robot(self) -> Robot:
        """To draw."""
        return self.task.robot

    def controller(
        self, rng: np.random.Generator | None = None, task: Task | None = None
    ) -> Controller:
        """A new one for each episode. `task` may give other limits, wiring and goal."""
        converter = self.local_model(task or self.task).converter()
        feedback = self._feedback(converter.effort_task, rng)
        ours, asked = self.task.objective, converter.task.objective
        is_same = np.array_equal(ours.goal, asked.goal, equal_nan=True)
        if not (is_same or ours.motion or asked.motion):
            with contextlib.suppress(InputError):  # then the next plan is made for it
                feedback.move_goal(asked)
        return Controller(feedback, converter)

    def homing(self, task: Task) -> Controller:
        """Settles the plant to the task's start, from anywhere. A wheel comes to rest anywhere."""
        converter = self.local_model(task).converter()
        noise = self.fitted.by_effort.noise if self.fitted else None
        return Controller(
            HomingFeedback(converter.effort_task, self._scales, noise, self._homing), converter
        )

    def local_model(self, task: Task) -> LocalModel:
        """The physics by which to check a rig, watch it and stop it."""
        return LocalModel(task, self._best_model, self.is_fitted, self.drives is not None)

    def value(self, state: Floats) -> float | None:
        return None

    def _feedback(self, task: Task, rng: np.random.Generator | None) -> Feedback:
        if self.fitted and self.trajectory:
            noise = self.fitted.by_effort.noise
            return Tracker(task, self._scales, noise, self._recovery, self.trajectory)
        return Explorer(task, self._scales, rng or self._rng, bool(self.fitted or self.drives))

    def simulate(
        self, positions: ArrayLike, velocities: ArrayLike, times: ArrayLike, efforts: ArrayLike
    ) -> Floats:
        """The model's positions (times, joints), from the given ones at the first of `times`.

        Each row of commands, `efforts`, is sent at its time. The first was sent before, too.
        """
        task, wiring, times = self.task, self.task.wiring, checked_times(times)
        state = states_at(
            wiring.positions(finite_vector("positions", positions, task.joints)[wiring.sources]),
            wiring.velocities(finite_vector("velocities", velocities, task.joints)[wiring.sources]),
        )
        sent = task.task_commands(checked_rows("efforts", efforts, times, list(task.actuators)))
        states = self.dynamics.simulate(state, times, times[: len(sent)], sent)
        return wiring.readings(states[:, ::2])[:, np.argsort(wiring.sources)]

    def parameters(self) -> dict[str, Floats]:
        """What was learned, by name, in SI units."""
        model, task = self.dynamics, self.task
        parameters = {"delay": np.array([model.delay])}
        for joint, (name, low) in enumerate(zip(task.joints, map_start(task), strict=True)):
            parameters |= {
                f"{name}_inertial": model.inertials[joint],
                f"{name}_rotor": model.rotor[[joint]],
                f"{name}_damping": model.damping[[joint]],
                f"{name}_friction": model.dry_friction[joint],
                f"{name}_bias": model.load_map[joint],
                f"{name}_range": np.array([low, low + task.travel[joint]]),
            }
        for (name, actuator), drive in zip(task.actuators.items(), model.drives, strict=True):
            for field in actuator.unknowns or ("dead_band",) * bool(drive.dead_band):
                parameters[f"{name}_{field}"] = np.array([getattr(drive, field)])
        return parameters

    def describe(self) -> str:
        lines = [
            *describe_model(self.task, self.fitted),
            *self.task.describe_objective(),
            describe_plan(self.trajectory),
        ]
        return "\n".join([*lines, *self.warnings])

    def to_archive(self) -> Archive:
        meta = {"task": self.task.as_dict(), "seed": self.seed, "warnings": self.warnings}
        arrays = self.fitted.to_arrays() if self.fitted else {}
        arrays |= self.trajectory.to_arrays() if self.trajectory else {}
        weights = {"cost_weights": MotionCost.of(self._scales).weights}
        run = {"exploration": self.exploration, "progress": asdict(self.progress)}
        return Archive(self.kind, meta | weights | run, arrays)

    @classmethod
    def from_archive(cls, archive: Archive) -> "MechanismPolicy":
        return cls(**cls._fields(archive))

    @classmethod
    def _fields(cls, archive: Archive) -> dict[str, Any]:
        task = Task.from_dict(archive.meta["task"])
        movable = tuple(joint.name for joint in task.robot.movable)
        if movable != task.joints or not 0 < len(task.actuators) <= len(movable) <= MAX_JOINTS:
            raise ValueError("its task does not fit its robot")
        if not 0 <= archive.meta["exploration"] < np.inf:
            raise ValueError(f"exploration is {archive.meta['exploration']}")
        planned = "plan_states" in archive.arrays
        fitted = planned or "inertials" in archive.arrays
        fit = Identification.from_archive(archive, task) if fitted else None
        return dict(  # noqa: C408 (they are keyword arguments)
            task=task,
            fitted=fit,
            trajectory=Trajectory.from_archive(archive, fit.by_effort.model.task)
            if fit and planned
            else None,
            seed=abs(int(archive.meta["seed"])),
            warnings=tuple(map(str, archive.meta["warnings"])),
            exploration=float(archive.meta["exploration"]),
            progress=Progress.from_archive(archive),
        )

    @cached_property
    def _rng(self) -> np.random.Generator:
        """Shared by its controllers, so that no two episodes are the same."""
        return np.random.default_rng(self.seed)

    @cached_property
    def _best_model(self) -> RigidBodyModel:
        return self.drives.applied(self.dynamics) if self.drives else self.dynamics

    @cached_property
    def _scales(self) -> Scales:
        return Scales(effort_model(self._best_model))

    @cached_property
    def _homing(self) -> MPCProblem:
        return MPCProblem.towards(self._scales, self._scales.start)

    @cached_property
    def _recovery(self) -> MPCProblem:
        """Straight to the goal, if that needs no swing; or else to the start."""
        scales = self._scales
        if scales.needs_no_swing and not self.task.objective.motion:
            return MPCProblem.towards(scales, scales.goal)
        return self._homing
