"""Algorithm 1: episodic policy search with Markov random fields."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.policies.search.bellman import BellmanOperator, descend_dual, fit_value_weights
from mrf_policy_ros.policies.search.kernel import Kernel
from mrf_policy_ros.policies.search.prior import FieldPrior
from mrf_policy_ros.policies.search.sampler import metropolis_hastings
from mrf_policy_ros.policies.search.samples import Policy, Samples, ValueEstimator
from mrf_policy_ros.policies.search_schedule import SearchSchedule

ALWAYS_KEPT = 0.25  # the share of chains that outlive a threshold that too few of them meet


@dataclass(frozen=True)
class SearchState:
    """All that a search carries from one episode to the next, besides the samples."""

    weights: Floats  # (p,) the policy to execute next
    value: float  # its estimated reward per step; 0 before any samples
    chains: Floats  # (c, p)
    temperature: float  # for the next sampling
    multipliers: Floats  # lambda, for the latest samples seen; empty without a threshold
    errors: Floats  # (c,) each chain's Bellman error; 0 without a threshold


@dataclass(frozen=True)
class PolicySearch:
    """Samples a stationary policy's weights from Equation 2, under a prior.

    The kernel acts only through the Bellman error, so only a `bellman_threshold` needs one.
    """

    policy: Policy
    prior: FieldPrior
    estimate_value: ValueEstimator
    kernel: Kernel | None = None
    schedule: SearchSchedule = SearchSchedule()  # noqa: RUF009 (it is frozen)

    def __post_init__(self) -> None:
        if self.schedule.bellman_threshold and self.kernel is None:
            raise InputError("a bellman_threshold needs a kernel; give one, or set it to 0")

    def run(
        self, execute: Callable[[Floats], Samples], episodes: int, rng: np.random.Generator
    ) -> Iterator[SearchState]:
        """Yields the state after each episode, which `execute` runs with the given weights."""
        state = self.start(rng)
        collected = []
        for _ in range(episodes):
            collected.append(execute(state.weights))  # 3. Execute the policy and collect D.
            state = self.update(state, collected, rng)
            yield state

    def start(self, rng: np.random.Generator) -> SearchState:
        """With no samples and lambda = 0, Equation 2 is the prior."""
        chains = self.prior.weights(rng.standard_normal((self.schedule.chains, len(self.prior))))
        tau, errors = self.schedule.start_temperature, np.zeros(len(chains))
        return SearchState(chains[0], 0.0, chains, tau, np.empty(0), errors)

    def update(
        self, state: SearchState, episodes: Sequence[Samples], rng: np.random.Generator
    ) -> SearchState:
        """The steps between one execution and the next. The last of `episodes` is the new one."""
        schedule, tau, samples = self.schedule, state.temperature, Samples.join(episodes)
        # 4. Update the values.
        value = self.estimate_value(samples, rng)
        # 5. Take gradient steps on w and on lambda.
        structure = self._structure(state, samples, len(episodes[-1]))
        # 6. Decrease the temperature. The first sampling is still at the initial one.
        cooler = max(tau * schedule.cooling, schedule.end_temperature)

        # 1. Sample policies from Equation 2.
        def score(weights: Floats) -> Floats:
            return value(weights) + structure.smoothness(weights)

        chains, scores = metropolis_hastings(
            state.chains, self.prior, score, tau, schedule.sampler_steps, rng
        )
        # 2. Discard those whose Bellman error is too high, and draw one of the rest.
        errors = structure.errors(chains)
        kept = np.flatnonzero(_within(errors, schedule.bellman_threshold))
        chosen = chains[kept[np.argmax(scores[kept] / tau + rng.gumbel(size=len(kept)))]]
        estimate = float(value(chosen[None])[0])
        return SearchState(chosen, estimate, chains, cooler, structure.multipliers, errors)

    def _structure(self, state: SearchState, samples: Samples, new: int) -> "_Structure":
        schedule = self.schedule
        if self.kernel is None or not schedule.bellman_threshold:
            return _Structure(None, np.empty(0), np.empty(0))
        latest = samples.latest(schedule.bellman_samples)
        operator = BellmanOperator(self.policy, self.kernel, latest, schedule.bellman_discount)
        backup = operator(state.chains)
        w = fit_value_weights(backup)
        # Each multiplier stays with its sample, and a new sample's starts at zero.
        carried = np.pad(state.multipliers, (len(latest), new))[-len(latest) :]
        multipliers = descend_dual(
            carried, backup, w, schedule.bellman_threshold, schedule.dual_rate
        )
        return _Structure(operator, w, multipliers)


@dataclass(frozen=True)
class _Structure:
    """The structure penalty of one update. Without an operator there is none."""

    operator: BellmanOperator | None
    value_weights: Floats
    multipliers: Floats

    def smoothness(self, weights: Floats) -> Floats:
        """Equation 2's term lambda . residuals, per sample as the value is per step."""
        if self.operator is None or not self.multipliers.any():
            return np.zeros(len(weights))
        residuals = self.operator(weights).residuals(self.value_weights)
        return residuals @ self.multipliers / len(self.multipliers)

    def errors(self, weights: Floats) -> Floats:
        if self.operator is None:
            return np.zeros(len(weights))
        return self.operator(weights).errors(self.value_weights)


def _within(errors: Floats, threshold: float) -> Bools:
    attainable = np.sort(errors)[math.ceil(ALWAYS_KEPT * len(errors)) - 1]
    return errors <= max(threshold, attainable)
