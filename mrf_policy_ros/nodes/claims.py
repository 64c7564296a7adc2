"""Keeps two runs out of one namespace, where each would take the other's messages for its own.

A run advertises a hidden topic for each of its nodes, named after the run's rank. Of two runs that
share a node's name, a simulated one gives way to a real one, and otherwise the later one does.
"""

import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from mrf_policy_ros.errors import InputError

_VARIABLE = "MRF_POLICY_CLAIM"
_PREFIX = "_claimed"
_HARMLESS = {"recorder"}  # it only listens


@dataclass(frozen=True)
class Claim:
    """A run's claim to the names of its `nodes`. The `rank` that sorts first prevails."""

    rank: str
    nodes: tuple[str, ...]

    @classmethod
    def now(cls, is_simulated: bool, nodes: Iterable[str]) -> "Claim":
        rank = f"{'simulated' if is_simulated else 'real'}_{time.time_ns():020d}"
        return cls(rank, tuple(node for node in nodes if node not in _HARMLESS))

    @classmethod
    def from_environment(cls) -> "Claim | None":
        """None for a node that was started alone."""
        words = os.environ.get(_VARIABLE, "").split()
        return cls(words[0], tuple(words[1:])) if words else None

    def environment(self) -> dict[str, str]:
        return {_VARIABLE: " ".join([self.rank, *self.nodes])}

    def topics(self) -> list[str]:
        return [f"{_PREFIX}/{node}/{self.rank}" for node in self.nodes]

    def check(
        self, namespace: str, topics: Iterable[str], count_publishers: Callable[[str], int]
    ) -> None:
        """Raises InputError if the graph's `topics` show a run to which this one must give way."""
        ours = {f"{namespace.rstrip('/')}/{_PREFIX}/{node}" for node in self.nodes}
        for topic in topics:
            claimed, _, rank = topic.rpartition("/")
            if claimed in ours and rank < self.rank and count_publishers(topic):
                raise InputError(
                    f"another run is using the namespace {namespace} in ROS domain "
                    f"{os.environ.get('ROS_DOMAIN_ID') or 0}, on this computer or on its network. "
                    "Give this one its own with namespace:=NAME, or with another ROS_DOMAIN_ID"
                )
