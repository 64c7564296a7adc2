"""What the hand's simulator leaves in `out`: a table of attempts, a picture and a GIF."""

import csv
import io
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from PIL.Image import Image

from mrf_policy_ros.manipulation.attempts import KEPT, Attempt
from mrf_policy_ros.manipulation.grasping.grasp import GraspPlan
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.plots.grasp import plot_plans
from mrf_policy_ros.plots.output import save_animation, save_figure
from mrf_policy_ros.sim.tabletop.table import TICK, Outcome
from mrf_policy_ros.storage.files import claim_folder, write_atomically

TICKS_PER_FRAME = 3
_COLUMNS = ("episode", "object", "attempted", "lifted", "rise_m", "touched_table", "note")
_PICTURED = 4  # the latest objects


class HandResults:
    """A folder that already holds attempts is added to."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = folder, claim_folder(folder)
        self._table = folder / "attempts.csv"
        held = self._table.read_text("utf-8-sig", "replace") if self._table.is_file() else ""
        self._rows: list[Sequence[object]] = [*filter(None, csv.reader(io.StringIO(held)))]
        del self._rows[:1]  # the header
        self._plans: deque[tuple[str, GraspPlan]] = deque(maxlen=_PICTURED)
        self._unsaved: deque[tuple[int, Attempt]] = deque(maxlen=KEPT)
        self._films: deque[list[Image]] = deque(maxlen=_PICTURED)

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, name: str, plan: GraspPlan, outcome: Outcome, film: list[Image]) -> None:
        # A spreadsheet would take a mesh's name for a formula.
        text = f"'{name}" if name.startswith(tuple("=+-@")) else name
        flags = int(bool(plan.grasps)), int(outcome.lifted)
        details = f"{outcome.rise:.3f}", int(outcome.touched_table), outcome.note
        self._rows.append([len(self) + 1, text, *flags, *details])
        self._plans.append((f"{len(self)}. {name}: {outcome.verdict}", plan))
        self._films.append(film)

    def add_replay(self, attempt: Attempt) -> None:
        """That of the row which was added last."""
        self._unsaved.append((len(self), attempt))

    def save(self, pictures: bool) -> None:
        if not self._plans:
            return
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([_COLUMNS, *self._rows])
        write_atomically(self._table, text.getvalue().encode(errors="replace"))
        while self._unsaved:
            number, attempt = self._unsaved[0]
            attempt.keep(self.folder, number)
            self._unsaved.popleft()
        if pictures:
            save_figure(plot_plans(list(self._plans), Hand()), self.folder / "grasp.png")
            frames = [frame for film in self._films for frame in film]
            save_animation(frames, self.folder / "grasp.gif", TICKS_PER_FRAME * TICK)

    def close(self) -> None:
        self._lock.close()
