"""The cart-pole's policies, which give a force for any state. All else is a mechanism's."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.controller import Feedback, finite_vector
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.joint_space import wrapped
from mrf_policy_ros.control.model.batched import BatchedModel
from mrf_policy_ros.control.model.learned.model import LearnedDynamics
from mrf_policy_ros.control.model.observer import Observer
from mrf_policy_ros.control.model.rigid_body import MAX_DELAY
from mrf_policy_ros.control.objectives.objective import Objective
from mrf_policy_ros.control.planners.grid import GridPlan, LookaheadPolicy
from mrf_policy_ros.control.planners.trajectory.regulator import Regulation
from mrf_policy_ros.control.policy import MechanismPolicy
from mrf_policy_ros.control.rig.limiter import Limiter
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.robots.robot import Robot
from mrf_policy_ros.storage.archive import Archive
from mrf_policy_ros.tasks.cartpole.cost import Shaping, SwingUpCost
from mrf_policy_ros.tasks.cartpole.robot import Sizes, cartpole_robot
from mrf_policy_ros.tasks.cartpole.settings import CartPole, PlannerSettings

COORDINATES = ("x", "v", "theta", "omega")
_REPORTED_CELLS = 20
_END_ZONE = 0.9  # of the half length, beyond which the force always points inwards
_FURTHEST_PLACE = 0.7  # of the half length
# To hold a place, tuned on the paper's plant: the weights, its furthest aim in large excursions,
# and the cost to go below which the pole counts as caught.
_HOLDING, _STRIDE, _CAUGHT = Regulation(1.0, 1.0, 0.5), 0.6, 6.0
_STRONGEST = 2.0  # times the guess; a motor that proves stronger still explores no harder


@dataclass(frozen=True, eq=False, kw_only=True)
class CartPolePolicy(MechanismPolicy):
    """This one has learned nothing: it is a spring towards mid-track, under random pushes."""

    kind: ClassVar[str] = "cartpole_unplanned"

    model: BatchedModel | LearnedDynamics | None = None  # through which it looks ahead

    @cached_property
    def rig(self) -> CartPole:
        return CartPole.of(self.task)

    @property
    def is_learned(self) -> bool:
        return type(self) is not CartPolePolicy

    @cached_property
    def robot(self) -> Robot:
        sizes = Sizes.of(BatchedModel.of(self.dynamics))
        return cartpole_robot(self.task.joints, sizes, self.rig.track_half_length)

    def act(self, observation: ArrayLike, previous_action: ArrayLike | None = None) -> Floats:
        """The force (1,) in N for (x, v, theta, omega). The last force lets it allow for delay."""
        previous = 0.0 if previous_action is None else previous_action
        state = finite_vector("observation", observation, COORDINATES)
        return self.feedback(state, finite_vector("previous_action", previous, ["force"])[None])

    def feedback(self, state: Floats, sent: Floats, place: float = math.nan) -> Floats:
        """Like `act`, given the last few forces (k, 1), newest first, and where to balance."""
        limit = self.rig.max_force
        return np.array([min(max(self._force(state, sent, place), -limit), limit)])

    def _force(self, state: Floats, sent: Floats, place: float) -> float:
        x, v = state[:2]
        return float(-self.rig.max_force * (x / self.rig.track_half_length / 2 + v / 6))

    def _after_delay(self, state: Floats, sent: Floats) -> Floats:
        """Where the plant will be when a force sent now takes hold."""
        model, period = self.model, self.task.control_period
        if model is None:
            return state
        for age in reversed(range(math.ceil(model.delay / period))):
            force, held = sent[min(age, len(sent) - 1)], min(model.delay - age * period, period)
            state = model.step(state[None], force[None], held).states[0]
        return state

    def _feedback(self, task: Task, rng: np.random.Generator | None) -> Feedback:
        return StateFeedback(self, task, rng or self._rng)

    def parameters(self) -> dict[str, Floats]:
        if not isinstance(model := self.model, BatchedModel):
            return model.parameters() if model else {}
        friction = model.cells.repeat(_REPORTED_CELLS).reshape(_REPORTED_CELLS, -1).mean(axis=1)
        named = {**Sizes.of(model)._asdict(), "delay": model.delay, "friction": friction}
        return {name: np.atleast_1d(value) for name, value in named.items()}

    def describe(self) -> str:
        return self._described("Cart-pole explorer: it has learned nothing yet")

    def _described(self, title: str, *details: str) -> str:
        limits = ", ".join(f"{name} {value:g}" for name, value in self.rig.as_dict().items())
        lines = [
            title,
            f"episodes: {self.progress.episodes}",
            f"task: {limits}",
            *self.task.describe_objective(),
            *details,
        ]
        delay = f"delay {1000 * self.model.delay:.0f} ms" if self.model else ""
        if isinstance(self.model, LearnedDynamics):
            lines += [f"model: learned without equations, {delay}"]
            lines += self.model.describe(COORDINATES)
        elif self.model:
            cart, pole, length, *_ = Sizes.of(self.model)
            cells = CartPolePolicy.parameters(self)["friction"].round(1)
            lines += [
                f"model: cart {cart:.2f} kg, pole {pole:.2f} kg at {length:.3f} m, {delay}",
                f"friction along the track, N: {' '.join(f'{cell:.3g}' for cell in cells)}",
            ]
        return "\n".join([*lines, *self.warnings])

    def to_archive(self) -> Archive:
        archive, (meta, arrays) = super().to_archive(), self._saved()
        arrays |= self.model.to_arrays() if self.model else {}
        if isinstance(self.model, LearnedDynamics):  # its delay is not the rigid bodies'
            arrays["learned_delay"] = arrays.pop("delay")
        return replace(archive, meta={**archive.meta, **meta}, arrays={**archive.arrays, **arrays})

    def _saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """What a subclass adds to the archive's meta and arrays."""
        return {}, {}

    @classmethod
    def _fields(cls, archive: Archive) -> dict[str, Any]:
        fields = super()._fields(archive)
        if fields["task"].sliders.tolist() != [True, False]:
            raise ValueError("its task is no cart-pole")
        CartPole.of(fields["task"])
        if "batched_series" in archive.arrays:
            fields["model"] = BatchedModel.from_archive(archive)
        elif "substep" in archive.arrays:
            own = replace(
                archive, arrays={**archive.arrays, "delay": archive.arrays["learned_delay"]}
            )
            fields["model"] = LearnedDynamics.from_archive(own, len(COORDINATES))
        return fields


def candidate_forces(rig: CartPole) -> list[Floats]:
    """Those (A, 1) that the look-ahead tries at its first step, and at its second."""
    return [rig.max_force * np.linspace(-1, 1, count)[:, None] for count in (61, 25)]


@dataclass(frozen=True, eq=False, kw_only=True)
class PlannerPolicy(CartPolePolicy):
    """Algorithm 2's values and labels, refined by two steps of look-ahead."""

    kind: ClassVar[str] = "cartpole_grid"

    settings: PlannerSettings
    cost: SwingUpCost
    plan: GridPlan

    @cached_property
    def _lookahead(self) -> LookaheadPolicy:
        return LookaheadPolicy(self.model, self.cost, self.plan, candidate_forces(self.rig))

    def _force(self, state: Floats, sent: Floats, place: float) -> float:
        if not math.isnan(place) and (force := self._holding_force(state, sent, place)) is not None:
            return force
        leaning = state - [0, 0, self.cost.lean(state), 0]
        scores, survival = self._lookahead.scores(self._after_delay(leaning, sent))
        if not survival.any():
            return -self.rig.max_force * np.sign(state[1])
        return self._lookahead.candidates[0][np.where(survival > 0, scores, -math.inf).argmax(), 0]

    def _holding_force(self, state: Floats, sent: Floats, place: float) -> float | None:
        """Near the top, the force that LQR's cost to go likes best. A grid cannot hold a place.

        Choosing through the model, in place of by LQR's gains, allows for stiction.
        """
        state, period = self._after_delay(state, sent), self.task.control_period
        scales, (x, _, theta, _) = self._scales, state
        reach = _STRIDE * scales.positions[0]
        target = np.array([x + np.clip(place - x, -reach, reach), 0, theta - wrapped(theta), 0])
        if (state - target) @ self._cost_to_go @ (state - target) * scales.rate > _CAUGHT:
            return None
        forces = self._lookahead.candidates[0]
        after = self._lookahead.dynamics.step(
            np.tile(state, (len(forces), 1)), forces, period
        ).states
        net = (after[:, 1] - state[1]) / period * scales.model.least_inertia[0] / scales.efforts
        costs = np.einsum("ki,ij,kj->k", after - target, self._cost_to_go, after - target)
        return float(forces[np.argmin(costs + _HOLDING.effort * period * net**2), 0])

    @cached_property
    def _cost_to_go(self) -> Floats:
        return _HOLDING.steady(self._scales, self._scales.goal, self.task.control_period).cost

    def value(self, state: Floats) -> float:
        return self.plan.grid.interpolate(self.plan.values, state[None]).item()

    def describe(self) -> str:
        return self._described(f"Cart-pole planner: {self.plan.describe()}")

    def _saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        cost = {"shaping": self.cost.shaping.as_dict(), "weights": dict(self.cost.weights)}
        return {"settings": self.settings.as_dict(), **cost}, self.plan.to_arrays()

    @classmethod
    def _fields(cls, archive: Archive) -> dict[str, Any]:
        fields, meta = super()._fields(archive), archive.meta
        weights = {name: float(meta["weights"][name]) for name in ("swing_up", "effort")}
        return fields | {
            "model": fields["model"],
            "settings": PlannerSettings(**meta["settings"]),
            "cost": SwingUpCost(CartPole.of(fields["task"]), Shaping(**meta["shaping"]), weights),
            "plan": GridPlan.from_archive(archive, len(COORDINATES)),
        }


class StateFeedback(Feedback):
    """Runs a policy behind the limiter. The observer supplies velocities that the rig does not."""

    def __init__(self, policy: CartPolePolicy, task: Task, rng: np.random.Generator) -> None:
        super().__init__(task)
        self._policy, self._rng, period = policy, rng, task.control_period
        drives, fitted = policy.drives, policy.fitted
        self._model = policy.local_model(task).dynamics.smooth
        # The limiter counts on no friction, which may end where the cart has not yet been. So it
        # overrates speeds, which the planner's own look-ahead already keeps below the limit.
        slack = 1.5 if isinstance(policy, PlannerPolicy) else 1.1
        limits = replace(task, speed_limits=slack * task.speed_limits)
        self._limiter = Limiter(limits, self._model, period, trust=0.9, approach=1.0)
        self._delays = [self._model.delay] if fitted or drives else [0.0, MAX_DELAY]
        self._ages = period * np.arange(1, 2 + math.ceil(MAX_DELAY / period))
        self._sent = np.zeros((len(self._ages), 1))  # the newest first
        self._spread = policy.exploration
        if not policy.is_learned:
            gentler = min(_STRONGEST / drives.strength.item(), 1) if drives else 1
            self._spread = gentler * policy.rig.max_force / 2
        self._place = policy.task.goal[0]
        has_equations = isinstance(policy.model, BatchedModel)
        self._observer = Observer(fitted.model, fitted.noise) if fitted and has_equations else None

    def move_goal(self, objective: Objective) -> None:
        place, angle = objective.goal
        if not isinstance(self._policy, PlannerPolicy):
            return
        furthest = _FURTHEST_PLACE * self._policy.rig.track_half_length
        if math.cos(angle) < 0.99 or abs(place) > furthest:
            raise InputError(
                f"this planner holds the pole upright, within {furthest:g} m of mid-track"
            )
        self._place = place

    def efforts(self, estimator: StateEstimator) -> Floats:
        observer, self.state = self._observer, estimator.state()
        if observer and np.isnan(estimator.velocities).any():
            observer.update(estimator)
            self.state[1::2] = observer.state[1::2]
        x = self.state[0]
        efforts = (
            self._policy.feedback(self.state, self._sent, self._place)
            + self._spread * self._rng.normal()
        )
        for delay in self._delays:
            sent_at = delay - self._model.delay - self._ages[::-1]
            ahead = self._model.simulate(
                self.state, np.array([0, delay]), sent_at, self._sent[::-1]
            )
            efforts = self._limiter(ahead[-1], efforts)
        if abs(x) > _END_ZONE * self.task.travel[0] / 2:
            efforts = np.sign(x) * np.minimum(np.sign(x) * efforts, -self.task.effort_limits / 20)
        self._sent = np.vstack([efforts, self._sent[:-1]])
        if observer:
            observer.sent(efforts)
        return efforts
