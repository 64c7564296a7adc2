"""How the passive joints answered a nudge, beside how the model says that they should."""

from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.local import LocalModel
from mrf_policy_ros.control.rig.nudge import SAMPLES_A_PULSE, Response
from mrf_policy_ros.control.rig.trace import second_difference, triangle_mean
from mrf_policy_ros.control.task import states_at

_WEAKEST = 0.003  # of a joint's travel for all of the driven one's: below it, they are not coupled
_BESIDE_STRONGEST = 0.2  # a coupling this much weaker than another hangs on unknown inertias
_CANCELLED = 0.5  # of the nudged joint's own effect
_STICTION = 0.1  # of gravity's pull: the most with which a bearing may hold a passive joint


@dataclass(frozen=True)
class Coupling:
    joint: int
    ratio: float  # its motion over the model's, given the driven joint's: 1 if all is well
    error: float  # the most that noise may have added to `ratio`
    expected: float  # m or rad: how far the model would have it thrown
    held: float  # how much of that stiction could prevent
    frozen: bool  # its reading never changed


def couplings(model: LocalModel, response: Response) -> list[Coupling]:
    """Of the passive joints that this actuator moves more than any other does."""
    task, actuator = model.task, response.actuator
    modelled = model.coupling(states_at(task.start))
    shares = np.abs(modelled) * task.travel[task.driven] / task.travel[:, None]
    shares[task.driven] = 0
    least = max(_WEAKEST, _BESIDE_STRONGEST * shares[:, actuator].max())
    coupled = (shares.argmax(axis=1) == actuator) & (shares[:, actuator] > least)
    found = (_fit(model, response, j, modelled[j]) for j in np.flatnonzero(coupled).tolist())
    return [each for each in found if each]


def _fit(model: LocalModel, response: Response, joint: int, modelled: Floats) -> Coupling | None:
    """Regresses its acceleration on the driven joints', and on its own position for gravity.

    None if the other driven joints gave way so that little was left to move it.
    """
    lag, positions = SAMPLES_A_PULSE, response.positions - response.positions.mean(axis=0)
    thrown = second_difference(positions, lag)
    parts = modelled * thrown[:, model.task.driven]
    expected = parts.sum(axis=1)
    if expected.std() < _CANCELLED * parts[:, response.actuator].std():
        return None
    design = np.column_stack([expected, triangle_mean(positions[:, joint], lag), 1 + 0 * expected])
    inverse = np.linalg.pinv(design)
    weights = inverse @ thrown[:, joint]
    scatter = (thrown[:, joint] - design @ weights).std()
    # Neighbouring rows share their errors, about a pulse's worth of them.
    error = 3 * scatter * np.linalg.norm(inverse[0]) * np.sqrt(lag)
    held = _STICTION * (model.frequency * response.pulse) ** 2
    frozen = not np.ptp(positions[:, joint])
    return Coupling(joint, weights[0], error, np.abs(expected).max(), held, frozen)
