"""An expert's episodes, as one table of steps."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Bools, Ints
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.fields import checks
from mrf_policy_ros.policies.mdp import TabularMDP

Episodes = Iterable[tuple[ArrayLike, ArrayLike]]


@dataclass(frozen=True, eq=False)
class Demonstrations:
    """(N,) each demonstrated step's episode, time, state and action, episode by episode."""

    episodes: Ints
    times: Ints
    states: Ints
    actions: Ints

    @classmethod
    def checked(cls, episodes: Episodes, mdp: TabularMDP) -> "Demonstrations":
        """Each episode starts at time 0. It may end early, and may list its final state."""
        steps = [_steps(number, episode, mdp) for number, episode in enumerate(episodes)]
        if not any(part.size for part in steps):
            raise InputError("the demonstrations hold no step to learn from")
        return cls(*np.concatenate(steps, axis=1))

    def __len__(self) -> int:
        return len(self.times)

    def where(self, chosen: Bools) -> "Demonstrations":
        columns = self.episodes, self.times, self.states, self.actions
        return Demonstrations(*(column[chosen] for column in columns))

    def folds(self, count: int) -> list[Bools]:
        """Masks that split the steps: by episode, or in stretches if episodes are too few."""
        _, episode = np.unique(self.episodes, return_inverse=True)
        stretch = np.arange(len(self)) * count // len(self)
        fold = episode % count if episode.max() + 1 >= count else stretch
        return [fold == number for number in np.unique(fold)]


def _steps(number: int, episode: tuple[ArrayLike, ArrayLike], mdp: TabularMDP) -> Ints:
    name = f"demonstration {number}"
    try:
        states, actions = episode
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a pair: (states, actions)") from None
    states = checks.indices(f"{name}: states", states, ("steps",), mdp.state_count)
    actions = checks.indices(f"{name}: actions", actions, ("steps",), mdp.action_count)
    if len(states) - len(actions) not in (0, 1):
        raise InputError(f"{name} has {len(states)} states but {len(actions)} actions")
    if len(actions) > mdp.horizon:
        raise InputError(f"{name} has {len(actions)} steps, but the horizon is {mdp.horizon}")
    times = np.arange(len(actions))
    return np.stack([np.full_like(times, number), times, states[times], actions])
