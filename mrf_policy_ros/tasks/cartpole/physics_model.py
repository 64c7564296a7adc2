"""The equations of motion with fitted numbers in them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.policies.archive import Archive
from mrf_policy_ros.tasks.cartpole.equations import Body, advance
from mrf_policy_ros.tasks.cartpole.policy import Cart
from mrf_policy_ros.tasks.dynamics import Prediction


@dataclass(frozen=True, eq=False)
class PhysicsModel:
    body: Body
    friction: Floats  # N, in equal cells from one end of the track to the other
    delay: float  # s from a state to the moment its command takes hold
    half_length: float  # m
    step: float  # s that `predict` looks ahead

    def advance(
        self, states: Floats, forces: Floats, durations: Floats | float, substeps: int = 4
    ) -> Floats:
        return advance(
            states, forces, durations, self.body, self.friction, self.half_length, substeps
        )

    def follow(
        self, states: Floats, previous_forces: Floats, forces: Floats, durations: Floats
    ) -> Floats:
        """The previous force acts for the delay, and the new one for the rest of each duration."""
        delays = np.minimum(self.delay, durations)
        states = self.advance(states, previous_forces, delays)
        return self.advance(states, forces, durations - delays, substeps=8)

    def predict(self, states: Floats, actions: Floats) -> Prediction:
        return Prediction(self.advance(states, actions, self.step), np.zeros(len(states)))

    def catch_up(self, state: Floats, previous_force: float) -> Floats:
        """Where the plant will be when a command sent now takes hold."""
        return self.advance(state[None], np.array([previous_force]), self.delay)[0]

    def cart_at(self, x: float) -> Cart:
        cell = math.floor((x / self.half_length + 1) / 2 * len(self.friction))
        friction = self.friction[min(max(cell, 0), len(self.friction) - 1)]
        return Cart(self.body.cart_mass, float(friction), self.delay)

    def parameters(self) -> dict[str, Floats]:
        scalars = {**self.body._asdict(), "delay": self.delay}
        return {name: np.array([value]) for name, value in scalars.items()} | {
            "friction": self.friction
        }

    def to_arrays(self) -> dict[str, Any]:
        extent = {"half_length": np.array([self.half_length]), "step": np.array([self.step])}
        return self.parameters() | extent

    @classmethod
    def from_archive(cls, archive: Archive) -> "PhysicsModel":
        body = Body(*(archive.array(name, 1).item() for name in Body._fields))
        delay, half_length, step = (
            archive.array(name, 1).item() for name in ("delay", "half_length", "step")
        )
        friction = archive.array("friction", None)
        if min(*body[:3], half_length, step, len(friction)) <= 0 or min(*friction, delay) < 0:
            raise ValueError("its masses, lengths, friction and delay are not all positive")
        return cls(body, friction, delay, half_length, step)

    def describe(self) -> str:
        body, cells = self.body, " ".join(f"{cell:.3g}" for cell in self.friction.round(1))
        return (
            f"model: cart {body.cart_mass:.2f} kg, pole {body.pole_mass:.2f} kg at "
            f"{body.pole_length:.3f} m, delay {1000 * self.delay:.0f} ms\n"
            f"friction along the track, N: {cells}"
        )
