"""The cart-pole in pybullet."""

import math
import tempfile
from collections import deque
from importlib.resources import files

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.sim.plants.cartpole_settings import Plant
from mrf_policy_ros.sim.world import connect

TIME_STEP = 0.001  # s
_CART, _POLE = 0, 1


class CartPoleWorld:
    def __init__(self, plant: Plant, gui: bool = False) -> None:
        self.plant = plant
        self.ticks = 0
        self._client = connect(gui)
        self._client.setTimeStep(TIME_STEP)
        self._client.resetDebugVisualizerCamera(1.8 * plant.track_half_length, 0, -5, (0, 0, 0))
        self._body = self._load()
        if gui:
            self._draw_friction()
        self.reset(np.random.default_rng(0))

    @property
    def time(self) -> float:
        return self.ticks * TIME_STEP

    def reset(self, rng: np.random.Generator) -> None:
        """Hangs the pole at mid-track and forgets every command. Noise now comes from `rng`."""
        self._rng = rng
        self._force = 0.0
        self._pending: deque[tuple[int, float]] = deque()
        self.place(np.array([0, 0, math.pi, 0]) + self.plant.start_noise * rng.normal(size=4))

    def place(self, state: Floats) -> None:
        self._client.resetJointState(self._body, _CART, *state[:2])
        self._client.resetJointState(self._body, _POLE, *state[2:])

    def command(self, efforts: Floats) -> None:
        """Holds the force (1,) from the plant's delay on. A drive that is off makes no noise."""
        force, noise = float(efforts[0]), self.plant.force_noise * self._rng.normal()
        due = self.ticks + round(self.plant.delay / TIME_STEP)
        self._pending.append((due, force + noise if force else 0.0))

    def advance(self, seconds: float) -> None:
        plant, body, client = self.plant, self._body, self._client
        # The client wraps a function anew at each look-up, which would cost more than the physics.
        read, step = client.getJointStates, client.stepSimulation
        drive, brake = client.setJointMotorControlArray, client.setJointMotorControl2
        by_torque, by_velocity = client.TORQUE_CONTROL, client.VELOCITY_CONTROL
        inertia = plant.pole_mass * plant.pole_length**2
        for _ in range(round(seconds / TIME_STEP)):
            while self._pending and self._pending[0][0] <= self.ticks:
                self._force = self._pending.popleft()[1]
            (x, v, *_), (_, omega, *_) = read(body, (_CART, _POLE))
            # A motor that holds the cart with a limited force is friction, stiction and all.
            brake(body, _CART, by_velocity, targetVelocity=0, force=plant.friction_at(x))
            torques = self._force - plant.cart_damping * v, -plant.pole_damping * inertia * omega
            drive(body, (_CART, _POLE), by_torque, forces=torques)
            step()
            self.ticks += 1

    def state(self) -> Floats:
        """The true (x, v, theta, omega), with theta unwrapped."""
        cart, pole = self._client.getJointStates(self._body, (_CART, _POLE))
        return np.array([*cart[:2], *pole[:2]])

    def read_sensors(self) -> tuple[Floats, Floats]:
        """The joints' positions and velocities."""
        state = self.state() + self._rng.normal(size=4) * self.plant.sensor_noise
        return state[::2], state[1::2]

    def is_open(self) -> bool:
        """False once the user has closed the window."""
        return bool(self._client.isConnected())

    def close(self) -> None:
        if self.is_open():
            self._client.disconnect()

    def _load(self) -> int:
        plant, client = self.plant, self._client
        template = files("mrf_policy_ros.sim.plants").joinpath("data/cartpole.urdf").read_text()
        sizes = {
            "track_length": 2 * plant.track_half_length + 0.2,
            "pole_middle": plant.pole_length / 2,
            "stop": plant.track_half_length + 0.01,
        }
        with tempfile.NamedTemporaryFile("w", suffix=".urdf") as urdf:
            urdf.write(template.format(**plant.as_dict(), **sizes))
            urdf.flush()
            body = client.loadURDF(
                urdf.name, useFixedBase=True, flags=client.URDF_USE_INERTIA_FROM_FILE
            )
        # pybullet's defaults damp every link and brake every joint.
        client.changeDynamics(body, -1, linearDamping=0, angularDamping=0)
        client.setJointMotorControl2(body, _POLE, client.VELOCITY_CONTROL, force=0)
        return int(body)

    def _draw_friction(self) -> None:
        plant, client = self.plant, self._client
        end = plant.track_half_length + 0.1
        low, high = np.clip([plant.friction_start, plant.friction_end], -end, end)
        if plant.friction and high > low:
            zone = client.createVisualShape(
                client.GEOM_BOX,
                halfExtents=((high - low) / 2, 0.02, 0.02),
                rgbaColor=(0.8, 0.2, 0.2, 1),
            )
            client.createMultiBody(baseVisualShapeIndex=zone, basePosition=((low + high) / 2, 0, 0))
