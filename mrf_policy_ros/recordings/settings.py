"""Settings for recording a run, and for reading clouds and demonstrations."""

from dataclasses import dataclass

from mrf_policy_ros.settings import Settings, setting


@dataclass(frozen=True)
class RecorderSettings(Settings):
    out: str = setting("", "the run's folder; each start records a new bag in it")
    topics: tuple[str, ...] = setting((), "the topics to record, of any standard message type")
