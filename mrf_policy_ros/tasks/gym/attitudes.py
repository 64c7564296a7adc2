"""What the planner makes of the model's ignorance. Each attitude prices a forecast, (n,)."""

from collections.abc import Callable

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.tasks.gym.episode import Experience
from mrf_policy_ros.tasks.gym.model import Forecast
from mrf_policy_ros.tasks.gym.rewards import Rewards

Attitude = Callable[[Forecast, Rewards], Floats]


def wary(forecast: Forecast, rewards: Rewards) -> Floats:
    """For the policy that users keep: what the model is unsure of counts against a plan."""
    risk = forecast.reward_error + rewards.range * (
        0.25 * forecast.doubt + 0.05 * _unknown(forecast)
    )
    return forecast.rewards + forecast.bonuses - forecast.steps * risk


def hopeful(forecast: Forecast, rewards: Rewards) -> Floats:
    """For learning: an unvisited state may be up to halfway to the best, so a poor plan tries it."""
    shortfall = forecast.steps * rewards.best - forecast.rewards
    hope = np.minimum(0.5 * _unknown(forecast) * shortfall, forecast.steps * 0.25 * rewards.range)
    return wary(forecast, rewards) + hope


def curious(forecast: Forecast, rewards: Rewards) -> Floats:
    """For learning while no state has paid better than another: get far from all that is known."""
    return rewards.range * forecast.steps * (0.05 + forecast.novelty)


def for_learning(seen: Experience, rewards: Rewards) -> Attitude:
    survival_pays = seen.ended.any() and rewards.best > 0
    has_aim = rewards.depends_on_state or seen.ended_well().any() or survival_pays
    return hopeful if has_aim else curious


def _unknown(forecast: Forecast) -> Floats:
    return np.minimum(2 * forecast.novelty, 1)
