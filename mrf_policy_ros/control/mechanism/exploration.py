"""Stirs a mechanism that is known only by its URDF, as hard as its limits allow."""

import math

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.mechanism.limiter import Limiter
from mrf_policy_ros.control.mechanism.scales import Scales
from mrf_policy_ros.control.policy import Controller
from mrf_policy_ros.control.task import Task

_TONES = 16
_MOST_EFFORT = 0.35  # of the limit, as the noise's deviation
_EXCURSION = 0.22  # of the room to a limit, as a deviation that the model predicts
_CALM, _WILD = 0.4, 0.6  # shares of that room, below and above which the noise grows and shrinks
_LAG = 0.06  # s, allowed for the unknown delay and for estimating speeds


class Explorer(Controller):
    """Smooth noise, over a weak spring and damper on each driven joint. With no `rng`, no noise.

    The model only sets the noise's first level. That then follows what the joints really do.
    """

    def __init__(self, task: Task, scales: Scales, rng: np.random.Generator | None) -> None:
        super().__init__(task)
        self._model = model = scales.model
        lag = _LAG + task.control_period
        self._limiter = Limiter(task, model, reaction=2 * lag, trust=0.3)
        rate, inertia = min(0.7 * scales.rate, 0.3 / lag), model.least_inertia[task.driven]
        self._damper = 1.4 * rate * inertia
        self._spring = ~scales.cyclic[task.driven] * rate**2 * inertia
        self._centre = task.start.copy()
        if rng is not None:
            inner = task.limits.T + np.outer([1, -1], 0.35 * task.travel)
            self._centre[task.driven] = np.clip(task.start, *inner)[task.driven]
        # Where there is no limit, a turn or a brisk swing is enough.
        room = np.abs(task.limits.T - self._centre).min(axis=0)
        self._room = np.where(np.isfinite(room), np.maximum(room, 0.05 * task.travel), task.travel)
        self._room[task.wraps] = np.inf
        self._top_speeds = np.minimum(task.speed_limits, 5 * scales.speeds)
        self._scales, self._level, self._began = scales, 0.0, math.nan
        self._time, self._usage = math.nan, 0.0
        self._tones = self._phases = np.zeros((_TONES, len(task.driven)))
        self._amplitudes = np.zeros(len(task.driven))
        if rng is not None:
            self._compose(rng)

    def command(self, estimator: StateEstimator) -> Floats:
        task, time, driven = self.task, estimator.time, self.task.driven
        state = estimator.state()
        positions, speeds = estimator.positions, state[1::2]
        state[::2], self.state = positions, state
        if math.isnan(self._began):
            self._began = self._time = time
        # The spring's anchor moves from the start to the centre, which may be further from a limit.
        moved = min((time - self._began) / self._scales.period, 1.0)
        offsets = task.difference(positions, task.start + moved * (self._centre - task.start))
        self._adapt(time, offsets, speeds)
        noise = np.sin(self._tones * (time - self._began) + self._phases).sum(axis=0)
        efforts = self._level * self._amplitudes * noise - self._damper * speeds[driven]
        efforts -= self._spring * offsets[driven]
        return self._limiter(state, efforts + self._scales.start.efforts)

    def _adapt(self, time: float, offsets: Floats, speeds: Floats) -> None:
        """An automatic gain control: quick to turn the noise down, and slow to turn it up."""
        turned, self._time = self._scales.rate * (time - self._time), time
        reach = np.hypot(offsets, speeds / self._scales.frequencies[1]) / self._room
        usage = max(reach.max(), (np.abs(speeds) / self._top_speeds).max())
        self._usage = max(usage, self._usage * math.exp(-0.2 * turned))
        if usage > _WILD:
            self._level *= math.exp(-2 * turned)
        elif self._usage < _CALM:
            loudest = _MOST_EFFORT * self.task.effort_limits / math.sqrt(_TONES / 2)
            ceiling = (loudest / np.maximum(self._amplitudes, 1e-12)).min()
            self._level = min(self._level + 0.25 * turned * max(self._level / 2, 1.0), ceiling)

    def _compose(self, rng: np.random.Generator) -> None:
        """Chooses the tones, and their amplitudes by the linearised model's response to them."""
        task, scales, driven = self.task, self._scales, self.task.driven
        lowest, highest = (
            0.3 * scales.rate,
            min(2 * scales.frequencies[1], 0.5 / task.control_period),
        )
        places = (np.arange(_TONES)[:, None] + rng.random(self._tones.shape)) / _TONES
        self._tones = lowest * (highest / lowest) ** places
        self._phases = rng.uniform(0, 2 * np.pi, self._tones.shape)
        mass = np.linalg.inv(self._model.mobility(self._centre[None])[0])
        stiffness, damping = scales.stiffness(self._centre), 0.1 * scales.rate * mass
        stiffness[driven, driven] += self._spring
        damping[driven, driven] += self._damper
        for actuator, joint in enumerate(driven):
            tones = self._tones[:, actuator, None]
            impedance = stiffness + 1j * tones[..., None] * damping - tones[..., None] ** 2 * mass
            swings = np.abs(np.linalg.inv(impedance)[:, :, joint])
            usage = np.maximum(swings / self._room, tones * swings / self._top_speeds)
            deviation = np.sqrt((usage**2).sum(axis=0).max() / 2 * len(driven))
            loudest = _MOST_EFFORT * task.effort_limits[actuator] / math.sqrt(_TONES / 2)
            self._amplitudes[actuator] = min(_EXCURSION / deviation, loudest)
