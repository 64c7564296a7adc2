"""Streams the messages of a rosbag, and keeps an account of what could not be read."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.recordings.salvage import Record, zstd
from mrf_policy_ros.recordings.schemas import CLOUD, POSE, ros1_types, ros2_types
from mrf_policy_ros.recordings.storage import ZSTD_MAGIC, Storage, Times, open_storage

_STORAGE_FILE = re.compile(r"([^.].*\.(?:db3|mcap))(?:\.zstd?)?")
_NOUNS = {CLOUD: "point cloud", POSE: "pose"}
_LISTED_TOPICS = 12


class Message(NamedTuple):
    """`time` is when the recorder received `content`, in nanoseconds."""

    topic: str
    time: int
    content: Any


def is_bag(path: Path) -> bool:
    """By its name alone."""
    return path.is_dir() or path.suffix in (".bag", ".db3", ".mcap", ".zstd", ".yaml")


class Bag:
    """A ROS 2 bag's folder, one of its storage files, or a ROS 1 bag. Use it in a `with`.

    Memory does not grow with the bag. Damage costs only the messages that it touches, and `losses`
    says in words what those were; it is complete once the messages have been read.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._losses: dict[str, None] = {}
        with ExitStack() as stack:
            self._storages = self._open(stack)
            self._stack = stack.pop_all()
        self._counts: Counter[tuple[str, str]] = Counter()
        for storage in self._storages:
            self._counts.update(storage.counts)

    def __enter__(self) -> "Bag":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def losses(self) -> list[str]:
        return [f"{self.path}: {loss}" for loss in self._losses]

    @property
    def span(self) -> tuple[int, int]:
        """When the first and the last message were received, in nanoseconds."""
        times = [time for storage in self._storages for time in storage.span]
        return min(times, default=0), max(times, default=0)

    def topics(self, *types: str) -> dict[str, int]:
        """The number of messages on each topic that has some, of the given types or of any."""
        return {
            topic: count
            for (topic, kind), count in sorted(self._counts.items())
            if count and (kind in types or not types)
        }

    def topics_named(self, name: str, *types: str) -> list[str]:
        """The topic of that name or, if there is none, those of that name under a namespace."""
        return _matching(name, list(self.topics(*types)))

    def choose_topic(
        self, message_type: str, *preferred: str, chosen: str = "", option: str = ""
    ) -> str:
        """The `chosen` topic, else the only one of its type, else the first `preferred` one.

        A name also matches under a namespace. `option` tells the user how to choose.
        """
        candidates = list(self.topics(message_type))
        noun = _NOUNS.get(message_type, message_type.rpartition("/")[2])
        if not candidates:
            raise self.lacks(noun, message_type)
        return self.choose_among(noun, candidates, *preferred, chosen=chosen, option=option)

    def choose_among(
        self, noun: str, candidates: list[str], *preferred: str, chosen: str, option: str
    ) -> str:
        """As `choose_topic`, among some `candidates`, which messages call `noun` topics."""
        if len(candidates) == 1 and not chosen:
            return candidates[0]
        for name in [chosen] if chosen else preferred:
            if len(matches := _matching(name, candidates)) == 1:
                return matches[0]
        listing = ", ".join(candidates)
        if chosen:
            raise self.error(f"has no single {noun} topic '{chosen}'. It has: {listing}")
        advice = f" Choose one with {option}" if option else ""
        raise self.error(f"has several {noun} topics: {listing}.{advice}")

    def messages(self, topics: Collection[str], times: Times = None) -> Iterator[Message]:
        """The messages on `topics`, of standard types, in the order in which they were received.

        With `times`, only those received at exactly those times.
        """
        for storage in self._storages if topics else ():
            for record in self._records(storage, topics, times):
                try:
                    content = _deserialize(record, storage.is_ros1)
                except Exception:  # the generated decoders fail in many ways
                    self._lose(f"skipped messages on {record.topic} that cannot be decoded")
                else:
                    yield Message(record.topic, record.time, content)

    def error(self, fault: str) -> InputError:
        """An error about this bag, with any damage that may be its real cause."""
        return InputError("\n".join([f"{self.path} {fault}", *self.losses]))

    def lacks(self, noun: str, detail: str) -> InputError:
        return self.error(f"has no {noun} ({detail}). {self._contents()}")

    def _records(self, storage: Storage, topics: Collection[str], times: Times) -> Iterator[Record]:
        try:
            yield from storage.records(topics, times)
        except Exception as error:  # each storage library has errors of its own
            if storage.is_whole:
                self._lose(f"{storage.name} is damaged ({error}); what follows the damage is lost")

    def _open(self, stack: ExitStack) -> list[Storage]:
        if not self.path.exists():
            raise InputError(f"{self.path} does not exist")
        folder = self.path.parent if self.path.name == "metadata.yaml" else self.path
        files = _storage_files(folder) if folder.is_dir() else [self.path]
        storages = []
        for file in files:
            try:
                storages.append(open_storage(file, stack))
            except (InputError, OSError) as error:
                self._lose(str(error))
        if not storages:
            raise InputError(f"cannot read {self.path}: {'; '.join(self._losses)}")
        for storage in storages:
            if not storage.is_whole:
                self._lose(
                    f"{storage.name} was cut short or damaged; its first "
                    f"{storage.counts.total()} messages were found, and any later ones are lost"
                )
        if folder.is_dir():
            self._compare_with_metadata(folder, sum(each.counts.total() for each in storages))
        return storages

    def _compare_with_metadata(self, folder: Path, found: int) -> None:
        """The storage files say all that reading needs. The metadata only tells what is gone."""
        try:
            text = (folder / "metadata.yaml").read_bytes()
            recorded = int(yaml.safe_load(text)["rosbag2_bagfile_information"]["message_count"])
        except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
            self._lose(f"no readable metadata.yaml; its storage files hold {found} messages")
            return
        if found < recorded:
            self._lose(f"{recorded - found} of the {recorded} messages in metadata.yaml are lost")

    def _lose(self, loss: str) -> None:
        self._losses[loss] = None

    def _contents(self) -> str:
        topics = [f"{name} ({kind})" for (name, kind), n in sorted(self._counts.items()) if n]
        if len(topics) > _LISTED_TOPICS:
            topics[_LISTED_TOPICS:] = [f"and {len(topics) - _LISTED_TOPICS} more"]
        return f"Its topics: {', '.join(topics)}" if topics else "It holds no messages"


def _storage_files(folder: Path) -> list[Path]:
    """In the order of recording. A split that is there both packed and unpacked counts once."""
    entries = sorted(folder.iterdir(), reverse=True)
    splits = {found[1]: path for path in entries if (found := _STORAGE_FILE.fullmatch(path.name))}
    if not splits:
        bags = [p.name for p in entries if p.suffix == ".bag" or (p / "metadata.yaml").exists()]
        advice = f". Name the bags inside it: {', '.join(reversed(bags))}" if bags else ""
        raise InputError(f"{folder} is not a bag: it holds no .db3 or .mcap file{advice}")
    return [splits[name] for name in sorted(splits, key=_numbers_by_value)]


def _numbers_by_value(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _matching(name: str, topics: list[str]) -> list[str]:
    name = name.strip("/")
    exact = [topic for topic in topics if topic.strip("/") == name]
    return exact or [topic for topic in topics if topic.endswith(f"/{name}")]


def _deserialize(record: Record, is_ros1: bool) -> Any:
    if is_ros1:
        return ros1_types().deserialize_ros1(record.data, record.type)
    data = zstd.decompress(record.data) if record.data[:4] == ZSTD_MAGIC else record.data
    return ros2_types().deserialize_cdr(data, record.type)
