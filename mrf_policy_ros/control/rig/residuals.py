"""How a rig has just accelerated, beside how its model says that it should have."""

from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.local import LocalModel
from mrf_policy_ros.control.rig.trace import Trace
from mrf_policy_ros.control.task import states_at

_SAMPLES = np.arange(-6, 7) / 6  # spans from the middle of the window
_WEIGHTS = (1 - np.abs(_SAMPLES)) / 6  # those that a second difference gives to accelerations


@dataclass(frozen=True, eq=False)
class Accelerations:
    """Each is (joints,), and a mean over the last two spans."""

    measured: Floats
    modelled: Floats  # under the efforts that were sent
    unforced: Floats  # under none
    carried: Floats  # with the driven joints moving as measured, so no motor or its friction counts
    velocities: Floats  # measured; 0 for a joint that turned round

    @classmethod
    def of(cls, trace: Trace, model: LocalModel, span: float) -> "Accelerations":
        times, middle = trace.now + span * (_SAMPLES - 1), len(_SAMPLES) // 2
        positions = trace.at(times)
        states = states_at(positions, np.gradient(positions, times[1] - times[0], axis=0))
        efforts = trace.held(times - model.delay)
        both = model.accelerations(np.vstack([states, states]), np.vstack([efforts, 0 * efforts]))
        modelled, unforced = _WEIGHTS @ both.reshape(2, len(times), -1)
        before, after = np.diff(positions[[0, middle, -1]], axis=0) / span
        measured = (after - before) / span
        followed = model.coupling(states[middle]) @ (measured - modelled)[model.task.driven]
        velocities = (before + after) / 2 * (before * after > 0)
        return cls(measured, modelled, unforced, modelled + followed, velocities)
