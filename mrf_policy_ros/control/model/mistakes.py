"""The everyday mistakes in wiring a rig or logging it, each with the change that undoes it."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.actuators.effort import Voltage
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.joint_space import wrapped
from mrf_policy_ros.control.task import Task, states_at

# Of a reading: quadrature counted wrongly, turns for radians, and a slider in other units.
_SCALES = {False: (0.25, 0.5, 2.0, 4.0, 2 * np.pi), True: (0.01, 0.1, 0.25, 0.5, 2.0, 4.0)}
_LEAST_OFFSET = 0.15  # rad; a poor bearing rests this far from hanging
OVER_THE_LIMIT = 2.0  # times its limit: a command that is clipped later may be logged above it


@dataclass(frozen=True, eq=False)
class Mistake:
    """Undone by position = gain * (logged[source] - offset), and effort = factor * logged[motor].

    Each mapping holds only the joints or actuators that change.
    """

    text: str
    gains: dict[int, float] = field(default_factory=dict)
    offsets: dict[int, float] = field(default_factory=dict)
    sources: dict[int, int] = field(default_factory=dict)
    factors: dict[int, float] = field(default_factory=dict)
    motors: dict[int, int] = field(default_factory=dict)

    @property
    def scaled_joints(self) -> list[int]:
        return [joint for joint, gain in self.gains.items() if abs(gain) != 1]

    def undone(self, episode: Episode) -> Episode:
        gain, offset, source = self._readings(episode.states.shape[1] // 2)
        factor, motor = self._commands(episode.actions.shape[1])
        positions, speeds = episode.states[:, ::2][:, source], episode.states[:, 1::2][:, source]
        states = states_at(gain * (positions - offset), gain * speeds)
        actions, task = episode.actions[:, motor], episode.task
        if task:  # a servo's commands are in the unit of its readings
            actions = np.where(
                task.servos, gain[task.driven] * (actions - offset[task.driven]), actions
            )
        return replace(episode, states=states, actions=factor * actions)

    def mended(self, task: Task) -> Task:
        """The task by which the same readings and commands are right."""
        old, names = task.wiring, list(task.actuators)
        gain, offset, source = self._readings(len(task.joints))
        factor, motor = self._commands(len(names))
        # Commands keep their places and their unit, so it is the actuators that are renamed.
        owners = np.argsort(motor)
        wiring = replace(
            old,
            sign=old.sign[source] * np.sign(gain),
            scale=old.scale[source] * np.abs(gain),
            offset=old.offset[source] + offset * (old.sign / old.scale)[source],
            actuator_sign=old.actuator_sign * np.sign(factor)[owners],
        ).reading_from(old.sources[source])
        actuators = {names[k]: task.actuators[names[k]] for k in owners}
        for k in np.flatnonzero(np.abs(factor) != 1):
            actuators[names[k]] = Voltage(actuators[names[k]].limit / abs(factor[k]))
        return replace(task, wiring=wiring, actuators=actuators)

    def _readings(self, joints: int) -> tuple[Floats, Floats, list[int]]:
        gain = np.array([self.gains.get(k, 1.0) for k in range(joints)])
        offset = np.array([self.offsets.get(k, 0.0) for k in range(joints)])
        return gain, offset, [self.sources.get(k, k) for k in range(joints)]

    def _commands(self, actuators: int) -> tuple[Floats, list[int]]:
        factor = np.array([self.factors.get(k, 1.0) for k in range(actuators)])
        return factor, [self.motors.get(k, k) for k in range(actuators)]


def everyday_mistakes(task: Task, episodes: Sequence[Episode]) -> list[Mistake]:
    """The likelier come first, since a symmetric rig cannot tell some of them apart."""
    return [*_of_motors(task, episodes), *_of_encoders(task, episodes), *_swaps(task)]


def subtle_mistakes(task: Task, joints: Sequence[int]) -> list[Mistake]:
    """Those of `joints` that a fit can nearly absorb in wrong inertias."""
    return [_scaled(task, joint, scale) for joint in joints for scale in (0.5, 2.0)]


def excess(task: Task, episodes: Sequence[Episode]) -> Floats:
    """(actuators,) the greatest command, over its limit if that is a calibrated effort."""
    greatest = np.abs(np.concatenate([each.actions for each in episodes])).max(axis=0)
    return greatest / [np.inf if each.unknowns else each.limit for each in task.actuators.values()]


def _of_motors(task: Task, episodes: Sequence[Episode]) -> Iterator[Mistake]:
    names, over = list(task.actuators), excess(task, episodes)
    if wrong := [k for k in range(len(names)) if over[k] > OVER_THE_LIMIT]:
        # With no better clue, the greatest command that was sent is taken for the limit.
        ratio = 1000.0 if 200 < over.max() < 1500 else float(f"{over.max():.2g}")
        text = (
            "the efforts are in another unit than their limit, such as mA: that of "
            f"{names[over.argmax()]} reaches {over.max():.0f} times its limit"
        )
        for motors in dict.fromkeys([tuple(range(len(names))), tuple(wrong)]):
            yield Mistake(text, factors=dict.fromkeys(motors, 1 / ratio))
    for k, name in enumerate(names):
        yield Mistake(f"the {task.actuators[name].name} of {name} is reversed", factors={k: -1})
    if len(names) > 1:
        yield Mistake("every command is reversed", factors=dict.fromkeys(range(len(names)), -1))


def _of_encoders(task: Task, episodes: Sequence[Episode]) -> Iterator[Mistake]:
    positions = np.concatenate([each.states[:, ::2] for each in episodes])
    middles = np.angle(np.exp(1j * positions).mean(axis=0))
    for k, name in enumerate(task.joints):
        yield Mistake(f"the encoder of {name} is reversed", gains={k: -1})
        # A log begins at rest at the start, or else swings about it.
        for rest in () if task.sliders[k] else (positions[0, k], middles[k]):
            offset = float(wrapped(rest - task.start[k]))
            if np.pi - abs(offset) < _LEAST_OFFSET:
                text = f"the zero of {name}'s encoder is off by half a turn, as if zeroed upright"
                yield Mistake(text, offsets={k: np.pi * (1 if task.wraps[k] else np.sign(offset))})
            elif abs(offset) > _LEAST_OFFSET:
                text = f"the zero of {name}'s encoder is off by {offset:.2f} rad"
                yield Mistake(text, offsets={k: round(offset, 3)})
    for k, slider in enumerate(task.sliders):
        yield from (_scaled(task, k, scale) for scale in _SCALES[bool(slider)])


def _scaled(task: Task, joint: int, scale: float) -> Mistake:
    text = f"the readings of {task.joints[joint]} are {1 / scale:.3g} times its true motion"
    return Mistake(text, gains={joint: scale})


def _swaps(task: Task) -> Iterator[Mistake]:
    driven = task.driven.tolist()
    for a, b in itertools.combinations(range(len(task.joints)), 2):
        pair, sources = f"{task.joints[a]} and {task.joints[b]}", {a: b, b: a}
        yield Mistake(f"the joints {pair} are swapped", sources=sources)
        if a in driven and b in driven:
            motors = {driven.index(a): driven.index(b), driven.index(b): driven.index(a)}
            yield Mistake(f"the motors of {pair} are swapped", motors=motors)
            text = f"the joints {pair} are swapped, and their motors too"
            yield Mistake(text, sources=sources, motors=motors)
