"""The folder that holds a learning run, from which the run resumes after any interruption."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from mrf_policy_ros.control.episode import Episode, Outcome
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.storage.archive import Archive, DamagedFile
from mrf_policy_ros.storage.files import claim_folder, write_atomically

T = TypeVar("T")

COLUMNS = "episode,experience_s,reward_per_step,balanced,crashed,update_s"


class RunFolder:
    """Owns `path` until closed. The files in `experience/` are the record; the CSV is derived.

    `load` opens an episode of any release, and raises InputError if it is of another task.
    """

    def __init__(self, path: Path, load: Callable[[Archive], Episode] = Episode.load) -> None:
        self.path, self._load = path, load
        self.policy_path = path / "policy.npz"
        self.curve_path = path / "learning_curve.png"
        self.animation_path = path / "episode.gif"
        self._lock = claim_folder(path)
        self.outcomes: dict[int, Outcome] = {}
        try:
            for archive in self._archives("episode"):
                self._restore(archive)
        except InputError:
            self.close()
            raise

    def episodes(self) -> Iterator[Episode]:
        """Those cut from a recording, then the run's own, oldest first and one at a time."""
        for prefix in ("recorded", "episode"):
            yield from map(self._load, self._archives(prefix))

    def saved_policy(self, load: Callable[[Path], T], tell: Callable[[str], None]) -> T | None:
        """None if there is none yet, or a damaged one, which is set aside to be learned again."""
        try:
            return load(self.policy_path) if self.policy_path.exists() else None
        except DamagedFile as error:
            places = (self.path / f"policy.damaged-{number}" for number in itertools.count(1))
            place = self.policy_path.rename(next(each for each in places if not each.exists()))
            tell(f"{error}. It is set aside as {place.name}, and learned again from experience/")
            return None

    def save_recording(self, pieces: Sequence[Episode]) -> None:
        for number, piece in enumerate(pieces):
            piece.save(self.path / f"experience/recorded_{number:03d}.npz")

    def save_episode(self, episode: Episode, outcome: Outcome) -> None:
        """Call it before learning from the episode, and again once `update_s` is known."""
        archive = episode.to_archive()
        meta = {**archive.meta, "outcome": dataclasses.asdict(outcome)}
        content = dataclasses.replace(archive, meta=meta).to_bytes()
        write_atomically(self.path / f"experience/episode_{episode.number:06d}.npz", content)
        outcomes = self.outcomes | {episode.number: outcome}
        self._write_table(outcomes)
        self.outcomes = outcomes  # last, so that a call that met a full disk can simply be repeated

    def progress_line(self) -> str:
        number, last = max(self.outcomes.items())
        experience = sum(outcome.duration for outcome in self.outcomes.values())
        return (
            f"episode {number}: reward per step {last.reward_per_step:.2f}, "
            f"{last.verdict} ({experience:g} s of experience, update {last.update_s:.2f} s)"
        )

    def close(self) -> None:
        self._lock.close()

    def _archives(self, prefix: str) -> Iterator[Archive]:
        return map(Archive.read, sorted(self.path.glob(f"experience/{prefix}_*.npz")))

    def _write_table(self, outcomes: dict[int, Outcome]) -> None:
        lines, experience = [COLUMNS], 0.0
        for number, row in outcomes.items():
            experience += row.duration
            lines.append(
                f"{number},{round(experience, 6)},{row.reward_per_step:.6g},"
                f"{row.balanced:d},{row.crashed:d},{row.update_s:.3f}"
            )
        write_atomically(self.path / "episodes.csv", "\n".join([*lines, ""]).encode())

    def _restore(self, archive: Archive) -> None:
        number = self._load(archive).number
        try:
            self.outcomes[number] = Outcome(**archive.meta["outcome"])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{archive.name} is not an episode of a run ({error})") from error
