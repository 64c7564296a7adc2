"""Algorithm 1, for any parametric policy and kernel. See docs/policy-search.md."""

from mrf_policy_ros.policies.search.algorithm import PolicySearch
from mrf_policy_ros.policies.search.kernel import Kernel
from mrf_policy_ros.policies.search.lstd import LSTD
from mrf_policy_ros.policies.search.prior import FieldPrior
from mrf_policy_ros.policies.search.rollouts import Rollouts
from mrf_policy_ros.policies.search.samples import Samples
from mrf_policy_ros.policies.search_schedule import SearchSchedule

__all__ = [
    "LSTD",
    "FieldPrior",
    "Kernel",
    "PolicySearch",
    "Rollouts",
    "Samples",
    "SearchSchedule",
]
