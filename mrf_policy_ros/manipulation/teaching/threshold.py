"""The probability below which a taught policy restarts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mrf_policy_ros.manipulation.policy import Policy
from mrf_policy_ros.manipulation.teaching.examples import Example

# Of the probability at the demonstrated points, by the number of examples. New objects look less
# like a few examples than like many.
_THRESHOLD_SHARE = (10, 100), (0.28, 0.58)
_CALIBRATED_ON, _DEMONSTRATED = 24, 0.01  # examples; m from a grasp


def calibrated(policy: Policy, examples: Sequence[Example]) -> Policy:
    """`policy`, restarting well below the probability that it gives the teacher's own grasps.

    No fixed threshold would do: a grasp on a vessel's body looks just like the rest of the body,
    where the teacher did not grasp, so its probability stays low.
    """
    grasped = [example for example in examples if len(example.positions)]
    taught = []
    for example in grasped[:: 1 + len(grasped) // _CALIBRATED_ON]:
        near, _ = example.split(_DEMONSTRATED, np.inf)
        taught.append(policy.probabilities(example.surface)[0][near].sum(axis=1).mean())
    share = np.interp(len(examples), *_THRESHOLD_SHARE)
    return replace(policy, threshold=float(share * np.mean(taught)))
