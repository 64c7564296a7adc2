"""Shapes that the scripted teacher shows besides the simulator's own. Sizes are in metres.

Each has a part that is easily mistaken for a handle, or a handle that is easily missed.
"""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.experiments.grasp_scenes import moved
from mrf_policy_ros.sim.tabletop.items import Handle, Item
from mrf_policy_ros.sim.tabletop.objects import make_item
from mrf_policy_ros.sim.tabletop.shapes import Solid, bar, block, hollow, in_plane, spline, turned
from mrf_policy_ros.sim.tabletop.vessels import LABEL_MARGIN, Labelled, outline


def make_any(kind: str, rng: Generator) -> Item:
    """A new object of one of these kinds, or of the simulator's."""
    return Item(kind, *_MAKERS[kind](rng)) if kind in _MAKERS else make_item(kind, rng)


def _glass_lid(rng: Generator) -> Labelled:
    """A depth camera sees only its rim and its handle."""
    handle, label = _bridge(rng, rng.uniform(0.015, 0.035))
    return _hoop(rng, rng.uniform(0.085, 0.14)) + handle, label


def _case(rng: Generator) -> Labelled:
    x, y, height = rng.uniform([0.07, 0.025, 0.05], [0.12, 0.07, 0.12])
    handle, label = _bridge(rng, height - 0.002)
    return block((-x, -y, 0), (x, y, height)) + handle, label


def _teacup(rng: Generator) -> Labelled:
    radius, height, ring = rng.uniform([0.038, 0.055, 0.015], [0.058, 0.08, 0.023])
    body = hollow(outline(height, *radius * rng.uniform([0.5, 0.85, 1], [0.8, 1, 1])), 0.004)
    angles = np.linspace(-2.4, 2.2, 21)
    path = ring * np.column_stack([0.55 + np.cos(angles), np.sin(angles)]) + [radius, 0.58 * height]
    handle, label = _labelled(rng, path, rng.uniform([0.005, 0.007], [0.009, 0.014]), 4)
    return body + handle, label


def _pitcher(rng: Generator) -> Labelled:
    """Its broad handle is open at the bottom."""
    radius, height, reach = rng.uniform([0.05, 0.16, 0.035], [0.072, 0.23, 0.055])
    body = hollow(outline(height, *radius * rng.uniform([0.75, 0.85, 1], [1, 1, 1])), 0.004)
    shares = np.array([(-0.05, 0.9), (0.7, 0.88), (1, 0.72), (1, 0.5), (0.85, 0.3)])
    path = spline(shares * [reach, height] + [radius, 0])
    handle, label = _labelled(rng, path, rng.uniform([0.01, 0.02], [0.026, 0.036]), 3)
    return body + handle, label


def _steel_pan(rng: Generator) -> Labelled:
    """Its handle is a flat strip."""
    radius, height, length, rise = rng.uniform([0.07, 0.04, 0.14, 0.01], [0.11, 0.09, 0.2, 0.05])
    body = hollow(outline(height, *radius * rng.uniform([0.8, 0.95, 1], [1, 1, 1])), 0.003)
    shares = np.array([(0, 0), (0.4, 0.65), (1, 1)])
    path = spline(shares * [length, rise] + [radius - 0.003, 0.8 * height])
    handle, label = _labelled(rng, path, rng.uniform([0.002, 0.016], [0.004, 0.036]), 2)
    return body + handle, label


def _utensil(rng: Generator) -> Labelled:
    """A spatula, or a knife where there is no stem."""
    length, stem = rng.uniform(0.1, 0.15), rng.choice([0.001, rng.uniform(0.03, 0.09)])
    path = np.linspace((0, 0.013), (length, 0.016), 13)
    grip, label = _labelled(rng, path, rng.uniform([0.012, 0.018], [0.024, 0.03]), 1)
    breadth = rng.uniform(0.025, 0.045) if stem > 0.01 else rng.uniform(0.012, 0.024)
    end = length + stem
    blade = block((end, -breadth, 0.009), (end + rng.uniform(0.08, 0.13), breadth, 0.012))
    return grip + bar([(length, 0.016), (end, 0.011)], 0.004, 0.01, 4) + blade, label


def _long_neck(rng: Generator) -> Labelled:
    radius, height, neck, top = rng.uniform([0.028, 0.1, 0.012, 0.07], [0.042, 0.18, 0.016, 0.12])
    shoulder = [(0.8 * radius, height + 0.25 * top), (1.2 * neck, height + 0.5 * top)]
    return turned([(radius, 0), (radius, height), *shoulder, (neck, height + top)]), None


def _carton(rng: Generator) -> Labelled:
    """A gabled carton with a ridge and a cap."""
    half, height, roof = rng.uniform([0.028, 0.08, 0.015], [0.048, 0.18, 0.04])
    gable = bar(
        [(0, 0), (0, height), (0, height + roof), (0, height + roof + 0.015)],
        2 * half,
        [2 * half, 2 * half, 0.004, 0.004],
        20,
    )
    cap = moved(
        Item("cap", turned([(0.014, 0), (0.014, height + 0.8 * roof)])), np.eye(3), (0, half / 2)
    )
    return gable + cap.solid, None


def _plate(rng: Generator) -> Labelled:
    radius, height = rng.uniform([0.075, 0.016], [0.13, 0.035])
    return hollow(
        outline(height, *radius * rng.uniform([0.5, 0.78, 1], [0.7, 0.9, 1])), 0.004
    ), None


def _tray(rng: Generator) -> Labelled:
    x, y, height = rng.uniform([0.04, 0.04, 0.025], [0.1, 0.08, 0.08])
    half = block((-x, -y, 0), (x, 0.004 - y, height)) + block((-x, -y, 0), (0.004 - x, y, height))
    half += block((-x, -y, 0), (x, 0, 0.003))
    return half + half.transformed(np.diag([-1.0, -1, 1, 1])), None


def _trinket(rng: Generator) -> Labelled:
    """A small ball, tin or block."""
    item = make_item(str(rng.choice(["ball", "can", "box"])), rng)
    scale = rng.uniform(0.045, 0.075) / np.ptp(item.solid.bounds, axis=0).max()
    return moved(item, scale * np.eye(3)).solid, None


def _scissors(rng: Generator) -> Labelled:
    """Closed, and lying flat. The label runs round both of its rings."""
    long, wide, blade, gauge = rng.uniform([0.018, 0.012, 0.08, 0.006], [0.036, 0.019, 0.14, 0.01])
    angles = np.linspace(0, 2 * np.pi, 21)
    ring = np.column_stack([long * np.cos(angles), wide * np.sin(angles) + wide + gauge / 2])
    height = rng.uniform(0.007, 0.015)
    rings = bar(ring, gauge, height, 3) + bar(ring * [1, -1], gauge, height, 3)
    blades = bar(
        [(long, 0), (long + blade / 3, 0), (long + blade, 0)], [0.024, 0.018, 0.004], 0.005, 6
    )
    return _flat(rings + blades, Handle(in_plane(np.vstack([ring, ring * [1, -1]])), gauge + 0.003))


def _pliers(rng: Generator) -> Labelled:
    """Pliers or a spring clamp, lying flat. The label runs along both levers."""
    length, spread, gauge, height = rng.uniform(
        [0.07, 0.02, 0.009, 0.009], [0.12, 0.05, 0.018, 0.028]
    )
    lever = spline([(-length, spread), (-length / 2, 0.8 * spread), (0, 0.006)], 11)
    jaw = spline(
        np.array([(0, 0.2), (0.5, rng.uniform(0.2, 0.7)), (1, 0.1)]) * rng.uniform(0.035, 0.06), 7
    )
    solid = bar([(-0.012, 0), (0.012, 0)], 0.026, height, 3)
    for side in ([1, 1], [1, -1]):
        solid += bar(lever * side, gauge, height, 3) + bar(jaw * side, gauge, 0.8 * height, 3)
    line = np.vstack([lever[:-1], lever[-2::-1] * [1, -1]])
    return _flat(solid, Handle(in_plane(line), max(gauge, height) / 2 + LABEL_MARGIN))


def _cutlery(rng: Generator) -> Labelled:
    """A spoon, a fork or a table knife."""
    length, rise, head = rng.uniform([0.09, 0.004, 0.04], [0.13, 0.016, 0.09])
    path = spline([(0, 0.003), (0.7 * length, rise), (length, 0.8 * rise)], 13)
    grip, label = _labelled(rng, path, rng.uniform([0.003, 0.011], [0.012, 0.02]), 1)
    tip = [
        (length, 0.8 * rise),
        (length + head / 3, 0.004),
        (length + 0.8 * head, 0.005),
        (length + head, rise),
    ]
    return grip + bar(
        tip, 0.003, rng.uniform(0.018, 0.042) * np.array([0.3, 1, 0.9, 0.4]), 4
    ), label


def _book(rng: Generator) -> Labelled:
    """A book, or a box that lies flat."""
    x, y, height = rng.uniform([0.04, 0.03, 0.008], [0.13, 0.1, 0.05])
    return block((-x, -y, 0), (x, y, height)), None


def _marker(rng: Generator) -> Labelled:
    """A pen or a tube, standing or lying."""
    radius, height = rng.uniform([0.007, 0.1], [0.012, 0.145])
    solid = turned([(radius, 0), (radius, 0.7 * height), (rng.uniform(0.7, 1.1) * radius, height)])
    return (solid, None) if rng.random() < 0.4 else _flat(solid, None)


def _leaning(rng: Generator) -> Labelled:
    """A book or a box, tilted over another."""
    books = (Item("book", *_book(rng)) for _ in range(2))
    turns = (Rotation.from_euler("xz", rng.uniform(0, [tilt, 180]), True) for tilt in (0, 80))
    under, over = (
        moved(book, turn.as_matrix(), tuple(rng.normal(0, 0.03, 2)))
        for book, turn in zip(books, turns, strict=True)
    )
    return under.solid + over.solid, None


def _banana(rng: Generator) -> Labelled:
    angles = np.linspace(-1, 1, 13) * rng.uniform(0.5, 1)
    path = (
        rng.uniform(0.075, 0.1) / angles[-1] * np.column_stack([np.sin(angles), np.cos(angles) - 1])
    )
    girth = rng.uniform(0.03, 0.04) * np.interp(
        np.arange(13), [0, 1, 3, 9, 11, 12], [0.3, 0.4, 1, 1, 0.7, 0.3]
    )
    return _flat(bar(path, girth, girth), None)


def _sprayer(rng: Generator) -> Labelled:
    """A flat bottle with a waist, and a nozzle or a spray head."""
    radius, height, neck = rng.uniform([0.04, 0.13, 0.012], [0.055, 0.22, 0.018])
    body = turned(
        outline(height, *radius * rng.uniform([0.9, 0.75, 0.7, 0.6, 0.3], [1, 1, 1, 0.95, 0.5]))
    )
    top = turned(
        [
            (neck, height - 0.01),
            (neck, height + 0.02),
            (0.005, height + 0.025),
            (0.003, height + 0.04),
        ]
    )
    if rng.random() < 0.4:
        top += bar(
            [(-0.03, height + 0.04), (0.045, height + 0.045)], [0.035, 0.018], [0.028, 0.018], 4
        )
    return body.transformed(np.diag([1, rng.uniform(0.5, 0.7), 1, 1])) + top, None


def _flat(solid: Solid, handle: Handle | None) -> Labelled:
    """Lays down something that was drawn in the upright plane."""
    item = moved(Item("flat", solid, handle), Rotation.from_euler("x", np.pi / 2).as_matrix())
    return item.solid, item.handle


def _hoop(rng: Generator, radius: float) -> Solid:
    angles = np.linspace(0, 2 * np.pi, 49)
    path = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    breadth, height = rng.uniform([0.006, 0.012], [0.022, 0.022])
    upright = Item("hoop", bar(path, breadth, height, 3))
    return moved(upright, Rotation.from_euler("x", np.pi / 2).as_matrix()).solid


def _bridge(rng: Generator, foot: float) -> tuple[Solid, Handle]:
    shares = np.array([(-1, 0), (-0.85, 0.75), (-0.45, 0.97), (0.45, 0.97), (0.85, 0.75), (1, 0)])
    path = spline(shares * rng.uniform([0.04, 0.03], [0.065, 0.05]) + [0, foot])
    return _labelled(rng, path, rng.uniform([0.006, 0.014], [0.018, 0.03]), 3)


def _labelled(rng: Generator, path: Floats, section: Floats, ends: int) -> tuple[Solid, Handle]:
    """A bar, and a label that leaves out so many rows of `path` at both `ends`."""
    label = Handle(in_plane(path[ends:-ends]), float(np.hypot(*section)) / 2 + LABEL_MARGIN)
    return bar(path, section[0], section[1], rng.uniform(2, 5)), label


_MAKERS = {
    "glass_lid": _glass_lid,
    "case": _case,
    "teacup": _teacup,
    "pitcher": _pitcher,
    "steel_pan": _steel_pan,
    "utensil": _utensil,
    "long_neck": _long_neck,
    "carton": _carton,
    "plate": _plate,
    "tray": _tray,
    "trinket": _trinket,
    "scissors": _scissors,
    "pliers": _pliers,
    "cutlery": _cutlery,
    "book": _book,
    "marker": _marker,
    "leaning": _leaning,
    "banana": _banana,
    "sprayer": _sprayer,
}
