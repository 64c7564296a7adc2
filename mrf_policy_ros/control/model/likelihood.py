"""The prediction-error method: Gauss-Newton on the likelihood of a Kalman filter's innovations.

No encoder is differentiated, and rows may be unevenly spaced.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.drive_unknowns import DriveUnknown
from mrf_policy_ros.control.model.integration import working_space
from mrf_policy_ros.control.model.kalman import differentiate_filter, run_filter
from mrf_policy_ros.control.model.maps import JointMap
from mrf_policy_ros.control.model.newton_euler import MAP_CELLS
from mrf_policy_ros.control.model.rigid_body import STEP, RigidBodyModel
from mrf_policy_ros.control.model.segments import Segment
from mrf_policy_ros.control.model.unknowns import Unknowns
from mrf_policy_ros.control.task import states_at

HORIZON = 0.3  # s over which `prediction_error` is measured
_FINE_STEP = 0.005  # s


class FilterPass:
    """The Kalman filter's pass over one segment."""

    def __init__(self, model: RigidBodyModel, noise: Floats, segment: Segment) -> None:
        stamps, positions, readings = segment.stamps, segment.positions, segment.readings
        steps, joints = len(stamps) - 1, positions.shape[1]
        speeds = (positions[1] - positions[0]) / (stamps[1] - stamps[0])
        self.segment = segment
        self.states = np.tile(states_at(positions[0], speeds), (steps + 1, 1))
        self.predictions = np.empty((steps, 2 * joints))
        self.jacobians = np.empty((steps, 2 * joints, 3 * joints))
        self.updates = np.empty((steps, readings.shape[1], 2 * joints + 2))
        spreads = states_at(noise[0], model.task.travel)
        if segment.has_velocities:
            self.states[0, 1::2], spreads[1::2] = readings[0, joints:], noise[2]
        covariance = np.diag(spreads**2)
        sharp, step = model.bodies, STEP
        if segment.has_velocities:  # they show stiction, which soft friction could only overstate
            sharp, step = model.bodies_for(_FINE_STEP / 2), _FINE_STEP
        self.cost = run_filter(
            *(
                sharp,
                step,
                model.bodies,
                stamps,
                readings,
                segment.sent + model.delay,
                segment.commands,
            ),
            *(noise, covariance, self.states, self.predictions, self.jacobians, self.updates),
            working_space(),
        )
        self.midpoints = (self.states[:-1] + self.predictions) / 2
        self._is_read = np.isfinite(readings[1:])
        self.innovations = np.divide(*self.updates[self._is_read, -2:].T)

    def regressor(self, unknowns: Unknowns, model: RigidBodyModel) -> Floats:
        stamps = self.segment.stamps
        dt = np.diff(stamps)[:, None]
        accelerations = (self.predictions - self.states[:-1])[:, 1::2] / dt
        acting = self.segment.command_at(stamps - model.delay - 1e-9)
        commands = self.segment.command_at((stamps[1:] + stamps[:-1]) / 2 - model.delay)
        rates = np.diff(acting, axis=0) / dt
        return unknowns.regressor(model, self.midpoints, accelerations, (commands, rates))

    def slopes(self, regressor: Floats) -> Floats:
        """(innovations, unknowns)."""
        _, joints, count = regressor.shape
        slopes, space = np.empty((*self._is_read.shape, count)), np.zeros((2, 2 * joints, count))
        differentiate_filter(self.jacobians, self.updates, regressor, slopes, space)
        return slopes[self._is_read]


@dataclass(frozen=True, eq=False)
class LikelihoodFit:
    """One point of the search, and what is known there."""

    segments: Sequence[Segment]
    unknowns: Unknowns
    vector: Floats
    noise: Floats

    @cached_property
    def model(self) -> RigidBodyModel:
        return self.unknowns.model(self.vector)

    @cached_property
    def passes(self) -> list[FilterPass]:
        return [FilterPass(self.model, self.noise, segment) for segment in self.segments]

    @cached_property
    def cost(self) -> float:
        cost = sum(each.cost for each in self.passes) + self.unknowns.prior(self.vector)[0]
        return cost if np.isfinite(cost) else np.inf

    @cached_property
    def quadratic(self) -> tuple[Floats, Floats, Floats]:
        """The innovations' slopes, and the cost's Gauss-Newton Hessian and gradient."""
        regressors = ((each, each.regressor(self.unknowns, self.model)) for each in self.passes)
        slopes = np.concatenate([each.slopes(regressor) for each, regressor in regressors])
        _, precision = self.unknowns.prior(self.vector)
        gradient = self._innovations() @ slopes + precision @ self.vector
        return slopes, slopes.T @ slopes + precision, gradient

    def descended(self, iterations: int) -> "LikelihoodFit":
        fit = self
        for _ in range(iterations):
            before, fit = fit.cost, fit.stepped().with_likelier_noise(1.0)
            if not before - fit.cost > 1.0:
                break
        return fit

    def with_likelier_noise(self, joints: Floats | float) -> "LikelihoodFit":
        """Tries less, then more, of unmodelled effort on the joints marked 1."""
        for factor in (0.4, 2.5):
            noise = self.noise.copy()
            noise[1] *= factor**joints
            trial = replace(self, noise=noise)
            if trial.cost < self.cost - 1.0:
                return trial
        return self

    def with_map(self, added: JointMap) -> "LikelihoodFit":
        unknowns = replace(self.unknowns, maps=(*self.unknowns.maps, added))
        return replace(self, unknowns=unknowns, vector=np.append(self.vector, np.zeros(MAP_CELLS)))

    def with_drives(self, guess: RigidBodyModel, freed: Sequence[DriveUnknown]) -> "LikelihoodFit":
        """With `guess` in place of the unknowns' own, and further numbers of drives to find."""
        at, unknowns = self.unknowns.delay_index + 1 + len(self.unknowns.drives), self.unknowns
        unknowns = replace(unknowns, guess=guess, drives=(*unknowns.drives, *freed))
        return replace(
            self, unknowns=unknowns, vector=np.insert(self.vector, at, np.zeros(len(freed)))
        )

    def evidence(self, candidates: Sequence[JointMap]) -> list[tuple[float, JointMap]]:
        """For each map, given that the present unknowns may adjust to it."""
        if self.cost == np.inf:
            return [(-np.inf, candidate) for candidate in candidates]
        slopes, hessian, gradient = self.quadratic
        rated = []
        for candidate in candidates:
            own = np.concatenate(
                [
                    each.slopes(candidate.regressor(self.model, each.midpoints))
                    for each in self.passes
                ]
            )
            shared = own.T @ slopes
            absorbed = np.linalg.solve(hessian, shared.T).T
            slope = self._innovations() @ own - absorbed @ gradient
            rated.append(candidate.best_scaled(own.T @ own - absorbed @ shared.T, slope))
        return rated

    def prediction_error(self, model: RigidBodyModel) -> Floats:
        """(joints,) the mean, HORIZON ahead of the filter's estimates."""
        errors = []
        for each in self.passes:
            segment, stamps = each.segment, each.segment.stamps
            for row in range(5, len(stamps) - 1, 20):
                end = min(np.searchsorted(stamps, stamps[row] + HORIZON - 1e-6), len(stamps) - 1)
                times = stamps[[row, end]]
                ahead = model.simulate(each.states[row], times, segment.sent, segment.commands)
                errors.append(np.abs(ahead[-1, ::2] - segment.positions[end]))
        return np.fmin(errors, model.task.travel).mean(axis=0)  # fmin drops NaN too

    def peak_efforts(self) -> Floats:
        """(actuators,) the greatest that the model's drives gave."""
        model, efforts = self.model, []
        for each in self.passes:
            commands = each.segment.command_at(each.segment.stamps - model.delay)
            efforts.append(model.motor_efforts(commands, each.states)[0][5:])
        return np.abs(np.concatenate(efforts)).max(axis=0)

    def stepped(self) -> "LikelihoodFit":
        if self.cost == np.inf:
            return self
        step = self.unknowns.minimum(*self.quadratic[1:], self.vector) - self.vector
        for share in (1.0, 0.4, 0.1):
            trial = replace(self, vector=self.vector + share * step)
            if trial.cost < self.cost:
                return trial
        return self

    def _innovations(self) -> Floats:
        return np.concatenate([each.innovations for each in self.passes])
