"""The carries that a model was shown, as it keeps them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.placing.carry import Carry
from mrf_policy_ros.manipulation.placing.completion import completed
from mrf_policy_ros.manipulation.placing.frames import UP
from mrf_policy_ros.manipulation.placing.things import Thing
from mrf_policy_ros.storage.archive import Archive

MOST_CARRIES = 5
"""The most demonstrated carries that a skill keeps. Each is matched against every thing."""


@dataclass(frozen=True, eq=False)
class Skill:
    """The carries that were shown. With `edge_weight` 0, parts are matched without the field.

    `links`, each (4, 4), are the poses of an arm's links in the cloud that is planned for.
    """

    carries: tuple[Carry, ...] = ()
    edge_weight: float = 1.0
    links: Mapping[str, Floats] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.carries)

    def warm_up(self) -> None:
        """Compiles the kernels that a first cloud would wait for."""
        for carry in self.carries[:1]:
            points, here = carry.held.points, np.eye(4)[None]
            thing = Thing((0,), points, completed(points, points, np.ones(3)))
            carry.held.matches(thing.candidates)
            thing.field.gaps(points, here)
            thing.field.travel(points, here, UP[None], 0.0, 0.01)

    def describe(self) -> str:
        """A line for each carry, after a line break."""
        return "".join(f"\ncarry {n}: {each.describe()}" for n, each in enumerate(self.carries, 1))

    def to_parts(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        """Its share of an archive's meta and arrays."""
        parts = [carry.to_parts(f"carry_{n}_") for n, carry in enumerate(self.carries)]
        arrays = {name: array for _, each in parts for name, array in each.items()}
        return {"carries": [meta for meta, _ in parts]} if parts else {}, arrays

    @classmethod
    def from_archive(cls, archive: Archive) -> "Skill":
        metas = enumerate(archive.meta.get("carries", ()))
        return cls(tuple(Carry.from_archive(archive, meta, f"carry_{n}_") for n, meta in metas))
