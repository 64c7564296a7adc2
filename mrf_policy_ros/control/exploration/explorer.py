"""Stirs a mechanism that is known only by its URDF, as hard as its limits allow."""

import math

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.control.controller import Feedback
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.exploration.soft_start import SoftStart
from mrf_policy_ros.control.exploration.tether import LAG, Tether
from mrf_policy_ros.control.model.scales import Scales
from mrf_policy_ros.control.rig.breakaway import Breakaway
from mrf_policy_ros.control.rig.limiter import Limiter
from mrf_policy_ros.control.task import Task, states_at

_TONES = 16
_SERVO_TONE = 20.0  # rad/s, up to which a drive's own loop must be stirred for its lag to show
_LOUDEST = 0.35 / math.sqrt(_TONES / 2)  # each tone, when the noise deviates by 35% of the limit
_EXCURSION = 0.22  # of the room to a limit, as a deviation that the model predicts
_CALM, _WILD = 0.4, 0.6  # shares of that room, below and above which the noise grows and shrinks
_STILL = 0.1  # and below which friction is taken to hold a joint
_LATE_CAUTION = 3.0  # 1/s: late commands leave less of the room to use
_DOUBLING, _WEAR = 0.12, 4.0  # of the breakaway effort: s, and travels
_PERSISTENCE = 4.0  # swings, for which that stays once the limiter has held a motor back
_SERVO_SHARE = 0.3  # of its limit, which is a guess: feedback through a saturated servo oscillates
_SMOOTHING = 0.008  # s, of the speeds


class Explorer(Feedback):
    """Smooth noise, over feedback that keeps it near the start.

    The model only sets the noise's first level. That then follows what the joints really do.
    Nor are the motors' strengths trusted, unless they have been `measured`.
    """

    def __init__(
        self, task: Task, scales: Scales, rng: np.random.Generator, measured: bool
    ) -> None:
        super().__init__(task)
        self._scales, self._centre = scales, task.start.copy()
        inner = task.limits.T + np.outer([1, -1], 0.35 * task.travel)
        self._centre[task.driven] = np.clip(task.start, *inner)[task.driven]
        # Where there is no limit, a turn or a brisk swing is enough.
        room = np.abs(task.limits.T - self._centre).min(axis=0)
        self._room = np.where(np.isfinite(room), np.maximum(room, 0.05 * task.travel), task.travel)
        self._room[task.wraps] = np.inf
        self._top_speeds = np.minimum(task.speed_limits, 5 * scales.speeds)
        self._tether = Tether.around(scales, self._centre, self._room)
        self._limiter = Limiter(task, scales.model, 2 * (LAG + task.control_period), trust=0.3)
        self._drives = SoftStart(scales, measured or self._tether.bears_a_load)
        self._breakaway = Breakaway(scales, _DOUBLING, _WEAR)
        self._held_until = np.full(len(task.driven), -math.inf)
        self._watched = _affected(scales, self._centre)
        self._began = self._time = math.nan
        self._bearing = scales.start.efforts.copy()  # learns what the URDF's weights miss
        self._tones = self._phases = np.zeros((_TONES, len(task.driven)))
        self._amplitudes, self._usage = np.zeros((2, len(task.driven)))
        self._levels = np.where(self._drives.searching, 0.5, 0.0)
        self._moved = 0.0  # of the way from the start to the centre
        self._compose(rng)

    def efforts(self, estimator: StateEstimator) -> Floats:
        task, drives, time, positions = self.task, self._drives, estimator.time, estimator.positions
        if math.isnan(self._began):
            self._began, self._time, self.state = time, time, states_at(positions)
        dt, self._time, speeds = time - self._time, time, self.state[1::2]
        speeds = (_SMOOTHING * speeds + positions - self.state[::2]) / (_SMOOTHING + dt)
        self.state = states_at(positions, speeds)
        drives.observe(time, positions)
        if not drives.searching.all():
            self._moved = min(self._moved + dt / self._scales.period, 1.0)
        state = drives.ahead(self.state)
        offsets = task.difference(
            state[::2], task.start + self._moved * (self._centre - task.start)
        )
        self._adapt(dt, offsets, state[1::2])
        limits = drives.strength * task.effort_limits * np.where(task.exact, _SERVO_SHARE, 1.0)
        self._bearing = (self._bearing + dt * self._tether.integral @ offsets).clip(-limits, limits)
        noise = np.sin(self._tones * (time - self._began) + self._phases).sum(axis=0)
        feedback = self._tether.gains @ states_at(offsets, state[1::2]) + self._bearing
        self._limiter.set_limits(limits)
        wanted = self._levels * self._amplitudes * noise + feedback
        efforts = self._limiter(state, wanted)
        # The limiter knows of no friction, and may allow less than it takes to move at all.
        is_held = ~drives.searching & (np.abs(efforts) < np.abs(wanted) / 2)
        self._held_until[is_held] = time + self._scales.period * _PERSISTENCE
        extra = self._breakaway.efforts(time, positions, efforts, time < self._held_until)
        return (drives.scaled(efforts) + extra / drives.strength).clip(
            -task.effort_limits, task.effort_limits
        )

    def _adapt(self, dt: float, offsets: Floats, speeds: Floats) -> None:
        """An automatic gain control: quick to turn the noise down, and slow to turn it up.

        Each motor's grows while the joints that it affects are calm, so none stays stuck.
        """
        turned = self._scales.rate * dt
        reach = np.hypot(offsets, speeds / self._scales.frequencies[1]) / self._room
        reach *= 1 + _LATE_CAUTION * self._drives.delay
        usage = (self._watched * np.maximum(reach, np.abs(speeds) / self._top_speeds)).max(axis=1)
        self._usage = np.maximum(usage, self._usage * math.exp(-0.2 * turned))
        if usage.max() > _WILD:
            self._levels *= np.exp(-2 * turned * (usage / usage.max()) ** 2)
        stuck = (self._usage < _STILL) & (self._levels > 1)
        growth = 0.25 * (self._usage < _CALM) * np.maximum(self._levels / 2, 1.0) + stuck
        self._levels += turned * growth * ~self._drives.searching
        loudest = _LOUDEST * self._drives.strength * self.task.effort_limits
        self._levels = np.minimum(self._levels, loudest / self._amplitudes)

    def _compose(self, rng: np.random.Generator) -> None:
        """Chooses the tones, and their amplitudes by the linearised model's response to them."""
        task, scales, driven = self.task, self._scales, self.task.driven
        lowest = 0.3 * scales.rate
        highest = np.maximum(2 * scales.frequencies[1], _SERVO_TONE * task.exact)
        highest = np.minimum(highest, 0.5 / task.control_period)
        places = (np.arange(_TONES)[:, None] + rng.random(self._tones.shape)) / _TONES
        self._tones = lowest * (highest / lowest) ** places
        self._phases = rng.uniform(0, 2 * np.pi, self._tones.shape)
        mass = np.linalg.inv(scales.model.mobility(self._centre[None])[0])
        stiffness, damping = scales.stiffness(self._centre), 0.1 * scales.rate * mass
        stiffness[driven] -= self._tether.gains[:, ::2]
        damping[driven] -= self._tether.gains[:, 1::2]
        for actuator, joint in enumerate(driven):
            tones = self._tones[:, actuator, None]
            impedance = stiffness + 1j * tones[..., None] * damping - tones[..., None] ** 2 * mass
            swings = np.abs(np.linalg.inv(impedance)[:, :, joint])
            usage = np.maximum(swings / self._room, tones * swings / self._top_speeds)
            deviation = np.sqrt((usage**2).sum(axis=0).max() / 2 * len(driven))
            loudest = _LOUDEST * task.effort_limits[actuator]
            self._amplitudes[actuator] = min(_EXCURSION / deviation, loudest)


def _affected(scales: Scales, centre: Floats) -> Bools:
    """(actuators, joints): each one's own joint, and the passive ones that it swings."""
    task = scales.task
    mobility = np.abs(scales.model.mobility(centre[None])[0][task.driven])
    swings = (
        mobility
        / mobility[:, task.driven].diagonal()[:, None]
        * scales.positions[task.driven, None]
    )
    affected = swings >= 0.2 * swings.max(axis=0)
    affected[:, task.driven] = np.eye(len(task.driven))
    return affected
