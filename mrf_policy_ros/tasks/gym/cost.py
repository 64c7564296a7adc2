"""The cost of a learned task. Its weights say what to make of the model's uncertainty.

The shares below were tuned on the tasks of benchmarks/gym_tasks.py.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.planners.grid import GridPlan
from mrf_policy_ros.tasks.gym.actions import Actions
from mrf_policy_ros.tasks.gym.experience import Experience
from mrf_policy_ros.tasks.gym.model import HeldAction
from mrf_policy_ros.tasks.gym.rewards import RewardModel

# For the policy that users keep: what the model is unsure of counts against a plan.
PESSIMISTIC = {
    "reward": 1.0,
    "reward_error": 1.0,
    "uncertainty": 0.25,
    "unvisited": 0.05,
}
# For learning: believes good news, and that unvisited states are up to halfway to the best.
OPTIMISTIC = PESSIMISTIC | {"optimism": 1.0}
# For learning while no state has paid better than another: get far from all that is known.
NOVELTY_SEEKING = {"novelty": 1.0}


def exploring_weights(seen: Experience, rewards: RewardModel) -> Mapping[str, float]:
    survival_pays = seen.terminal.any() and rewards.best > 0
    if rewards.depends_on_state or seen.ended_well().any() or survival_pays:
        return OPTIMISTIC
    # Try other ways to end, too: a slower landing may be no crash.
    return NOVELTY_SEEKING | ({} if seen.terminal[-1] else {"terminal_novelty": 200.0})


@dataclass(frozen=True, eq=False)
class LearnedCost:
    rewards: RewardModel
    actions: Actions
    label_weights: Floats  # (grid.size,) the weight of each state's edges
    weights: Mapping[str, float]

    def residuals(self, state: Floats, action: Floats, prediction: HeldAction) -> dict[str, Floats]:
        held, span = prediction, self.rewards.range
        unit, unknown = held.steps * span, np.minimum(2 * held.novelty, 1)
        # A planner seeks out any reward that is too good to be true.
        credible = np.minimum(held.surplus, 0.02 * unit) * (1 - unknown)
        shortfall = held.steps * self.rewards.best - held.rewards
        terms = {
            "reward": -(held.rewards + credible + held.bonuses),
            "reward_error": held.steps * held.reward_error,
            "uncertainty": unit * held.uncertainty,
            "unvisited": unknown * np.minimum(np.abs(held.rewards), unit),
            "optimism": -np.minimum(0.5 * unknown * shortfall, 0.25 * unit) - held.surplus,
            "novelty": -unit * (0.05 + np.tanh(held.novelty)),
            "terminal_novelty": -span * held.terminal_novelty,
        }
        return {name: term.reshape(len(state), -1) for name, term in terms.items()}

    def survival(self, prediction: HeldAction) -> Floats:
        return prediction.survival

    def label_penalty(self, plan: GridPlan, state: Floats, actions: Floats) -> Floats:
        cell = [np.abs(knots - x).argmin() for knots, x in zip(plan.grid.axes, state, strict=True)]
        node = np.ravel_multi_index(cell, plan.grid.shape)
        return self.label_weights[node] * self.actions.disagreement(
            actions[:, 0], plan.labels[node]
        )
