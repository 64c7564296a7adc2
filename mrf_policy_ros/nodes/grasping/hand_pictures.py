"""The pictures that the hand's simulator leaves in `out`: the latest plans, and a GIF of them."""

from collections import deque
from pathlib import Path

from PIL.Image import Image

from mrf_policy_ros.manipulation.grasping.grasp import GraspPlan
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.plots.grasp import plot_plans
from mrf_policy_ros.plots.output import save_animation, save_figure
from mrf_policy_ros.sim.tabletop.table import TICK

TICKS_PER_FRAME = 3
_PICTURED = 4  # the latest objects


class HandPictures:
    def __init__(self) -> None:
        self._plans: deque[tuple[str, GraspPlan]] = deque(maxlen=_PICTURED)
        self._films: deque[list[Image]] = deque(maxlen=_PICTURED)

    def add(self, title: str, plan: GraspPlan, film: list[Image]) -> None:
        self._plans.append((title, plan))
        self._films.append(film)

    def save(self, folder: Path) -> None:
        if self._plans:
            save_figure(plot_plans(list(self._plans), Hand()), folder / "grasp.png")
            frames = [frame for film in self._films for frame in film]
            save_animation(frames, folder / "grasp.gif", TICKS_PER_FRAME * TICK)
