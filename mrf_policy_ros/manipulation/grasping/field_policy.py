"""The default method's policy: one reward of shape and appearance, and the field's marginals."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.manipulation.grasping import mdp
from mrf_policy_ros.manipulation.grasping.network import Perceptron
from mrf_policy_ros.manipulation.grasping.policy import PointActions
from mrf_policy_ros.perception import place_features, shape_features
from mrf_policy_ros.perception.appearance import ImageFeatures
from mrf_policy_ros.perception.shape_features import ORIENTATIONS, Surroundings
from mrf_policy_ros.perception.surface import Surface, rotated_about_z
from mrf_policy_ros.perception.voxels import cell_means
from mrf_policy_ros.storage.archive import Archive

_CELL = 0.014  # m: about a handle's width. One point of each cell is scored first
_LEAST_VIABLE = -3.0  # log odds of that point, below which the rest of its cell is not scored
_SCORE_SCALE = 5.0  # log odds; the field's reach about 20, and the score must still rank them


@dataclass(frozen=True, eq=False)
class Reward:
    """The log odds of closing on a point: linear in the network's, and in the image features.

    Attributes:
        image_weights: (d,); empty for the reward of shape alone.
        backbone, checksum: The image model that those weights are for.
        prior: Another network of the place features, whose log odds are added.
        most_edge_weight: Limits the policy's lambda for closing.
    """

    shape_weight: float
    bias: float
    image_weights: Floats
    backbone: str = ""
    checksum: float = 0.0
    prior: Perceptron | None = None
    most_edge_weight: float = np.inf

    def besides_shape(self, looks: ImageFeatures | None) -> Floats | float:
        return self.bias if looks is None else self.bias + looks.dot(self.image_weights)


@dataclass(frozen=True, eq=False)
class FieldPolicy:
    """Neighbouring points are rewarded for acting alike, and each acts by its marginal.

    Attributes:
        closing, turning: The networks of R1, from the place features, and of R2.
        shape, appearance: The rewards without colour and with it; None if none was taught.
        edge_weight, turn_edge_weight: lambda, for closing and for the orientation.
        tableless: Stands in for `closing` in a cloud with no table; None if that serves both.
        knows_tables: False if it was taught on clouds without one, and so must not see one.
    """

    name: ClassVar[str] = "field"  # in a saved model
    method: ClassVar[str] = "default"

    closing: Perceptron
    turning: Perceptron
    shape: Reward
    appearance: Reward | None
    edge_weight: float
    turn_edge_weight: float
    tableless: Perceptron | None = None
    knows_tables: bool = True

    def choose(self, surface: Surface, looks: ImageFeatures | None = None) -> PointActions:
        around = Surroundings(surface.points)
        odds = self.log_odds(self.rewards(surface, around, looks), surface.edges, looks is not None)
        closes, angles = odds > 0, np.zeros(len(odds))
        if closes.any():
            features = around.features(surface.points[closes], surface.own_frames[closes])
            rewards = mdp.must_turn(self.turning(features).astype(float))
            edges = mdp.edges_among(surface.edges, closes)
            shares = mdp.marginals(rewards, edges, self.turn_edge_weight)[:, :-1]
            # The mean over a half turn falls between the steps.
            angles[closes] = np.angle(shares @ np.exp(2j * ORIENTATIONS)) / 2
        frames = rotated_about_z(surface.own_frames, angles)
        return PointActions(frames, closes, np.maximum(odds, 0), expit(odds / _SCORE_SCALE))

    def rewards(
        self, surface: Surface, around: Surroundings, looks: ImageFeatures | None
    ) -> Floats:
        """(n,) for closing on each point."""
        reward = self._reward(looks is not None)
        rest = reward.besides_shape(looks)
        frames = surface.own_frames
        surface = surface if self.knows_tables else replace(surface, table=None)
        network = self.closing if surface.table else self.tableless or self.closing

        def of_shape(sites: Ints) -> Floats:
            features = place_features.place_features(
                surface, around, surface.points[sites], frames[sites]
            )
            odds = reward.shape_weight * network(features[:, None])[:, 0].astype(float)
            return odds + reward.prior(features[:, None])[:, 0] if reward.prior else odds

        _, firsts, cells = np.unique(cell_means(surface.points, _CELL)[1], True, True)
        rewards = of_shape(firsts)[cells]
        viable = rewards + rest > _LEAST_VIABLE
        viable[surface.edges[viable[surface.edges].any(axis=1)]] = True
        viable[firsts] = False
        if viable.any():
            rewards[viable] = of_shape(np.flatnonzero(viable))
        return rewards + rest

    def log_odds(self, closing: Floats, edges: Ints, in_color: bool = False) -> Floats:
        """(n,) of each point's marginal, from the rewards for `closing`."""
        edge_weight = min(self.edge_weight, self._reward(in_color).most_edge_weight)
        closes, restarts = mdp.marginals(closing[:, None], edges, edge_weight).T
        return np.log(closes + 1e-300) - np.log(restarts + 1e-300)

    def _reward(self, in_color: bool) -> Reward:
        reward = self.appearance if in_color else self.shape
        assert reward is not None
        return reward

    def describe(self) -> str:
        looks = self.appearance
        image = (
            f", and {len(looks.image_weights)} image features of {looks.backbone}" if looks else ""
        )
        prior = "; the packaged model's handles as a prior" if looks and looks.prior else ""
        return (
            f"reward: shape, {self.closing.describe()}{image}{prior}\n"
            f"lambda {self.edge_weight:.3g} for closing, {self.turn_edge_weight:.3g} for turning"
        )

    def to_parts(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        """Its share of an archive's meta and arrays."""
        meta: dict[str, Any] = {
            "layers": len(self.closing.weights),
            "turning_layers": len(self.turning.weights),
            "knows_tables": self.knows_tables,
        }
        field = np.array([self.edge_weight, self.turn_edge_weight])
        arrays = {**self.closing.arrays(), **self.turning.arrays("turning_"), "field": field}
        arrays |= self.tableless.arrays("tableless_") if self.tableless else {}
        for name, reward in (("shape", self.shape), ("appearance", self.appearance)):
            if reward is not None:
                arrays[name] = np.array([reward.shape_weight, reward.bias, *reward.image_weights])
        if self.appearance is not None:
            meta |= {"backbone": self.appearance.backbone, "checksum": self.appearance.checksum}
        if self.appearance and (prior := self.appearance.prior):
            meta["prior"] = len(prior.weights), self.appearance.most_edge_weight
            arrays |= prior.arrays("prior_")
        return meta, arrays

    @classmethod
    def from_archive(cls, archive: Archive) -> "FieldPolicy":
        meta, appearance = archive.meta, None
        field = archive.array("field", 2).tolist()
        if min(field) < 0:
            raise ValueError(f"its lambdas are {field}")
        count, layers = place_features.FEATURE_COUNT, int(meta["layers"])
        if "backbone" in meta:
            shape_weight, bias, *weights = archive.array("appearance", None)
            image_model = str(meta["backbone"]), float(meta["checksum"])
            appearance = Reward(shape_weight, bias, np.array(weights), *image_model)
            if "prior" in meta:
                depth, limit = meta["prior"]
                prior = Perceptron.from_archive(archive, count, int(depth), "prior_")
                appearance = replace(appearance, prior=prior, most_edge_weight=abs(float(limit)))
        shape_weight, bias = archive.array("shape", 2)
        has_tableless = "tableless_weights_0" in archive.arrays
        return cls(
            Perceptron.from_archive(archive, count, layers),
            Perceptron.from_archive(
                archive, shape_features.FEATURE_COUNT, int(meta["turning_layers"]), "turning_"
            ),
            Reward(shape_weight, bias, np.empty(0)),
            appearance,
            field[0],
            field[1],
            Perceptron.from_archive(archive, count, layers, "tableless_")
            if has_tableless
            else None,
            bool(meta.get("knows_tables", True)),
        )
