"""MDPs, planning (Algorithm 2) and apprenticeship learning. Algorithm 1 is in `search`."""

from typing import TYPE_CHECKING

from mrf_policy_ros.exports import on_demand

if TYPE_CHECKING:
    from mrf_policy_ros.policies.apprentice import Apprentice
    from mrf_policy_ros.policies.fitting import ApprenticeSettings
    from mrf_policy_ros.policies.mdp import TabularMDP
    from mrf_policy_ros.policies.planning import plan_backwards
    from mrf_policy_ros.policies.stage import Stage

__all__ = ["Apprentice", "ApprenticeSettings", "Stage", "TabularMDP", "plan_backwards"]
__getattr__ = on_demand(
    __name__,
    {
        "Apprentice": "apprentice",
        "ApprenticeSettings": "fitting",
        "Stage": "stage",
        "TabularMDP": "mdp",
        "plan_backwards": "planning",
    },
)
