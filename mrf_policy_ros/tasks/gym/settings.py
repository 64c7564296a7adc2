"""The settings of learning a Gymnasium task. None is particular to a task."""

from dataclasses import dataclass

from mrf_policy_ros.settings import Settings, setting

STEPS_WITHOUT_LIMIT = 1000


@dataclass(frozen=True)
class LearnSettings(Settings):
    episodes: int = setting(10, "how many episodes to learn from", low=1, high=100_000)
    seed: int = setting(0, "the same seed gives the same episodes", low=0)
    max_steps: int = setting(
        0,
        f"cut episodes at this length; 0: the task's own limit, or {STEPS_WITHOUT_LIMIT} if none",
        low=0,
    )
    horizon: int = setting(
        0, "steps over which a reward fades to 1/e; 0: chosen from the episodes", low=0, high=10_000
    )
    action_field: float = setting(
        0.0002,
        "cost per step of neighbouring states acting differently, as a share of the rewards' range",
        low=0,
        high=1000,
    )
