"""A mechanism's policy: its model, and its plan if one reaches the goal."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.exploration.explorer import Explorer
from mrf_policy_ros.control.log import checked_rows, checked_times
from mrf_policy_ros.control.model.conversion import effort_model
from mrf_policy_ros.control.model.identification import Identification
from mrf_policy_ros.control.model.newton_euler import MAX_JOINTS
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel, map_start
from mrf_policy_ros.control.model.scales import Scales
from mrf_policy_ros.control.planners.trajectory.cost import MotionCost
from mrf_policy_ros.control.planners.trajectory.mpc import MPCProblem
from mrf_policy_ros.control.planners.trajectory.tracking import Tracker
from mrf_policy_ros.control.planners.trajectory.trajectory import Trajectory
from mrf_policy_ros.control.policy import ControlPolicy, Feedback, finite_vector
from mrf_policy_ros.control.report import describe_model, describe_plan
from mrf_policy_ros.control.rig.homing import HomingFeedback
from mrf_policy_ros.control.task import Task, states_at
from mrf_policy_ros.storage.archive import Archive


@dataclass(frozen=True, eq=False, kw_only=True)
class MechanismPolicy(ControlPolicy):
    """With no trajectory it explores, and with no fit it does so by the URDF."""

    kind: ClassVar[str] = "mechanism_policy"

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

    def _feedback(self, task: Task, rng: np.random.Generator | None) -> Feedback:
        if self.fitted and self.trajectory:
            noise = self.fitted.by_effort.noise
            return Tracker(task, self._scales, noise, self._recovery, self.trajectory)
        return Explorer(task, self._scales, rng or self._rng, bool(self.fitted or self.drives))

    def _homing_feedback(self, task: Task) -> Feedback:
        """A wheel, whose position the goal leaves out, comes to rest anywhere."""
        noise = self.fitted.by_effort.noise if self.fitted else None
        return HomingFeedback(task, self._scales, noise, self._homing)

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
        model, task = self.dynamics, self.task
        parameters = {"delay": np.array([model.delay])}
        for joint, (name, low) in enumerate(zip(task.joints, map_start(task), strict=True)):
            parameters |= {
                f"{name}_inertial": model.inertials[joint],
                f"{name}_rotor": model.rotor[[joint]],
                f"{name}_damping": model.damping[[joint]],
                f"{name}_friction": np.maximum(
                    model.friction[joint] + model.friction_map[joint], 0
                ),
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
        return Archive(self.kind, meta | weights | self.run_meta(), arrays)

    @classmethod
    def from_archive(cls, archive: Archive) -> "MechanismPolicy":
        return cls(**cls._fields(archive))

    @classmethod
    def _fields(cls, archive: Archive) -> dict[str, Any]:
        task = Task.from_dict(archive.meta["task"])
        movable = tuple(joint.name for joint in task.robot.movable)
        if movable != task.joints or not 0 < len(task.actuators) <= len(movable) <= MAX_JOINTS:
            raise ValueError("its task does not fit its robot")
        planned = "plan_states" in archive.arrays
        fitted = planned or "inertials" in archive.arrays
        fit = Identification.from_archive(archive, task) if fitted else None
        return dict(
            task=task,
            fitted=fit,
            trajectory=Trajectory.from_archive(archive, fit.by_effort.model.task)
            if fit and planned
            else None,
            seed=abs(int(archive.meta["seed"])),
            warnings=tuple(map(str, archive.meta["warnings"])),
            **cls.run_fields(archive),
        )

    @cached_property
    def _rng(self) -> np.random.Generator:
        """Shared by its controllers, so that no two episodes are the same."""
        return np.random.default_rng(self.seed)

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
