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
from rosbags.rosbag1.reader import Header, RecordType, normalize
from rosbags.typesys.msg import normalize_msgtype

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MCAP_MAGIC = b"\x89MCAP0\r\n"
ROS1_MAGIC = b"#ROSBAG V2.0\n"
MAX_RECORD_BYTES = 2**30

_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK = 2, 3, 4, 5, 6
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
    file.seek(len(MCAP_MAGIC))
    schemas: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    for kind, body in _mcap_records(file):
        if kind == _SCHEMA:
            (schema,) = _unpack("<H", body)
            schemas[schema] = _sized(body).decode()
        elif kind == _CHANNEL:
            channel, schema = _unpack("<HH", body)
            channels[channel] = _sized(body).decode(), schemas.get(schema, "")
        elif kind == _MESSAGE:
            channel, _, time, _ = _unpack("<HIQQ", body)
            yield Record(*channels[channel], time, body.read())
        elif kind == _FOOTER and file.read() == MCAP_MAGIC:
            return
    raise EOFError("it has no footer")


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


def _mcap_records(file: IO[bytes]) -> Iterator[tuple[int, IO[bytes]]]:
    """Each record's kind and body, with chunks opened in place."""
    while kind := file.read(1):
        (size,) = _unpack("<Q", file)
        if kind[0] != _CHUNK:
            yield kind[0], io.BytesIO(_exactly(size, file))
            continue
        _unpack("<QQQI", file)
        compression = _sized(file).decode()
        (size,) = _unpack("<Q", file)
        yield from _mcap_records(_open_chunk(file, size, compression))


def _ros1_records(file: IO[bytes]) -> Iterator[tuple[Header, bytes]]:
    """Each record's header and body, with chunks opened in place."""
    while file.read(1):
        file.seek(-1, io.SEEK_CUR)
        header = Header.read(io.BytesIO(struct.pack("<I", len(fields := _sized(file))) + fields))
        if header.get_uint8("op") != RecordType.CHUNK:
            yield header, _sized(file)
            continue
        # The chunk that was being written still has a size of zero, and runs to the end.
        size = _unpack("<I", file)[0] or MAX_RECORD_BYTES
        yield from _ros1_records(_open_chunk(file, size, header.get_string("compression")))


def _open_chunk(file: IO[bytes], size: int, compression: str) -> IO[bytes]:
    """As much of a chunk's content as the file still holds."""
    content = file.read(min(size, MAX_RECORD_BYTES))
    if compression not in ("", "none"):
        content = _DECOMPRESSORS[compression]().decompress(content)
    return io.BytesIO(content)


def _sized(file: IO[bytes]) -> bytes:
    return _exactly(_unpack("<I", file)[0], file)


def _unpack(layout: str, file: IO[bytes]) -> tuple[int, ...]:
    return struct.unpack(layout, _exactly(struct.calcsize(layout), file))


def _exactly(size: int, file: IO[bytes]) -> bytes:
    if size > MAX_RECORD_BYTES or len(content := file.read(size)) < size:
        raise EOFError("it ends inside a record")
    return content
