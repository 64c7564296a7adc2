"""What a pick needs of a real or a simulated arm.

Whatever takes time is a generator, which its caller resumes whenever the arm has reported.
"""

from collections.abc import Iterator
from typing import Protocol

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.trajectory import Trajectory

_FRESH = 0.05  # s of reports before a command, since planning may have held them up


class Fault(Exception):
    """The arm does not do as it is told. The text says how."""


class NeverStarted(Fault):
    def __init__(self) -> None:
        super().__init__(
            "tracking error: the controller never started the trajectory. Check that the arm is on "
            "and not paused, and that this controller is the active one"
        )


class Goal(Protocol):
    """What an action's server has said of a command. A topic says nothing, and gives no goal."""

    @property
    def is_over(self) -> bool: ...

    @property
    def failure(self) -> str:
        """Why it was rejected or aborted, in the controller's own words; otherwise empty."""

    @property
    def has_stalled(self) -> bool:
        """Whether a gripper's abort may only mean that its fingers have met something."""

    @property
    def desired(self) -> Floats | None:
        """Where a trajectory controller last said that the joints should be."""

    def cancel(self) -> None: ...


class Driver(Protocol):
    """The arm as it last reported. `time` is in s, on its own clock. No position ever wraps."""

    @property
    def time(self) -> float: ...

    @property
    def positions(self) -> Floats: ...

    @property
    def fingers(self) -> Floats: ...

    def follow(self, trajectory: Trajectory) -> Goal | None: ...

    def grip(self, fingers: Floats) -> Goal | None: ...


def wait(driver: Driver, seconds: float = _FRESH) -> Iterator[None]:
    yield
    end = driver.time + seconds
    while driver.time < end:
        yield
