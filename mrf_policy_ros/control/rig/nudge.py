"""The doublet that tests an actuator, and what the joints' answer to it shows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.control.model.local import LocalModel
from mrf_policy_ros.control.rig.trace import Trace, second_difference
from mrf_policy_ros.control.task import states_at

LONGEST_DELAY = 0.16  # s, of a rig that can be controlled at all
OLD = 0.25  # s; stamps that lag by more may mean that the states are that old
COARSEST = 1 / 48  # of a joint's travel: larger steps mean other units, and no real encoder
SAMPLES_A_PULSE = 8

_DOUBLET = (1, -1, -1, 1)  # out and back, with no net impulse: it needs no feedback to be safe
_STROKE = 0.08  # of its travel: how far, by the model, a doublet at full effort takes a joint
_SHORTEST_PULSE, _FOLLOWED_PULSE = 0.04, 0.1  # s; a servo would smooth a shorter one away
# The losses that are tried: dry friction, as a share of the largest effort sent, and damping, as of
# a geared motor's back-EMF, in time constants a pulse.
_FRICTIONS, _DAMPINGS = np.transpose(
    [*((share, 0.0) for share in np.arange(0, 1, 0.15)), (0, 1.5), (0.3, 1.5), (0, 5), (0.4, 5)]
)
_RARITY = np.where(_DAMPINGS, 0.97, 1.0)  # by which a damped one must fit better


def pulse_length(model: LocalModel, actuator: int) -> float:
    """s. It is short beside any swing, so that inertia decides the answer and gravity does not."""
    task = model.task
    acceleration = model.drive(states_at(task.start))[actuator] * model.effort_limits[actuator]
    by_stroke = np.sqrt(_STROKE * task.travel[task.driven[actuator]] / acceleration)
    shortest = _FOLLOWED_PULSE if task.following[task.driven[actuator]] else _SHORTEST_PULSE
    return float(max(min(by_stroke, model.short_time), shortest))


def doublet(trace: Trace, actuator: int, effort: float, pulse: float) -> Iterator[Floats]:
    """Pulses of this `effort`, first away from the nearer stop; and then a pause."""
    task, start = trace.task, trace.now
    joint = task.driven[actuator]
    below, above = np.abs(task.limits[joint] - trace.positions[-1, joint])
    efforts = np.zeros(len(task.actuators))
    efforts[actuator] = effort * (-1 if above < below else 1)
    while (phase := int((trace.now - start) / pulse + 1e-6)) < len(_DOUBLET):
        yield _DOUBLET[phase] * efforts
    yield from pause(trace, min(2 * pulse, LONGEST_DELAY))


def pause(trace: Trace, seconds: float) -> Iterator[Floats]:
    end = trace.now + seconds
    while trace.now < end:
        yield np.zeros(len(trace.task.actuators))


@dataclass(frozen=True, eq=False)
class Response:
    """The record of one actuator's doublets, on an even grid, and its best explanation."""

    actuator: int
    pulse: float  # s
    commands: Floats  # (n,)
    positions: Floats  # (n, joints)
    velocities: Floats  # (n, joints) as reported
    excursions: Floats  # (joints,) how far each was thrown
    gains: Floats  # (joints,) acceleration for a unit of effort beyond friction, signed
    least_gains: Floats  # (joints,) the smallest, unsigned, that fit about as well
    fit: Floats  # (joints,) the correlation of each joint's motion with that explanation
    delays: Floats  # (joints,) s

    @classmethod
    def of(cls, trace: Trace, actuator: int, pulse: float, start: float, lag: float) -> "Response":
        """A bank of matched filters: a mass with friction, at each delay.

        `lag` is how old the states claim to be, in s. If they are, the answer comes that late.
        """
        dt, half = pulse / SAMPLES_A_PULSE, SAMPLES_A_PULSE // 2
        times = np.arange(start - pulse, trace.now, dt)
        positions = _unwrapped(trace, times)
        motion = second_difference(positions, half)
        motion -= motion.mean(axis=0)
        efforts = trace.held(times + dt / 2)[:, actuator] * (times >= start - dt / 2)
        usual = np.arange(round(LONGEST_DELAY / dt) + 1)
        shifts = np.unique([usual, usual + round(min(lag / dt, len(times)))])
        bank = second_difference(_delayed(_paths(efforts, dt), shifts), half)

        energies = (bank**2).sum(axis=0)[:, None] + 1e-300
        gains = bank.T @ motion / energies
        fits = np.abs(gains) * np.sqrt(energies / ((motion**2).sum(axis=0) + 1e-60))
        best = (
            (fits * np.tile(_RARITY, len(shifts))[:, None]).argmax(axis=0),
            np.arange(motion.shape[1]),
        )
        plausible = 1 - fits**2 <= 1.3 * (1 - fits[best] ** 2) + 0.01
        return cls(
            actuator,
            pulse,
            trace.held(times.clip(trace.times[0]) + dt / 2, trace.commands)[:, actuator],
            positions,
            velocities=trace.at(times, trace.velocities),
            excursions=excursions(trace, pulse, start, trace.now),
            gains=gains[best],
            least_gains=np.abs(gains).min(axis=0, where=plausible, initial=np.inf),
            fit=fits[best],
            delays=dt * shifts[best[0] // len(_FRICTIONS)],
        )


def excursions(trace: Trace, pulse: float, start: float, end: float) -> Floats:
    """(joints,) how far each was thrown from its course in that time. Drift does not count."""
    times = np.arange(max(start - pulse, trace.times[0]), end, pulse / SAMPLES_A_PULSE)
    thrown = second_difference(_unwrapped(trace, times), SAMPLES_A_PULSE)
    return np.abs(thrown).max(axis=0, initial=0)


def unwrapped_degrees(trace: Trace) -> Floats:
    """The positions, less the jumps of 360 that a hinge makes if it is read in degrees."""
    turned = np.unwrap(trace.positions, period=360, axis=0)
    return np.where(trace.task.sliders, trace.positions, turned)


def _unwrapped(trace: Trace, times: Floats) -> Floats:
    return trace.at(times, unwrapped_degrees(trace))


def _delayed(paths: Floats, shifts: Ints) -> Floats:
    padded = np.vstack([np.zeros((shifts.max(), paths.shape[1])), paths])
    return np.hstack([padded[shifts.max() - shift :][: len(paths)] for shift in shifts])


def _paths(efforts: Floats, dt: float) -> Floats:
    """(n, losses): where these efforts take a unit mass, against each of the losses."""
    drag = dt * _FRICTIONS * np.abs(efforts).max()
    speeds = np.zeros((len(efforts) + 1, len(drag)))
    for row, effort in enumerate(efforts):
        free = (speeds[row] + dt * effort) / (1 + _DAMPINGS / SAMPLES_A_PULSE)
        speeds[row + 1] = free - np.minimum(np.maximum(free, -drag), drag)
    return dt * (np.cumsum(speeds, axis=0) - speeds / 2)[:-1]
