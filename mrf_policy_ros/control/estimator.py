"""Turns joint readings, however they are split over messages, into the plant's state."""

import math
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.joint_space import wrapped
from mrf_policy_ros.control.task import Task

_HISTORY = 0.6  # s; more than any control period
_WINDOW = 0.045  # s of positions behind a velocity; tuned on 2,048-step encoders at 200 Hz
_MIN_SAMPLES = 4
_MAX_NAMES = 50
_ONE_TURN = 2 * math.pi + 0.01  # an encoder that wraps never reads more


class JointTrack:
    """One joint's recent positions, in the task's coordinates and with a hinge unwrapped."""

    def __init__(self, task: Task, joint: int) -> None:
        wiring = task.wiring
        self._gain = float(wiring.sign[joint] * wiring.scale[joint])
        self._offset, self._hinge = float(wiring.offset[joint]), not task.sliders[joint]
        # A hinge with less than a turn of travel is in the turn that holds its limits.
        limited = self._hinge and task.travel[joint] < 2 * math.pi
        self._middle = float(task.limits[joint].mean()) if limited else None
        self.samples: deque[tuple[float, float]] = deque()  # time, position
        self.time = -math.inf
        self.reading = self.position = self.velocity = math.nan

    def add(self, time: float, reading: float, rate: float) -> None:
        """NaN is missing, and a reading that is not newer than the last is ignored."""
        if not math.isfinite(reading) or time <= self.time:
            return
        position = self._gain * (reading - self._offset)
        if self.samples and self._hinge:
            change = self._gain * (reading - self.reading)
            may_wrap = max(abs(reading), abs(self.reading)) * abs(self._gain) < _ONE_TURN
            turns = self.position + (wrapped(change) if may_wrap else change) - position
            position += 2 * math.pi * round(turns / (2 * math.pi))
        elif self._middle is not None:
            position -= 2 * math.pi * round((position - self._middle) / (2 * math.pi))
        self.time, self.reading, self.position = time, reading, position
        self.velocity = self._gain * rate
        self.samples.append((time, position))
        while len(self.samples) > _MIN_SAMPLES and self.samples[0][0] < time - _HISTORY:
            self.samples.popleft()

    def at(self, time: float) -> Floats:
        """Position and velocity: as measured, or else from a parabola through the last samples."""
        if math.isfinite(self.velocity):
            return np.array([self.position + (time - self.time) * self.velocity, self.velocity])
        if len(self.samples) < _MIN_SAMPLES:
            return np.array([self.position, 0.0])
        times, positions = self.since(min(self.time - _WINDOW, self.samples[-_MIN_SAMPLES][0]))
        span = self.time - times[0]
        powers = np.vander((times - time) / span, 3, increasing=True)
        position, slope, _ = np.linalg.solve(powers.T @ powers, powers.T @ positions)
        return np.array([position, slope / span])

    def since(self, start: float) -> Floats:
        """(2, n) the times and positions from `start` on."""
        recent = []
        for sample in reversed(self.samples):
            if sample[0] < start - 1e-6:
                break
            recent.append(sample)
        return np.array(recent[::-1]).reshape(-1, 2).T


class StateEstimator:
    """Merges a rig's readings by joint name, and maps them by the task's wiring."""

    def __init__(self, task: Task) -> None:
        self._task = task
        names = [task.joints[source] for source in task.wiring.sources]
        self.tracks = {name: JointTrack(task, joint) for joint, name in enumerate(names)}
        self.names_heard: set[str] = set()
        self.time = -math.inf  # s. Every joint has been heard at or after it.

    def add(
        self,
        time: float,
        names: Sequence[str],
        positions: Sequence[float] | Floats,
        velocities: Sequence[float] | Floats,
    ) -> bool:
        """Takes one message, and says whether it made a newer state of every joint available."""
        if len(self.names_heard) < _MAX_NAMES:
            self.names_heard.update(names)
        rates = velocities if self._task.wiring.use_velocities else ()
        for index, name in enumerate(names[: len(positions)]):
            if name in self.tracks:
                rate = rates[index] if index < len(rates) else math.nan
                self.tracks[name].add(time, positions[index], rate)
        before, self.time = self.time, min(track.time for track in self.tracks.values())
        return self.time > before

    @property
    def is_ready(self) -> bool:
        """Whether each joint has a velocity, or enough positions to estimate one."""
        return all(
            math.isfinite(track.velocity) or len(track.samples) >= _MIN_SAMPLES
            for track in self.tracks.values()
        )

    @property
    def positions(self) -> Floats:
        """(joints,) the newest, as measured."""
        return np.array([track.position for track in self.tracks.values()])

    @property
    def velocities(self) -> Floats:
        """(joints,) the newest, as measured; NaN where the rig reports none."""
        return np.array([track.velocity for track in self.tracks.values()])

    def state(self) -> Floats:
        """The state at `time`, with wrapping hinges in [-pi, pi)."""
        pairs = np.array([track.at(self.time) for track in self.tracks.values()])
        pairs[self._task.wraps, 0] = wrapped(pairs[self._task.wraps, 0])
        return pairs.ravel()

    def readings_since(self, start: float, spacing: float) -> Iterator[tuple[float, Floats]]:
        """Times between `start` and `time`, about `spacing` apart or more, with the positions."""
        histories = [track.since(start - spacing) for track in self.tracks.values()]
        for time in histories[0][0].tolist():
            if start + 0.9 * spacing < time < self.time - spacing / 2:
                start = time
                yield time, np.array([np.interp(time, *history) for history in histories])
