"""The cart-pole in pybullet."""

import math
from importlib.resources import files

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.sim.plants.cartpole_settings import Plant
from mrf_policy_ros.sim.plants.world import TIME_STEP, PlantWorld

_CART, _POLE = 0, 1


class CartPoleWorld(PlantWorld):
    def __init__(self, plant: Plant, gui: bool = False) -> None:
        super().__init__(plant.delay, gui)
        self.plant = plant
        self._client.resetDebugVisualizerCamera(1.8 * plant.track_half_length, 0, -5, (0, 0, 0))
        self._body = self._build()
        if gui:
            self._draw_friction()
        self.reset(np.random.default_rng(0))

    def reset(self, rng: np.random.Generator) -> None:
        """Hangs the pole at mid-track and forgets every command. Noise now comes from `rng`."""
        self._rng = rng
        self._force = 0.0
        self._pending.clear()
        self.place(np.array([0, 0, math.pi, 0]) + self.plant.start_noise * rng.normal(size=4))

    def place(self, state: Floats) -> None:
        self._client.resetJointState(self._body, _CART, *state[:2])
        self._client.resetJointState(self._body, _POLE, *state[2:])

    def command(self, efforts: Floats) -> None:
        """A drive that is off makes no noise."""
        force, noise = float(efforts[0]), self.plant.force_noise * self._rng.normal()
        self._send(force + noise if force else 0.0)

    def advance(self, seconds: float) -> None:
        plant, body, client = self.plant, self._body, self._client
        # The client wraps a function anew at each look-up, which would cost more than the physics.
        read, step = client.getJointStates, client.stepSimulation
        drive, brake = client.setJointMotorControlArray, client.setJointMotorControl2
        by_torque, by_velocity = client.TORQUE_CONTROL, client.VELOCITY_CONTROL
        inertia = plant.pole_mass * plant.pole_length**2
        for _ in range(round(seconds / TIME_STEP)):
            self._force = self._in_force(self._force)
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
        state = self.state() + self._rng.normal(size=4) * self.plant.sensor_noise
        return state[::2], state[1::2]

    def _build(self) -> int:
        plant, client = self.plant, self._client
        template = files("mrf_policy_ros.sim.plants").joinpath("data/cartpole.urdf").read_text()
        sizes = {
            "track_length": 2 * plant.track_half_length + 0.2,
            "pole_middle": plant.pole_length / 2,
            "stop": plant.track_half_length + 0.01,
        }
        body = self._load(template.format(**plant.as_dict(), **sizes))
        # pybullet's default motor brakes every joint.
        client.setJointMotorControl2(body, _POLE, client.VELOCITY_CONTROL, force=0)
        return body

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
