"""The settings of `learner:=search`."""

from dataclasses import dataclass

from mrf_policy_ros.policies.search_schedule import SearchSchedule
from mrf_policy_ros.settings import setting


@dataclass(frozen=True)
class SearchSettings(SearchSchedule):
    search_value: str = setting(
        "rollouts",
        "how the search values a policy: rollouts in the fitted model, or lstd as in the paper",
        choices=("rollouts", "lstd"),
    )
    weight_field: float = setting(
        20.0, "how strongly neighbouring track segments' weights are tied", low=0, high=1e4
    )
