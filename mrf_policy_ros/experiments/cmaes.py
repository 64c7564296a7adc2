"""The covariance matrix adaptation evolution strategy, with the usual constants, as a baseline."""

import math

import numpy as np

from mrf_policy_ros.arrays import Floats


class CMAES:
    """Maximises: `ask` for a generation, score it, then `tell` the scores."""

    def __init__(self, mean: Floats, step: float, population: int) -> None:
        n = len(mean)
        self.mean, self._step, self._population = mean, step, population
        self._covariance = np.eye(n)
        self._step_path: Floats = np.zeros(n)
        self._covariance_path: Floats = np.zeros(n)
        shares = math.log((population + 1) / 2) - np.log(np.arange(1, population // 2 + 1))
        self._shares = shares / shares.sum()
        self._parents = mu = 1 / np.sum(self._shares**2)
        self._step_rate = (mu + 2) / (n + mu + 5)
        self._damping = 1 + 2 * max(0, math.sqrt((mu - 1) / (n + 1)) - 1) + self._step_rate
        self._path_rate = (4 + mu / n) / (n + 4 + 2 * mu / n)
        self._rank_one = 2 / ((n + 1.3) ** 2 + mu)
        self._rank_mu = min(1 - self._rank_one, 2 * (mu - 2 + 1 / mu) / ((n + 2) ** 2 + mu))
        self._normal_length = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2))

    def ask(self, rng: np.random.Generator) -> Floats:
        """Candidates (population, n)."""
        variances, axes = np.linalg.eigh(self._covariance)
        self._draws = rng.standard_normal((self._population, len(self.mean)))
        self._moves = self._draws @ (axes * np.sqrt(variances.clip(0))) @ axes.T
        return self.mean + self._step * self._moves

    def tell(self, scores: Floats) -> None:
        best = np.argsort(-scores, kind="stable")[: len(self._shares)]
        moves, move = self._moves[best], self._shares @ self._moves[best]
        self.mean = self.mean + self._step * move
        draw = self._shares @ self._draws[best]
        self._step_path = self._fade(self._step_path, draw, self._step_rate)
        self._covariance_path = path = self._fade(self._covariance_path, move, self._path_rate)
        self._covariance = (
            (1 - self._rank_one - self._rank_mu) * self._covariance
            + self._rank_one * np.outer(path, path)
            + self._rank_mu * (moves.T * self._shares) @ moves
        )
        excess = np.linalg.norm(self._step_path) / self._normal_length - 1
        self._step *= math.exp(self._step_rate / self._damping * excess)

    def _fade(self, path: Floats, move: Floats, rate: float) -> Floats:
        return (1 - rate) * path + math.sqrt(rate * (2 - rate) * self._parents) * move
