"""What every cart-pole policy and learner has in common."""

import abc
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.policies.archive import Archive, Saved
from mrf_policy_ros.tasks.cartpole.episode import Episode
from mrf_policy_ros.tasks.cartpole.estimator import Forecast
from mrf_policy_ros.tasks.cartpole.settings import Task

PolicyT = TypeVar("PolicyT", bound="CartPolePolicy")


@dataclass(frozen=True)
class Progress:
    """Where in which run a policy stands. It acknowledges the episode with this `token`."""

    run: str = ""
    episodes: int = 0
    token: str = ""


class Cart(NamedTuple):
    """What braking and centring need to know."""

    mass: float  # kg
    friction: float = 0.0  # N, where the cart is
    delay: float = 0.0  # s


@dataclass(frozen=True, eq=False, kw_only=True)
class CartPolePolicy(Saved):
    """A subclass adds its fields, `force`, and the conversions to and from an Archive."""

    task: Task
    exploration: float = 0.0  # N; the spread of the noise that an episode adds to `act`
    progress: Progress = Progress()

    def act(self, observation: ArrayLike, previous_action: ArrayLike | None = None) -> Floats:
        """The force (1,) in N for (x, v, theta, omega). The last force lets it allow for delay."""
        state = np.asarray(observation, dtype=float)
        if state.shape != (4,) or not np.isfinite(state).all():
            raise InputError(f"observation is {state}, not 4 finite (x, v, theta, omega)")
        previous = np.asarray(0.0 if previous_action is None else previous_action, dtype=float)
        if previous.size != 1 or not np.isfinite(previous).all():
            raise InputError(f"previous_action is {previous}, not one finite force")
        limit = self.task.max_force
        return np.array([min(max(self.force(state, previous.item()), -limit), limit)])

    @abc.abstractmethod
    def force(self, state: Floats, previous_force: float) -> float: ...

    def value(self, state: Floats) -> float | None:
        return None

    def forecast(self, state: Floats, previous_force: float, force: float) -> Forecast | None:
        """How the plant should move during a control step, if the policy's model can tell."""
        return None

    def parameters(self) -> dict[str, Floats]:
        """What was learned, by name, in SI units. A `friction` map spans the track."""
        return {}

    def cart_at(self, x: float) -> Cart:
        """Without a model, assume that full force accelerates the cart at about g."""
        return Cart(self.task.max_force / 10.0)

    def common_meta(self) -> dict[str, Any]:
        progress = dataclasses.asdict(self.progress)
        return {"task": self.task.as_dict(), "exploration": self.exploration, "progress": progress}

    @staticmethod
    def common_fields(archive: Archive) -> dict[str, Any]:
        """The way back from `common_meta`, as keyword arguments."""
        meta, progress = archive.meta, archive.meta["progress"]
        if not 0 <= meta["exploration"] < np.inf:
            raise ValueError(f"exploration is {meta['exploration']}")
        return {
            "task": Task.from_mapping(meta["task"]),
            "exploration": float(meta["exploration"]),
            "progress": Progress(
                str(progress["run"]), int(progress["episodes"]), str(progress["token"])
            ),
        }

    def common_lines(self) -> list[str]:
        limits = ", ".join(f"{name} {value:g}" for name, value in self.task.as_dict().items())
        return [f"episodes: {self.progress.episodes}", f"task: {limits}"]


class Learner(Protocol):
    """Keeps no state of its own, so that a run resumes from the saved policy and episodes."""

    def update(
        self, previous: CartPolePolicy, episodes: Sequence[Episode], rng: np.random.Generator
    ) -> CartPolePolicy:
        """The next policy, for the task of the last episode. `previous` may be of any kind."""

    def warm_up(self) -> None:
        """Compiles the kernels, so that the first update is as quick as the rest."""
