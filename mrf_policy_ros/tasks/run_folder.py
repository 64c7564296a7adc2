"""The folder that holds a learning run, from which the run resumes after any interruption."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.files import claim_folder, write_atomically
from mrf_policy_ros.policies.archive import Archive, Saved

COLUMNS = "episode,experience_s,reward_per_step,balanced,crashed,update_s"


@dataclass(frozen=True)
class Outcome:
    """How one episode went."""

    duration: float  # s of experience that it cost
    reward_per_step: float
    balanced: bool
    crashed: bool
    update_s: float = 0.0

    @property
    def verdict(self) -> str:
        return "balanced" if self.balanced else "crashed" if self.crashed else "not balanced"


class RunFolder:
    """Owns `path` until closed. The files in `experience/` are the record; the CSV is derived."""

    def __init__(self, path: Path, episode_kind: str) -> None:
        self.path = path
        self.policy_path = path / "policy.npz"
        self.curve_path = path / "learning_curve.png"
        self.animation_path = path / "episode.gif"
        self._lock = claim_folder(path)
        self.outcomes: dict[int, Outcome] = {}
        try:
            for archive in self.episodes():
                self._restore(archive, episode_kind)
        except InputError:
            self.close()
            raise

    @property
    def last_episode(self) -> int:
        """The number of the newest saved episode, counting from 1; 0 in a new run."""
        return max(self.outcomes, default=0)

    def episodes(self) -> Iterator[Archive]:
        """The saved episodes, oldest first, one in memory at a time."""
        return map(Archive.read, sorted(self.path.glob("experience/episode_*.npz")))

    def save_episode(self, number: int, episode: Saved, outcome: Outcome) -> None:
        """Call it before learning from the episode, and again once `update_s` is known."""
        archive = episode.to_archive()
        meta = {**archive.meta, "number": number, "outcome": dataclasses.asdict(outcome)}
        content = dataclasses.replace(archive, meta=meta).to_bytes()
        write_atomically(self.path / "experience" / f"episode_{number:06d}.npz", content)
        outcomes = self.outcomes | {number: outcome}
        self._write_table(outcomes)
        self.outcomes = outcomes  # last, so that a call that met a full disk can simply be repeated

    def progress_line(self) -> str:
        last = self.outcomes[self.last_episode]
        experience = sum(outcome.duration for outcome in self.outcomes.values())
        return (
            f"episode {self.last_episode}: reward per step {last.reward_per_step:.2f}, "
            f"{last.verdict} ({experience:g} s of experience, update {last.update_s:.2f} s)"
        )

    def close(self) -> None:
        self._lock.close()

    def _write_table(self, outcomes: dict[int, Outcome]) -> None:
        lines, experience = [COLUMNS], 0.0
        for number, row in outcomes.items():
            experience += row.duration
            lines.append(
                f"{number},{round(experience, 6)},{row.reward_per_step:.6g},"
                f"{row.balanced:d},{row.crashed:d},{row.update_s:.3f}"
            )
        write_atomically(self.path / "episodes.csv", "\n".join([*lines, ""]).encode())

    def _restore(self, archive: Archive, episode_kind: str) -> None:
        if archive.kind != episode_kind:
            raise InputError(f"{self.path} holds a run of another task; choose another folder")
        try:
            self.outcomes[int(archive.meta["number"])] = Outcome(**archive.meta["outcome"])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{archive.name} is not an episode of a run ({error})") from error
