"""Front-to-back readers for MCAP and ROS 1 files that `rosbags` will not open.

A recorder writes the index last, so a power cut leaves a file without one. These readers yield
every whole message, even from the chunk that was cut, and then raise. A sound MCAP file comes here
too if it has a channel in protobuf, JSON or another foreign encoding; then nothing is raised.
"""

import bz2
import io
import struct
import sys
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from lz4.frame import LZ4FrameDecompressor
from mcap import records as mcap
from mcap.data_stream import ReadDataStream
from mcap.exceptions import EndOfFile
from mcap.opcode import Opcode
from mcap.stream_reader import StreamReader
from rosbags.rosbag1.reader import Header, RecordType, normalize
from rosbags.typesys.msg import normalize_msgtype

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MCAP_MAGIC = b"\x89MCAP0\r\n"
ROS1_MAGIC = b"#ROSBAG V2.0\n"
MAX_RECORD_BYTES = 2**30

_RECORD_HEADER = 9  # bytes in MCAP: the kind and the length
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "zstd": zstd.ZstdDecompressor,
    "lz4": LZ4FrameDecompressor,
    "bz2": bz2.BZ2Decompressor,
}


class Record(NamedTuple):
    """A message as it is stored, with the time at which it was received, in nanoseconds."""

    topic: str
    type: str
    time: int
    data: bytes


def scan_mcap(file: IO[bytes]) -> Iterator[Record]:
    schemas: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    for record in _mcap_records(file):
        if isinstance(record, mcap.Schema):
            schemas[record.id] = record.name
        elif isinstance(record, mcap.Channel):
            channels[record.id] = record.topic, schemas.get(record.schema_id, "")
        elif isinstance(record, mcap.Message):
            yield Record(*channels[record.channel_id], record.log_time, record.data)


def scan_ros1(file: IO[bytes]) -> Iterator[Record]:
    file.seek(len(ROS1_MAGIC))
    connections: dict[int, tuple[str, str]] = {}
    for header, body in _ros1_records(file):
        kind = header.get_uint8("op")
        if kind == RecordType.CONNECTION:
            details = Header.read(io.BytesIO(struct.pack("<I", len(body)) + body))
            connections[header.get_uint32("conn")] = (
                normalize(header.get_string("topic")),
                normalize_msgtype(details.get_string("type")),
            )
        elif kind == RecordType.MSGDATA:
            yield Record(*connections[header.get_uint32("conn")], header.get_time("time"), body)
    raise EOFError("it has no index")


def _mcap_records(file: IO[bytes]) -> Iterator[mcap.McapRecord]:
    """The reader gives nothing of a chunk that is cut, which may be a short bag's only one."""
    start = len(MCAP_MAGIC)
    try:
        for record in StreamReader(file, record_size_limit=MAX_RECORD_BYTES).records:
            start = file.tell()
            yield record
    except EndOfFile:
        file.seek(start)
        if file.read(_RECORD_HEADER)[0] == Opcode.CHUNK:
            chunk = mcap.Chunk.read(ReadDataStream(file))
            content = io.BytesIO(_decompressed(chunk.data, chunk.compression))
            yield from StreamReader(content, skip_magic=True).records
        raise


def _ros1_records(file: IO[bytes]) -> Iterator[tuple[Header, bytes]]:
    """Each record's header and body, with chunks opened in place."""
    while file.read(1):
        file.seek(-1, io.SEEK_CUR)
        header = Header.read(io.BytesIO(struct.pack("<I", len(fields := _sized(file))) + fields))
        if header.get_uint8("op") != RecordType.CHUNK:
            yield header, _sized(file)
            continue
        # The chunk that was being written still has a size of zero, and runs to the end.
        size = _length(file) or MAX_RECORD_BYTES
        content = file.read(min(size, MAX_RECORD_BYTES))
        yield from _ros1_records(
            io.BytesIO(_decompressed(content, header.get_string("compression")))
        )


def _decompressed(content: bytes, compression: str) -> bytes:
    """As much as `content` still holds."""
    if compression in ("", "none"):
        return content
    return bytes(_DECOMPRESSORS[compression]().decompress(content))


def _sized(file: IO[bytes]) -> bytes:
    return _exactly(_length(file), file)


def _length(file: IO[bytes]) -> int:
    return int.from_bytes(_exactly(4, file), "little")


def _exactly(size: int, file: IO[bytes]) -> bytes:
    if size > MAX_RECORD_BYTES or len(content := file.read(size)) < size:
        raise EOFError("it ends inside a record")
    return content
