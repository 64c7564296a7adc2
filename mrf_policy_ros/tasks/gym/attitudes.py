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
    unit = forecast.steps * rewards.range
    risk = forecast.steps * forecast.reward_error + 0.25 * unit * forecast.doubt
    risk += 0.05 * _unknown(forecast) * np.minimum(np.abs(forecast.rewards), unit)
    # A planner seeks out any reward that is too good to be true.
    credible = np.minimum(forecast.surplus, 0.02 * unit) * (1 - _unknown(forecast))
    return forecast.rewards + credible + forecast.bonuses - risk


def hopeful(forecast: Forecast, rewards: Rewards) -> Floats:
    """For learning: believes good news, and that unvisited states are up to halfway to the best."""
    unit = forecast.steps * rewards.range
    shortfall = forecast.steps * rewards.best - forecast.rewards
    hope = np.minimum(0.5 * _unknown(forecast) * shortfall, 0.25 * unit)
    return wary(forecast, rewards) + hope + forecast.surplus


def curious(forecast: Forecast, rewards: Rewards) -> Floats:
    """For learning while no state has paid better than another: get far from all that is known."""
    return rewards.range * forecast.steps * (0.05 + np.tanh(forecast.novelty))


def daring(forecast: Forecast, rewards: Rewards) -> Floats:
    """Curious about endings too: a slower landing may be no crash."""
    return curious(forecast, rewards) + 200 * rewards.range * forecast.strangeness


def for_learning(seen: Experience, rewards: Rewards) -> Attitude:
    survival_pays = seen.ended.any() and rewards.best > 0
    if rewards.depends_on_state or seen.ended_well().any() or survival_pays:
        return hopeful
    return curious if seen.ended[-1] else daring


def _unknown(forecast: Forecast) -> Floats:
    return np.minimum(2 * forecast.novelty, 1)
