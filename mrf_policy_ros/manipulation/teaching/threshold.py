"""The probability below which a taught policy restarts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mrf_policy_ros.manipulation.grasping.policy import Policy
from mrf_policy_ros.manipulation.teaching.examples import Example

# Of the probability at the demonstrated points, by the number of examples that were grasped. New
# objects look less like a few examples than like many. Tuned on simulated objects.
_THRESHOLD_SHARE = (1, 6), (0.28, 0.58)
_PAPER_THRESHOLD_SHARE = (10, 100), (0.28, 0.58)  # by the number of all examples
_CALIBRATED_ON = 24  # examples
DEMONSTRATED = 0.01
"""The distance from a grasp, in m, within which a point counts as demonstrated."""


def threshold_share(examples: Sequence[Example]) -> float:
    """A policy restarts below this share of the probability that it gives the teacher's grasps.

    No fixed threshold would do: a grasp on a vessel's body looks just like the rest of the body,
    where the teacher did not grasp, so its probability stays low.
    """
    return float(np.interp(len(calibrating(examples)), *_THRESHOLD_SHARE))


def calibrating(examples: Sequence[Example]) -> list[Example]:
    """Enough of the examples that were grasped."""
    grasped = [example for example in examples if len(example.split(DEMONSTRATED, np.inf)[0])]
    return grasped[:: 1 + len(grasped) // _CALIBRATED_ON]


def calibrated(policy: Policy, examples: Sequence[Example]) -> Policy:
    taught = [
        policy.probabilities(each.surface)[each.split(DEMONSTRATED, np.inf)[0]].sum(axis=1).mean()
        for each in calibrating(examples)
    ]
    share = np.interp(len(examples), *_PAPER_THRESHOLD_SHARE)
    return replace(policy, threshold=float(share * np.mean(taught)))
