"""Checks that a Gymnasium environment is within our limits, and runs its episodes."""

from typing import Any

import numpy as np
from gymnasium import Env, Wrapper, spaces
from gymnasium.wrappers import TimeLimit

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.tasks.gym.actions import MAX_CHOICES, Actions, Chooser
from mrf_policy_ros.tasks.gym.settings import STEPS_WITHOUT_LIMIT

MAX_DIMENSIONS = 4

_NO_BOUND = 1e30  # float32's largest number often stands for infinity


class Environment:
    """A user's environment. Building this neither resets it nor steps it."""

    def __init__(self, env: Env[Any, Any], max_steps: int) -> None:
        self._env = env
        self.name = env.spec.id if env.spec else type(env.unwrapped).__name__
        self.box = _observed_box(self.name, env.observation_space)
        self.actions = _actions(self.name, env.action_space)
        self.time_limit = max_steps or _time_limit(env) or STEPS_WITHOUT_LIMIT
        period = getattr(env.unwrapped, "dt", 1.0)
        is_period = isinstance(period, float | np.floating) and 0 < period < np.inf
        self.step_seconds = float(period) if is_period else 1.0

    def run_episode(self, choose: Chooser, seed: int) -> Episode:
        observations = [self._numbers("observation", self._env.reset(seed=seed)[0], 0)]
        actions: list[float] = []
        rewards: list[float] = []
        terminated = truncated = False
        while not (terminated or truncated or len(actions) == self.time_limit):
            action = self.actions.as_action(choose(observations[-1]))
            actions.append(float(np.ravel(action)[0]))
            if not self.actions.discrete:
                action = action.reshape(self._env.action_space.shape)
            observation, reward, terminated, truncated, _ = self._env.step(action)
            observations.append(self._numbers("observation", observation, len(actions)))
            rewards.append(self._numbers("reward", reward, len(actions)).item())
        times = self.step_seconds * np.arange(len(observations))
        arrays = times, np.array(observations), np.array(actions)[:, None]
        ended = bool(terminated and not truncated)
        return Episode(*arrays, ended, environment=self.name, rewards=np.array(rewards))

    def _numbers(self, what: str, value: Any, step: int) -> Floats:
        """A copy, since many environments go on changing the array that they return."""
        size = self.box.shape[1] if what == "observation" else 1
        try:
            numbers = np.array(value, dtype=float).reshape(size)
        except (TypeError, ValueError):
            numbers = np.array([np.nan])
        if not (np.abs(numbers) < _NO_BOUND).all():
            raise InputError(
                f"{self.name} returned the {what} {value} at step {step}, but it must be "
                f"{size} finite number{'s' * (size > 1)}"
            )
        return numbers


def _time_limit(env: Env[Any, Any]) -> int | None:
    """The shortest of its `TimeLimit` wrappers. Only a registered task has a spec that says it."""
    limits = [env.spec.max_episode_steps if env.spec else None]
    while isinstance(env, Wrapper):
        limits.append(env._max_episode_steps if isinstance(env, TimeLimit) else None)
        env = env.env
    return min(filter(None, limits), default=None)


def _observed_box(name: str, space: spaces.Space[Any]) -> Floats:
    """(2, d), infinite where the space sets no bound."""
    limit = f"the limit is a Box of 1 to {MAX_DIMENSIONS} dimensions, because planning is on a grid"
    advice = (
        f"Wrap it in gymnasium.wrappers.TransformObservation to give up to {MAX_DIMENSIONS} "
        "numbers that describe its state, or use a learner made for larger tasks"
    )
    if not isinstance(space, spaces.Box):
        raise InputError(f"{name} observes a {type(space).__name__} space; {limit}. {advice}")
    if not 1 <= space.low.size <= MAX_DIMENSIONS:
        image = f" (an image of shape {space.shape})" if space.low.ndim > 1 else ""
        raise InputError(f"{name} observes {space.low.size} dimensions{image}; {limit}. {advice}")
    box = np.array([space.low.ravel(), space.high.ravel()], float)
    return np.where(np.abs(box) < _NO_BOUND, box, np.copysign(np.inf, box))


def _actions(name: str, space: spaces.Space[Any]) -> Actions:
    advice = "Wrap it in gymnasium.wrappers.TransformAction"
    if isinstance(space, spaces.Discrete):
        if space.n > MAX_CHOICES:
            raise InputError(
                f"{name} has {space.n} actions; the limit is {MAX_CHOICES}. {advice} to offer "
                "fewer, or a Box if they are levels of one quantity"
            )
        return Actions(int(space.start), int(space.start + space.n - 1), discrete=True)
    if not isinstance(space, spaces.Box) or space.low.size != 1 or space.low.dtype.kind != "f":
        raise InputError(
            f"{name} acts in {space}; the limit is one action: a Discrete space, or a Box of one "
            f"real number. {advice} to offer a Discrete choice among up to {MAX_CHOICES} actions"
        )
    low, high = space.low.item(), space.high.item()
    if not -_NO_BOUND < low < high < _NO_BOUND:
        raise InputError(
            f"{name} has actions from {low:g} to {high:g}, but exploring needs a finite range. "
            f"{advice} with a Box of the range that is safe"
        )
    return Actions(low, high, discrete=False, dtype=space.low.dtype.name)
