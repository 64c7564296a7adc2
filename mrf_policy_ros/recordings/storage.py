"""One storage file of a bag, whole or damaged: sqlite3, MCAP or ROS 1, each perhaps in zstd.

The format is told from the content. Everything that is opened closes with the caller's stack.
"""

import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from time import time as now
from typing import IO, Any

from rosbags.rosbag1 import Reader as Ros1Reader
from rosbags.rosbag2.storage_mcap import McapReader

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.recordings.salvage import (
    MCAP_MAGIC,
    ROS1_MAGIC,
    Record,
    scan_mcap,
    scan_ros1,
    zstd,
)

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
SQLITE_MAGIC = b"SQLite format 3\0"

_SQLITE_ERRORS = (sqlite3.Error, ValueError)  # damaged text fails as it is decoded
_ZSTD_ERRORS = (EOFError, zstd.ZstdError)
_RECENT = 2.0  # s. A database that changed so lately may still be being recorded.
_COPY_ATTEMPTS = 10

Times = Collection[int] | None


@dataclass(frozen=True)
class Storage:
    """What a file holds.

    Attributes:
        counts: Messages by (topic, type).
        span: The first and the last time of receipt, or nothing.
        records: Streams the given topics, at the given times or at all. Raises at damage.
    """

    name: str
    counts: Counter[tuple[str, str]]
    span: tuple[int, ...]
    records: Callable[[Collection[str], Times], Iterator[Record]]
    is_ros1: bool = False
    is_whole: bool = True


def open_storage(path: Path, stack: ExitStack) -> Storage:
    with path.open("rb") as file:
        magic = file.read(len(SQLITE_MAGIC))
    if magic.startswith(ZSTD_MAGIC):
        return _open_compressed(path, stack)
    if magic.startswith(SQLITE_MAGIC):
        return _open_sqlite(path, stack)
    if magic.startswith(MCAP_MAGIC):
        return _open_indexed(McapReader(path), stack) or _open_unindexed(path, scan_mcap)
    if magic.startswith(ROS1_MAGIC):
        storage = _open_indexed(Ros1Reader(path), stack) or _open_unindexed(path, scan_ros1)
        return replace(storage, is_ros1=True)
    fault = "is not a bag in sqlite3, MCAP or ROS 1 format" if magic else "is empty"
    raise InputError(f"{path.name} {fault}")


def _open_compressed(path: Path, stack: ExitStack) -> Storage:
    """Unpacks to disk, because every format needs to seek."""
    unpacked = _scratch_folder(stack) / path.name
    is_whole = False
    with zstd.open(path) as source, unpacked.open("wb") as target, suppress(*_ZSTD_ERRORS):
        while block := source.read1(2**20):
            target.write(block)
        is_whole = True
    storage = open_storage(unpacked, stack)
    return replace(storage, is_whole=is_whole and storage.is_whole)


def _open_indexed(reader: Any, stack: ExitStack) -> Storage | None:
    try:
        reader.open()
    except Exception:  # a damaged index fails in many ways, and the scan will say what is left
        return None
    stack.callback(reader.close)

    def records(topics: Collection[str], times: Times) -> Iterator[Record]:
        wanted = [connection for connection in reader.connections if connection.topic in topics]
        windows: list[Any] = [()] if times is None else [(at, at + 1) for at in sorted(times)]
        for window in windows if wanted else ():
            for connection, time, data in reader.messages(wanted, *window):
                yield Record(connection.topic, connection.msgtype, time, data)

    counts: Counter[tuple[str, str]] = Counter()
    for connection in reader.connections:
        counts[connection.topic, connection.msgtype] += connection.msgcount
    summary = reader.metadata if isinstance(reader, McapReader) else reader
    span = (summary.start_time, summary.end_time - 1) if counts.total() else ()
    return Storage(reader.path.name, counts, span, records)


def _open_unindexed(path: Path, scan: Callable[[IO[bytes]], Iterator[Record]]) -> Storage:
    is_whole = False

    def surviving() -> Iterator[Record]:
        nonlocal is_whole
        with path.open("rb") as file, suppress(Exception):
            yield from scan(file)
            is_whole = True

    def records(topics: Collection[str], times: Times) -> Iterator[Record]:
        for record in surviving():
            if record.topic in topics and (times is None or record.time in times):
                yield record

    counts, span, _ = _tally(record[:3] for record in surviving())
    return Storage(path.name, counts, span, records, is_whole=is_whole)


def _open_sqlite(path: Path, stack: ExitStack) -> Storage:
    """`rosbags` ignores a killed recorder's journal and refuses a cut file, so this asks SQLite."""
    database = stack.enter_context(closing(_connect(path, stack)))
    is_whole = _answers(database, "SELECT count(*) FROM messages")
    database.execute("PRAGMA writable_schema = ON")  # tolerates pages missing from the end
    try:
        rows = database.execute("SELECT id, name, type FROM topics").fetchall()
    except _SQLITE_ERRORS as error:
        raise InputError(f"{path.name} is damaged, or is not a bag's database ({error})") from error
    topics = {number: (str(name), str(kind)) for number, name, kind in rows}

    def records(wanted: Collection[str], times: Times) -> Iterator[Record]:
        numbers = ",".join(str(number) for number in topics if topics[number][0] in wanted)
        order = "timestamp, id" if is_whole else "id"  # the index of times may be what was lost
        query = f"SELECT id, topic_id, timestamp FROM messages WHERE topic_id IN ({numbers})"
        for row, number, time in database.execute(f"{query} ORDER BY {order}"):
            if times is None or time in times:
                ((data,),) = database.execute("SELECT data FROM messages WHERE id = ?", [row])
                yield Record(*topics[number], time, data)

    def entries() -> Iterator[tuple[str, str, int]]:
        for number, time in database.execute("SELECT topic_id, timestamp FROM messages"):
            yield (*topics[number], int(time))

    counts, span, reached_end = _tally(entries())
    is_whole = is_whole and reached_end
    return Storage(path.name, counts, span, records, is_whole=is_whole)


def _tally(
    entries: Iterable[tuple[str, str, int]],
) -> tuple[Counter[tuple[str, str]], tuple[int, ...], bool]:
    """The counts and the span of (topic, type, time), and whether damage let them all be read."""
    counts: Counter[tuple[str, str]] = Counter()
    span: tuple[int, ...] = ()
    with suppress(*_SQLITE_ERRORS, KeyError, TypeError):
        for topic, kind, time in entries:
            counts[topic, kind] += 1
            span = (min((time, *span)), max((time, *span)))
        return counts, span, True
    return counts, span, False


def _connect(path: Path, stack: ExitStack) -> sqlite3.Connection:
    """Never changes or locks the user's file: one that is not at rest is read from a copy."""
    journals = [Path(f"{path}{ending}") for ending in ("-wal", "-journal")]
    if not any(map(_size, journals)) and abs(now() - path.stat().st_mtime) > _RECENT:
        return sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)
    folder = _scratch_folder(stack)
    for _ in range(_COPY_ATTEMPTS):
        before = path.stat().st_mtime_ns, _size(path)
        for file in (path, *journals):
            (folder / file.name).unlink(missing_ok=True)
            with suppress(FileNotFoundError):  # a journal goes with each commit
                shutil.copyfile(file, folder / file.name)
        if before == (path.stat().st_mtime_ns, _size(path)):
            return sqlite3.connect(folder / path.name)
    raise InputError(f"{path.name} changes faster than it can be copied; stop its recorder first")


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def _answers(database: sqlite3.Connection, query: str) -> bool:
    try:
        database.execute(query)
    except _SQLITE_ERRORS:
        return False
    return True


def _scratch_folder(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mrf_policy_ros_")))
