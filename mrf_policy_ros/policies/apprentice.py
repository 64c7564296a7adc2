"""Apprenticeship learning with Markov random fields (AL-MRF, section 4)."""

import dataclasses
import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.fields import PairwiseField, checks, sample_labels
from mrf_policy_ros.policies.demonstrations import Demonstrations, Episodes
from mrf_policy_ros.policies.fitting import ApprenticeSettings, fit_parameters
from mrf_policy_ros.policies.likelihood import Parameters, PolicyField
from mrf_policy_ros.policies.mdp import Plan, TabularMDP
from mrf_policy_ros.storage.archive import Archive, Saved

_METHODS = ("marginals", "map")
_MAP_SCALES = (0.0, 0.06, 0.12, 0.25, 0.5, 1.0)


@dataclass(frozen=True, eq=False)
class Apprentice(Saved):
    """The parameters of Equation 3. They carry over to any MDP with the same features.

    The paper's Table 1 is a matter of arguments. Without edges this is MaxEnt IRL. At discount 0
    it is an associative Markov network, and without edges as well, logistic regression.

    Attributes:
        reward_weights: (k,) theta.
        edge_weight: lambda, the reward for neighbours that act alike. 0 if the graph was dropped.
        xi: the share of lambda for actions that lead to neighbours that act alike.
        map_scale: the share of lambda for planning by joint MAP, which smooths more.
        held_out_gain: the nats that the graph gained on held-out steps, if that was tested.
    """

    kind: ClassVar[str] = "apprentice"

    reward_weights: Floats
    edge_weight: float = 0.0
    xi: float = 0.0
    map_scale: float = 1.0
    held_out_gain: float | None = None
    settings: ApprenticeSettings = dataclasses.field(default_factory=ApprenticeSettings)

    def __post_init__(self) -> None:
        weights = checks.finite("reward_weights", self.reward_weights, ("features",))
        object.__setattr__(self, "reward_weights", weights)
        checks.number("edge_weight", self.edge_weight, 0)
        checks.number("xi", self.xi)
        checks.number("map_scale", self.map_scale, 0, 1)

    @classmethod
    def fit(
        cls,
        mdp: TabularMDP,
        demonstrations: Episodes,
        edges: ArrayLike | None = None,
        weights: ArrayLike = 1.0,
        settings: ApprenticeSettings | None = None,
    ) -> "Apprentice":
        """Learns from episodes [(states, actions), ...], which need not visit every state.

        Args:
            edges: (m, 2) pairs of states that may act alike. Held-out episodes decide if they do.
            weights: (m,) each pair's similarity, at least 0 and typically at most 1.
        """
        settings = settings or ApprenticeSettings()
        shown, graph = Demonstrations.checked(demonstrations, mdp), _graph(mdp, edges, weights)
        field = PolicyField(mdp, *graph, settings.sweeps, settings.learn_xi)
        parameters, gain = fit_parameters(field, shown, settings)
        fitted = cls(*parameters, held_out_gain=gain, settings=settings)
        if not fitted.edge_weight:
            return fitted

        def matches(candidate: Apprentice) -> int:
            actions = candidate.plan(mdp, *graph, method="map").actions
            return int(np.sum(actions[shown.times, shown.states] == shown.actions))

        return max((dataclasses.replace(fitted, map_scale=s) for s in _MAP_SCALES), key=matches)

    def plan(
        self,
        mdp: TabularMDP,
        edges: ArrayLike | None = None,
        weights: ArrayLike = 1.0,
        *,
        method: str = "marginals",
    ) -> Plan:
        """Each state's likeliest action (`marginals`), or Algorithm 2's joint labels (`map`)."""
        if method not in _METHODS:
            raise unknown_name("planning method", method, _METHODS)
        edges, weights = self._graph_for(mdp, edges, weights)
        if method == "map":
            scaled = self.map_scale * self.edge_weight * weights
            return mdp.plan(mdp.rewards(self.reward_weights), edges, scaled, xi=self.xi)
        field = PolicyField(mdp, edges, weights, self.settings.sweeps, self.xi != 0)
        steps = field.steps(Parameters(self.reward_weights, self.edge_weight, self.xi))
        chances, values = zip(*((step.probabilities, step.values) for step in steps), strict=True)
        probabilities = np.array(chances[::-1])
        return Plan(probabilities.argmax(axis=2), np.array(values[::-1]), probabilities)

    def sample(
        self,
        mdp: TabularMDP,
        edges: ArrayLike | None = None,
        weights: ArrayLike = 1.0,
        *,
        rng: np.random.Generator,
    ) -> Plan:
        """One policy drawn from Equation 3 by Gibbs sampling, each step given the later ones."""
        edges, weights = self._graph_for(mdp, edges, weights)

        def draw(field: PairwiseField, _: Ints | None) -> Ints:
            return sample_labels(field, 1, rng, burn_in=100 if len(edges) else 0, thinning=1)[0]

        rewards = mdp.rewards(self.reward_weights)
        return mdp.plan(rewards, edges, self.edge_weight * weights, xi=self.xi, labelling=draw)

    def describe(self) -> str:
        lines = [
            f"{'AL-MRF' if self.edge_weight else 'MaxEnt IRL'} apprentice",
            f"reward weights: {np.array2string(self.reward_weights, precision=3, threshold=20)}",
            f"lambda: {self.edge_weight:.3g}, xi: {self.xi:.3g}, sweeps: {self.settings.sweeps}",
        ]
        if self.held_out_gain is not None:
            lines.append(f"held-out gain from the graph: {self.held_out_gain:+.3f} nats")
        return "\n".join(lines)

    def to_archive(self) -> Archive:
        meta = {
            "edge_weight": float(self.edge_weight),
            "xi": float(self.xi),
            "map_scale": float(self.map_scale),
            "held_out_gain": self.held_out_gain,
            "settings": self.settings.as_dict(),
        }
        return Archive(self.kind, meta, {"reward_weights": self.reward_weights})

    @classmethod
    def from_archive(cls, archive: Archive) -> "Apprentice":
        meta, gain = archive.meta, archive.meta["held_out_gain"]
        return cls(
            archive.array("reward_weights", None),
            meta["edge_weight"],
            meta["xi"],
            meta["map_scale"],
            None if gain is None else float(gain),
            ApprenticeSettings.from_mapping(meta["settings"]),
        )

    def _graph_for(
        self, mdp: TabularMDP, edges: ArrayLike | None, weights: ArrayLike
    ) -> tuple[Ints, Floats]:
        if mdp.features.shape[-1] != len(self.reward_weights):
            raise InputError(
                f"the MDP has {mdp.features.shape[-1]} features, but the apprentice learned from "
                f"{len(self.reward_weights)}"
            )
        if edges is None and self.edge_weight:
            warnings.warn("this apprentice learned with a graph, but was given none", stacklevel=3)
        edges, weights = _graph(mdp, edges, weights)
        return (edges, weights) if self.edge_weight else (edges[:0], weights[:0])


def _graph(mdp: TabularMDP, edges: ArrayLike | None, weights: ArrayLike) -> tuple[Ints, Floats]:
    edges, weights = mdp.graph(edges, weights)
    for edge in np.flatnonzero(weights < 0):
        raise InputError(f"edge {edges[edge]} has weight {weights[edge]}, but must have at least 0")
    return edges[weights > 0], weights[weights > 0]
