"""A small neural network that scores each orientation, and its maximum-entropy training."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.storage.archive import Archive

_CHUNK = 128  # points scored at once, which then fit in the processor's cache
_MOMENTUM, _MEMORY = 0.9, 0.99  # Adam's two decay rates


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Rectified layers and then a linear one, which has one output. Single precision."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    @classmethod
    def random(cls, widths: tuple[int, ...], rng: Generator) -> "Perceptron":
        shapes = list(pairwise((*widths, 1)))
        weights = [rng.standard_normal(shape) / np.sqrt(shape[0]) for shape in shapes]
        return cls(
            tuple(layer.astype(np.float32) for layer in weights),
            tuple(np.zeros(shape[1], np.float32) for shape in shapes),
        )

    @classmethod
    def from_archive(
        cls, archive: Archive, input_count: int, layer_count: int, prefix: str = ""
    ) -> "Perceptron":
        weights, biases, width = [], [], input_count
        depths = range(max(layer_count, 1))
        for depth in depths:
            outputs = 1 if depth == depths[-1] else None
            weights.append(
                archive.array(f"{prefix}weights_{depth}", width, outputs, dtype=np.float32)
            )
            width = weights[-1].shape[1]
            biases.append(archive.array(f"{prefix}biases_{depth}", width, dtype=np.float32))
        return cls(tuple(weights), tuple(biases))

    @property
    def parameters(self) -> tuple[Floats, ...]:
        return (*self.weights, *self.biases)

    def describe(self) -> str:
        return " -> ".join([*(str(len(layer)) for layer in self.weights), "1"])

    def arrays(self, prefix: str = "") -> dict[str, Floats]:
        """The layers, by the names that they are saved under."""
        weights = {f"{prefix}weights_{depth}": layer for depth, layer in enumerate(self.weights)}
        return weights | {
            f"{prefix}biases_{depth}": layer for depth, layer in enumerate(self.biases)
        }

    def for_raw_inputs(self, middles: Floats, spreads: Floats) -> "Perceptron":
        """The same function of x, where this network takes (x - middles) / spreads."""
        weights = self.weights[0] / spreads[:, None]
        biases = self.biases[0] - middles @ weights
        return Perceptron(
            (weights.astype(np.float32), *self.weights[1:]),
            (biases.astype(np.float32), *self.biases[1:]),
        )

    def scaled(self, factor: float) -> "Perceptron":
        """The network whose rewards are `factor` times these."""
        return Perceptron(
            (*self.weights[:-1], factor * self.weights[-1]),
            (*self.biases[:-1], factor * self.biases[-1]),
        )

    def __call__(self, inputs: NDArray[Any]) -> Floats:
        """(n, actions) rewards, from `inputs` (n, actions, d)."""
        chunks = np.array_split(inputs, 1 + len(inputs) // _CHUNK)
        rewards = [self._activations(chunk.astype(np.float32))[-1] for chunk in chunks]
        return np.concatenate(rewards).reshape(inputs.shape[:2])

    def gradients(self, inputs: Floats, targets: Floats) -> tuple[Floats, ...]:
        """Of the mean cross-entropy from `targets` (n, actions), in the order of `parameters`.

        What a row of `targets` lacks of 1 belongs to restarting, whose reward is 0.
        """
        *layers, rewards = self._activations(inputs)
        error = (action_probabilities(rewards.reshape(targets.shape)) - targets) / len(targets)
        error = error.reshape(-1, 1)
        weights, biases = [], []
        for depth in reversed(range(len(layers))):
            weights.append(layers[depth].T @ error)
            biases.append(np.ones(len(error), error.dtype) @ error)
            if depth:
                error = np.dot(error, self.weights[depth].T)
                error *= layers[depth] > 0
        return (*weights[::-1], *biases[::-1])

    def _activations(self, inputs: Floats) -> list[Floats]:
        layers = [inputs.reshape(-1, inputs.shape[-1])]
        for weights, biases in zip(self.weights, self.biases, strict=True):
            if len(layers) > 1:
                layers[-1] *= layers[-1] > 0
            layers.append(layers[-1] @ weights)
            layers[-1] += biases
        return layers


def action_probabilities(rewards: Floats) -> Floats:
    """(n, actions) the softmax of `rewards` beside one more action, restart, whose reward is 0."""
    top = rewards.max(axis=1, keepdims=True, initial=0)
    # The floor keeps clear of denormal numbers, which slow every product that they enter.
    odds = np.exp(np.maximum(rewards - top, -25))
    return odds / (odds.sum(axis=1, keepdims=True) + np.exp(-top))


class Adam:
    """Adam with decoupled weight decay. It changes `network` in place."""

    def __init__(self, network: Perceptron, decay: float) -> None:
        self._network, self._decay, self._steps = network, decay, 0
        self._means = [np.zeros_like(array) for array in network.parameters]
        self._squares = [np.zeros_like(array) for array in network.parameters]

    def step(self, inputs: Floats, targets: Floats, rate: float) -> None:
        self._steps += 1
        unbiased = (1 - _MEMORY**self._steps) ** 0.5 / (1 - _MOMENTUM**self._steps)
        gradients = self._network.gradients(inputs, targets)
        arrays = zip(self._network.parameters, gradients, self._means, self._squares, strict=True)
        for array, gradient, mean, square in arrays:
            mean += (1 - _MOMENTUM) * (gradient + 1e-12 - mean)
            square += (1 - _MEMORY) * (gradient**2 + 1e-16 - square)
            array -= rate * unbiased * mean / np.sqrt(square)
        for weights in self._network.weights:
            weights *= 1 - rate * self._decay
