"""Finds the units, signs and offsets under which a rig's answers to the nudges make sense."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.actuators.actuator import Actuator
from mrf_policy_ros.control.actuators.effort import Effort, Voltage
from mrf_policy_ros.control.model.local import LocalModel
from mrf_policy_ros.control.rig.coupling import Coupling, couplings
from mrf_policy_ros.control.rig.fault import Cause, Fault, unit
from mrf_policy_ros.control.rig.nudge import COARSEST, Response, unwrapped_degrees
from mrf_policy_ros.control.rig.rest import misplaced
from mrf_policy_ros.control.rig.trace import Trace
from mrf_policy_ros.control.task import Task, states_at
from mrf_policy_ros.robots.inertia import massless_bodies

_UNITS = {True: {1e3: "millimetres", 1e2: "centimetres"}, False: {180 / math.pi: "degrees"}}
_RARE_UNIT = 1e2
_TOO_STRONG = 5.0  # times the model; inertias that are merely a rough guess give up to 4
_NO_EFFORT = 40.0  # times too weak: more than gears' inertia explains, so the unit is another
_TOO_WEAK = 0.02  # friction may take nearly all of a nudge's effort
_COUPLING_RANGE = 7.0  # either way; its square is under the 57 that degrees make
_MOST_CAUSES = 3


@dataclass(frozen=True, eq=False)
class _Guess:
    """Some faults, and the task that mends them. A fault counts once, however many joints."""

    task: Task
    faults: dict[str, list[str]] = field(default_factory=dict)  # a sentence, and its joints
    unlikely: int = 0  # further points against it

    def plus(self, sentence: str, joint: int, **factors: tuple[int, float]) -> "_Guess":
        """`factors` multiply one entry each of the wiring's arrays."""
        wiring = self.task.wiring
        for name, (index, factor) in factors.items():
            array = getattr(wiring, name).copy()
            array[index] *= factor
            wiring = replace(wiring, **{name: array})
        faults = {sentence: [*self.faults.get(sentence, []), f"'{self.task.joints[joint]}'"]}
        return replace(self, task=replace(self.task, wiring=wiring), faults=self.faults | faults)

    def driven_by(self, name: str, actuator: Actuator) -> "_Guess":
        return replace(
            self, task=replace(self.task, actuators={**self.task.actuators, name: actuator})
        )

    @property
    def cost(self) -> tuple[int, int]:
        return len(self.faults) + self.unlikely, sum(map(len, self.faults.values()))

    def cause(self) -> Cause:
        parts = [text.format(" and ".join(joints)) for text, joints in self.faults.items()]
        return Cause(", and ".join(parts), self.task)


def calibration_fault(
    model: LocalModel, trace: Trace, rested_at: float, responses: Sequence[Response]
) -> Fault | None:
    """The simplest explanations of all that was seen; None if the simplest has no fault in it."""
    guesses, seen = [_Guess(model.task)], []
    for response in responses:
        evidence = _Evidence(model, response, couplings(model, response), trace.resolution)
        guesses = _simplest([later for guess in guesses for later in evidence.explain(guess)])
        seen += evidence.symptoms()
    readings = model.task.wiring.readings(unwrapped_degrees(trace))
    guesses = _simplest(
        [_placed(guess, model, trace.times, readings, rested_at) for guess in guesses]
    )
    if not guesses[0].faults:
        return None
    seen += [each.seen for each in misplaced(model, model.task, trace.times, readings, rested_at)]
    causes = tuple(guess.cause() for guess in guesses[:_MOST_CAUSES])
    return Fault(", and ".join(seen) or "the rig does not move as its model does", causes)


def _simplest(guesses: list[_Guess]) -> list[_Guess]:
    ranked = sorted(guesses, key=lambda guess: guess.cost)
    return [guess for guess in ranked if guess.cost[0] == ranked[0].cost[0]]


def _placed(
    guess: _Guess, model: LocalModel, times: Floats, readings: Floats, rested_at: float
) -> _Guess:
    for each in misplaced(model, guess.task, times, readings, rested_at):
        offset = guess.task.wiring.offset.copy()
        offset[each.joint] = each.offset
        task = replace(guess.task, wiring=replace(guess.task.wiring, offset=offset))
        guess = replace(guess, task=task).plus(each.sentence, each.joint)
    return guess


@dataclass(frozen=True, eq=False)
class _Evidence:
    """One actuator's nudge: how hard it drove its joint, and how the passive ones followed."""

    model: LocalModel
    response: Response
    passive: list[Coupling]
    resolution: Floats

    @property
    def joint(self) -> int:
        return int(self.model.task.driven[self.response.actuator])

    @property
    def strength(self) -> float:
        """Signed, beside the model's, and the least that the record allows."""
        modelled = self.model.drive(states_at(self.model.task.start))[self.response.actuator]
        least = self.response.least_gains[self.joint]
        return math.copysign(least / modelled, self.response.gains[self.joint])

    @property
    def weakness(self) -> float:
        """How many times less far than by the model the joint was thrown, friction and all."""
        response, model = self.response, self.model
        modelled = model.drive(states_at(model.task.start))[response.actuator]
        stroke = modelled * np.abs(response.commands).max() * response.pulse**2
        return float(stroke / response.excursions[self.joint])

    @property
    def too_weak(self) -> float:
        return _NO_EFFORT * self.too_strong / _TOO_STRONG

    @property
    def too_strong(self) -> float:
        """Only a calibrated effort has a strength to be checked."""
        robot, kinds = self.model.task.robot, list(self.model.task.actuators.values())
        if kinds[self.response.actuator].unknowns:
            return math.inf
        unweighed = robot and massless_bodies(robot) and not self.model.fitted
        return _TOO_STRONG**2 if unweighed else _TOO_STRONG

    def symptoms(self) -> list[str]:
        task, name = self.model.task, self.model.task.joints[self.joint]
        seen = [f"'{name}' moves against its effort"] if self.strength < 0 else []
        if abs(self.strength) > self.too_strong:
            seen += [f"'{name}' accelerates {abs(self.strength):.0f} times as hard as expected"]
        if self.weakness > self.too_weak:
            seen += [f"'{name}' moves {self.weakness:.0f} times less than expected"]
        for each in self.passive:
            other = task.joints[each.joint]
            if not _fits(each, 1.0, 1.0):
                motion = f"moves {abs(each.ratio):.2g} times as far as it should"
                seen += [f"'{other}' {'reads no motion' if each.frozen else motion}"]
            if each.ratio < -each.error:
                seen += [f"'{other}' swings the wrong way when '{name}' moves"]
        return seen

    def explain(self, guess: _Guess) -> Iterator[_Guess]:
        sizes = self._sizes(self.joint)
        if self.model.task.following[self.joint]:  # it goes as it is told, which leaves one unit
            sizes = [min(sizes, key=lambda size: abs(math.log(abs(self.strength) / size)))]
        for size, flipped in itertools.product(sizes, (False, True)):
            if size == sizes[0] or abs(self.strength) / size > _TOO_WEAK:
                yield self._signed(self._scaled(guess, size), flipped)

    def _sizes(self, joint: int) -> list[float]:
        """How many times too large its readings may be."""
        return [1.0, *_UNITS[bool(self.model.task.sliders[joint])]]

    def _scaled(self, guess: _Guess, size: float) -> _Guess:
        """If the driven joint's readings are `size` times too large."""
        guess, strength = self._in_unit(guess, self.joint, size), abs(self.strength) / size
        name, actuator = list(guess.task.actuators.items())[self.response.actuator]
        if strength > self.too_strong:
            guess = guess.driven_by(name, Effort(float(f"{actuator.limit / strength:.2g}")))
            guess = guess.plus("the motor of {} is far too strong for its limit", self.joint)
        if size == 1 and self.weakness > self.too_weak:
            guess = guess.driven_by(name, Voltage(actuator.limit))
            guess = guess.plus(
                "the command of {} is no effort, but volts, a speed or the like", self.joint
            )
        for each in self.passive:
            fitting = [own for own in self._sizes(each.joint) if _fits(each, size, own)]
            if fitting:
                guess = self._in_unit(guess, each.joint, fitting[0])
            elif each.frozen:
                guess = guess.plus("the encoder of {} is frozen or unplugged", each.joint)
            else:
                sentence = f"the reading of {{}} is not in {unit(guess.task, each.joint)}, by about"
                scale = each.joint, float(f"{1 / abs(each.ratio * size):.1g}")
                guess = guess.plus(f"{sentence} this scale", each.joint, scale=scale)
        return guess

    def _in_unit(self, guess: _Guess, joint: int, size: float) -> _Guess:
        task = self.model.task
        too_coarse = self.resolution[joint] / size > COARSEST * task.travel[joint]
        guess = replace(guess, unlikely=guess.unlikely + int(too_coarse) + (size == _RARE_UNIT))
        if size == 1:
            return guess
        name = _UNITS[bool(task.sliders[joint])][size]
        return guess.plus(f"the reading of {{}} is in {name}", joint, scale=(joint, 1 / size))

    def _signed(self, guess: _Guess, flipped: bool) -> _Guess:
        """If the driven joint's reading has the wrong sign, or if it has not."""
        joints = [self.joint] * flipped + [
            each.joint
            for each in self.passive
            if abs(each.ratio) > each.error and (each.ratio < 0) != flipped
        ]
        for joint in joints:
            guess = guess.plus("the sign of {} is reversed", joint, sign=(joint, -1))
        if (self.strength < 0) != flipped:
            motor = self.response.actuator, -1
            guess = guess.plus("the motor of {} is reversed", self.joint, actuator_sign=motor)
        return guess


def _fits(coupling: Coupling, driven_size: float, own_size: float) -> bool:
    """Whether it moved as it should, if the two joints' readings are that many times too large."""
    ratio, error = np.array([abs(coupling.ratio), coupling.error]) * driven_size / own_size
    stuck = coupling.held * driven_size / coupling.expected
    return bool(
        ratio - error < _COUPLING_RANGE and ratio + error > 1 / _COUPLING_RANGE * (1 - stuck)
    )
