"""MDPs, planning (Algorithm 2) and apprenticeship learning. Algorithm 1 is in `search`."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mrf_policy_ros.policies.apprentice import Apprentice
    from mrf_policy_ros.policies.apprentice_settings import ApprenticeSettings
    from mrf_policy_ros.policies.mdp import Plan, TabularMDP
    from mrf_policy_ros.policies.planning import Stage, plan_backwards

__all__ = ["Apprentice", "ApprenticeSettings", "Plan", "Stage", "TabularMDP", "plan_backwards"]

# Imported on demand, so that reading a saved file does not load numba and scipy.
_MODULES = {
    "Apprentice": "apprentice",
    "ApprenticeSettings": "apprentice_settings",
    "Plan": "mdp",
    "Stage": "planning",
    "TabularMDP": "mdp",
    "plan_backwards": "planning",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
