"""The settings of Algorithm 1, apart from it so that declaring them loads no scipy."""

from dataclasses import dataclass

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.settings import Settings, setting


@dataclass(frozen=True)
class SearchSchedule(Settings):
    chains: int = setting(16, "policies that are sampled side by side", low=1, high=1024)
    sampler_steps: int = setting(50, "Metropolis-Hastings steps an episode", low=1, high=10_000)
    start_temperature: float = setting(0.02, "the first tau, in reward per step", low=1e-12)
    end_temperature: float = setting(0.002, "tau cools no further than this", low=1e-12)
    cooling: float = setting(0.88, "what multiplies tau after each episode", low=0, high=1)
    bellman_threshold: float = setting(
        0.0, "epsilon, the largest Bellman error as a share of the reward; 0 sets none", low=0
    )
    bellman_samples: int = setting(
        150, "the Bellman error is measured at this many of the latest samples", low=1, high=2000
    )
    bellman_discount: float = setting(0.95, "gamma in the Bellman error", low=0, high=1)
    dual_rate: float = setting(0.25, "the size of each gradient step on lambda", low=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.end_temperature > self.start_temperature:
            raise InputError(
                f"end_temperature is {self.end_temperature:g}, but must be at most "
                f"start_temperature, {self.start_temperature:g}"
            )
