"""What the rest of the stack asks of an actuator."""

import abc
import math
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple

from mrf_policy_ros.arrays import Floats


class Drive(NamedTuple):
    """The numbers of the one law that serves every kind, in which a servo's error is command less
    position, and any other's is the command:

        effort = clip(gain * (error beyond the dead band) - speed_gain * speed, saturation)
    """

    gain: float = 1.0
    dead_band: float = 0.0
    speed_gain: float = 0.0
    saturation: float = math.inf

    def error_for(self, effort: float, speed: float = 0.0) -> float:
        """The law's inverse. It crosses the dead band on a slope, lest noise chatter."""
        error = (effort + self.speed_gain * speed) / self.gain
        return error + min(max(_CROSSING * error, -self.dead_band), self.dead_band)


_CROSSING = 4.0


class Load(NamedTuple):
    """What an actuator's joint presents to it."""

    inertia: float  # the least in any pose
    weight: float  # gravity's greatest effort
    damping: float
    excursion: float  # a large one
    speed_limit: float


@dataclass(frozen=True)
class Actuator(abc.ABC):
    limit: float  # the largest command, either way

    name: ClassVar[str]  # in a task file
    example: ClassVar[str]  # of its entry there
    topic: ClassVar[str] = "effort_controller/commands"
    unknowns: ClassVar[tuple[str, ...]] = ()  # the fields of its Drive that a fit must find
    # Whether its own feedback makes the joint follow, so that a planner chooses accelerations.
    sets_motion: ClassVar[bool] = False
    is_servo: ClassVar[bool] = False  # whether a command is a position, in the readings' unit

    @property
    def is_exact(self) -> bool:
        """Whether its joint does just what is planned, with no friction or load to get wrong."""
        return self.sets_motion

    @property
    def entry(self) -> Any:
        """As a task file gives it."""
        given = {field.name: getattr(self, field.name) for field in fields(self) if field.init}
        return {"command": self.name, **given}

    @abc.abstractmethod
    def unit(self, is_slider: bool) -> str:
        """Of a command."""

    @abc.abstractmethod
    def limit_in_words(self, joint: str, is_slider: bool) -> str:
        """What bounds its effort, as the subject of a sentence."""

    @abc.abstractmethod
    def quantities(self, drive: Drive, load: Load, is_slider: bool) -> dict[str, float]:
        """What was fitted of it, for people. Each label begins with "drive"."""

    @abc.abstractmethod
    def first_guess(self, load: Load) -> Drive: ...

    @abc.abstractmethod
    def effort_limit(self, drive: Drive, load: Load) -> float:
        """The most that a planner may count on."""

    def top_speed(self, drive: Drive, load: Load) -> float:
        return load.speed_limit

    def lag(self, drive: Drive, load: Load) -> float:
        """The s by which its joint trails `command`, beyond the rig's delay."""
        return 0.0

    @abc.abstractmethod
    def command(self, drive: Drive, effort: float, position: float, speed: float) -> float:
        """That which gives `effort` or, if it sets the motion, that position and speed."""

    def limited(self, command: float, previous: float, period: float) -> float:
        """The nearest to `command` that may follow `previous` after `period` s."""
        return min(max(command, -self.limit), self.limit)

    def resting_command(self, position: float) -> float:
        """That under which a joint at rest at `position` is left alone."""
        return 0.0

    @staticmethod
    def commanded_path(commands: Floats, dt: float) -> Floats | None:
        """Where commands that are `dt` apart take the joint, if they alone say so."""
        return None
