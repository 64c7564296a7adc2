"""The first release's episodes do not record their wiring. This tells if one was made miswired."""

import numpy as np

from mrf_policy_ros.control.episode import Episode, Transitions
from mrf_policy_ros.control.joint_space import wrapped

_FURTHEST_START = 0.6  # rad from hanging
_SURE = 3.0  # standard errors


def agrees_with_wiring(episode: Episode) -> bool:
    """False if its states, as they were mapped then, cannot be those of a cart-pole."""
    assert episode.task is not None
    steps = Transitions.of([episode]).unwrapped(episode.task)
    if episode.number and abs(wrapped(episode.states[0, 2] - np.pi)) > _FURTHEST_START:
        return False
    if np.abs(episode.states[:, 0]).max() > 2 * episode.task.limits[0, 1]:
        return False
    middle = (steps.states + steps.next_states) / 2
    rates = (steps.next_states - steps.states) / steps.durations[:, None]
    (_, v, theta, omega), (moved, pushed, turned, swung) = middle.T, rates.T
    if any(
        not told.any() and np.abs(real).max() > 0.2 for told, real in [(v, moved), (omega, turned)]
    ):
        return False
    carried = np.column_stack([-pushed * np.cos(theta), np.sin(theta)])
    return not (_is_negative(pushed, steps.actions) or _is_negative(swung, carried))


def _is_negative(target: np.ndarray, design: np.ndarray) -> bool:
    """Whether the first column's coefficient in a regression surely is."""
    inverse = np.linalg.pinv(design)
    weights = inverse @ target
    error = (target - design @ weights).std() * np.linalg.norm(inverse[0])
    return bool(len(target) > 4 and weights[0] < -_SURE * error)
