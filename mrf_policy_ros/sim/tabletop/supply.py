"""The objects that the setting `object` asks for, one after another."""

from pathlib import Path

from numpy.random import Generator

from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.sim.tabletop.convex import decomposed
from mrf_policy_ros.sim.tabletop.hand_settings import TabletopSettings
from mrf_policy_ros.sim.tabletop.items import Item
from mrf_policy_ros.sim.tabletop.objects import HANDLED_KINDS, PLAIN_KINDS, load_item, make_item
from mrf_policy_ros.sim.tabletop.shapes import coarsened, rigid

_TRIOS = zip(HANDLED_KINDS[::2], HANDLED_KINDS[1::2], PLAIN_KINDS, strict=True)
_MIXES = {
    "handled": HANDLED_KINDS,
    "all": tuple(kind for trio in _TRIOS for kind in trio),
    **{kind: (kind,) for kind in HANDLED_KINDS + PLAIN_KINDS},
}
_MOST_FACES = 40_000  # of a mesh; the camera resolves no more


class Supply:
    def __init__(self, settings: TabletopSettings) -> None:
        self._kinds = _MIXES.get(settings.object, ())
        self._mesh = None if self._kinds else _users_mesh(settings)

    @property
    def is_procedural(self) -> bool:
        return self._mesh is None

    def item(self, number: int, rng: Generator) -> Item:
        """Object `number`, counted from 1."""
        return self._mesh or make_item(self._kinds[(number - 1) % len(self._kinds)], rng)


def _users_mesh(settings: TabletopSettings) -> Item:
    path = Path(settings.object).expanduser()
    if not path.suffix:
        raise InputError(f"{unknown_name('object', settings.object, _MIXES)}, or a mesh file")
    item = load_item(path, settings.mesh_scale)
    centred = item.solid.transformed(rigid(-item.solid.bounds.mean(axis=0)))
    return Item(item.name, decomposed(coarsened(centred, _MOST_FACES)))
