"""How the learner acts while it learns."""

from collections.abc import Callable

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.tasks.gym.actions import Actions

Chooser = Callable[[Floats], float]

_MEMORY = 0.8
_DITHER = 0.05  # of the range of actions
_SLIP = 0.03  # the chance of a random choice


def at_random(actions: Actions, rng: np.random.Generator) -> Chooser:
    """Holds each random action for a few steps: white noise would barely move a heavy plant."""
    held = _any(actions, rng)

    def choose(observation: Floats) -> float:
        nonlocal held
        if rng.random() > _MEMORY:
            held = _any(actions, rng)
        return held if actions.discrete else held + _dither(actions, rng)

    return choose


def dithered(choose: Chooser, actions: Actions, rng: np.random.Generator) -> Chooser:
    """Without a little noise, the effects of state and action could not be told apart."""
    if actions.discrete:
        return lambda seen: _any(actions, rng) if rng.random() < _SLIP else choose(seen)
    return lambda seen: choose(seen) + _dither(actions, rng)


def _any(actions: Actions, rng: np.random.Generator) -> float:
    if actions.discrete:
        return float(rng.integers(int(actions.low), int(actions.high) + 1))
    return rng.uniform(actions.low, actions.high)


def _dither(actions: Actions, rng: np.random.Generator) -> float:
    return _DITHER * (actions.high - actions.low) * rng.normal()
