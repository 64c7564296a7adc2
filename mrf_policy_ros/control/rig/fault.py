"""What is wrong with a rig, and what would mend it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mrf_policy_ros.control.task import Task


@dataclass(frozen=True, eq=False)
class Cause:
    text: str
    mended: Task | None = None  # the task with the settings that mend it, if settings can


@dataclass(frozen=True, eq=False)
class Fault:
    seen: str
    causes: tuple[Cause, ...] = ()  # the likeliest first
    blind: bool = False  # a driven joint's reading cannot be trusted, so nothing can brake by it
    reckoned: int | None = None  # a joint that is known to obey its motor, although unseen
    crash: bool = False
    zero_is_safe: bool = False  # a drive that was taken for a servo is none

    def message(self, settings_for: Callable[[Task], str] = lambda _: "") -> str:
        """`settings_for` says, in the user's terms, what to change to get a mended task."""
        alike: dict[tuple[str, str], list[str]] = {}  # causes that one change mends stand together
        for cause in self.causes:
            change = settings_for(cause.mended) if cause.mended else ""
            alike.setdefault((change, "" if change else cause.text), []).append(cause.text)
        causes = [
            ", or ".join(texts) + (f": set {change}" if change else "")
            for (change, _), texts in alike.items()
        ]
        if len(causes) > 1:
            numbered = (f"({number}) {cause}" for number, cause in enumerate(causes, 1))
            return f"{self.seen}. Possible causes: {'; '.join(numbered)}"
        return ". The cause is that ".join([self.seen, *causes])


def rounded(value: Any) -> Any:
    """A setting, as a person would type it."""
    if not isinstance(value, float):
        return value
    return int(value) if value.is_integer() else float(f"{value:.6g}")


def unit(task: Task, joint: int) -> str:
    return "m" if task.sliders[joint] else "rad"
