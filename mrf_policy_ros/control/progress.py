"""Where in its run a policy stands."""

from dataclasses import dataclass

from mrf_policy_ros.storage.archive import Archive


@dataclass(frozen=True)
class Progress:
    """Where in which run a policy stands. It acknowledges the episode with this `token`."""

    run: str = ""
    episodes: int = 0
    token: str = ""
    learned_wiring: str = ""  # of the episodes that it was learned from, if any
    checked_wiring: str = ""  # the last that passed the rig check, if any
    refusal: str = ""  # why the model of these episodes must not be run, so that this one explores

    @classmethod
    def from_archive(cls, archive: Archive) -> "Progress":
        saved = {name: str(value) for name, value in archive.meta["progress"].items()}
        return cls(**saved | {"episodes": int(saved["episodes"])})  # type: ignore[arg-type]
