"""What the simulated plants share: a clock, a body from a URDF, and delayed commands."""

import abc
import tempfile
from collections import deque
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.sim.world import connect, silenced

TIME_STEP = 0.001  # s


class PlantWorld(abc.ABC):
    def __init__(self, delay: float, gui: bool) -> None:
        self.ticks, self._delay = 0, round(delay / TIME_STEP)
        self._client = connect(gui)
        self._client.setTimeStep(TIME_STEP)
        self._pending: deque[tuple[int, Any]] = deque()

    @property
    def time(self) -> float:
        return self.ticks * TIME_STEP

    @abc.abstractmethod
    def reset(self, rng: np.random.Generator) -> None:
        """Puts the plant at its start, and forgets every command."""

    @abc.abstractmethod
    def command(self, efforts: Floats) -> None:
        """Holds them from the plant's delay on."""

    @abc.abstractmethod
    def advance(self, seconds: float) -> None: ...

    @abc.abstractmethod
    def read_sensors(self) -> tuple[Floats, Floats]:
        """The joints' positions, and their velocities if the plant measures any."""

    def is_open(self) -> bool:
        """False once the user has closed the window."""
        return bool(self._client.isConnected())

    def close(self) -> None:
        if self.is_open():
            self._client.disconnect()

    def _load(self, urdf: str) -> int:
        client = self._client
        with tempfile.NamedTemporaryFile("w", suffix=".urdf", encoding="utf-8") as file, silenced():
            file.write(urdf)
            file.flush()
            flags = client.URDF_USE_INERTIA_FROM_FILE
            body = client.loadURDF(file.name, useFixedBase=True, flags=flags)
        # pybullet's defaults damp every link.
        client.changeDynamics(body, -1, linearDamping=0, angularDamping=0)
        return int(body)

    def _send(self, efforts: Any) -> None:
        self._pending.append((self.ticks + self._delay, efforts))

    def _in_force(self, efforts: Any) -> Any:
        """The last command whose delay is over, or else the `efforts` that were in force."""
        while self._pending and self._pending[0][0] <= self.ticks:
            efforts = self._pending.popleft()[1]
        return efforts
