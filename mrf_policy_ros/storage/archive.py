"""The one saved-file format: an `.npz` that is never pickled.

Every file has the scalars `format_version`, `kind` and `meta`, which is JSON and carries the
settings that the file was made with. Every other array belongs to the kind.
"""

import abc
import contextlib
import io
import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.storage.files import write_atomically

FORMAT_VERSION = 1
MAX_BYTES = 256 * 2**20

Source = str | os.PathLike[str] | bytes | bytearray | memoryview
SavedT = TypeVar("SavedT", bound="Saved")


class DamagedFile(InputError):
    """It is of no use to any release, unlike one that is newer or of another kind."""


@dataclass(frozen=True)
class Archive:
    """The content of a saved file. `name` says where it was read from, for messages."""

    kind: str
    meta: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]]
    name: str = "the data"

    def to_bytes(self) -> bytes:
        header = {"format_version": FORMAT_VERSION, "kind": self.kind}
        entries: dict[str, Any] = {**header, "meta": json.dumps(self.meta), **self.arrays}
        buffer = io.BytesIO()
        np.savez(buffer, **entries)
        if buffer.tell() > MAX_BYTES:
            raise _too_large(f"this {self.kind}", buffer.tell())
        return buffer.getvalue()

    @classmethod
    def read(cls, source: Source) -> "Archive":
        """Opens a path or bytes. Anything damaged, foreign, newer or too large is an InputError."""
        if not isinstance(source, str | os.PathLike):
            return cls._unpack(io.BytesIO(source), "the data")
        try:
            with open(source, "rb") as file:
                return cls._unpack(file, os.fspath(source))
        except OSError as error:
            raise InputError(f"cannot read {os.fspath(source)}: {error.strerror}") from error

    @classmethod
    def _unpack(cls, file: IO[bytes], name: str) -> "Archive":
        try:
            arrays = _read_arrays(file, name)
            version = arrays.pop("format_version").item()
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{name} has format version {version}, which is newer than this release's "
                    f"{FORMAT_VERSION}: upgrade mrf_policy_ros"
                )
            kind, meta = arrays.pop("kind").item(), json.loads(arrays.pop("meta").item())
            return cls(str(kind), dict(meta), arrays, name)
        except InputError:
            raise
        except Exception as error:  # zipfile, zlib and numpy each fail in several ways of their own
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise DamagedFile(
                f"{name} is damaged, or is not an .npz file saved by mrf_policy_ros ({cause})"
            ) from error

    def array(self, name: str, *shape: int | None, dtype: Any = np.float64) -> NDArray[Any]:
        """A finite array of the given shape, in which None matches any length."""
        found = self.arrays[name]
        if found.ndim != len(shape) or any(
            wanted not in (None, length) for wanted, length in zip(shape, found.shape, strict=True)
        ):
            raise ValueError(f"{name} has shape {found.shape}, not {shape}")
        if not np.isfinite(found).all():
            raise ValueError(f"{name} holds NaN or infinity")
        return found.astype(dtype, order="C", casting="same_kind")


class Saved(abc.ABC):
    """Something that users store. A subclass names its kind and converts to and from an Archive."""

    kind: ClassVar[str]

    @abc.abstractmethod
    def to_archive(self) -> Archive: ...

    @classmethod
    @abc.abstractmethod
    def from_archive(cls: type[SavedT], archive: Archive) -> SavedT:
        """Must check whatever a compiled kernel will index by. `load` words the failure."""

    @abc.abstractmethod
    def describe(self) -> str:
        """A few lines for `mrf-policy show`."""

    def to_bytes(self) -> bytes:
        return self.to_archive().to_bytes()

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(Path(path), self.to_bytes())

    @classmethod
    def load(cls: type[SavedT], source: Source | Archive) -> SavedT:
        archive = source if isinstance(source, Archive) else Archive.read(source)
        if archive.kind != cls.kind:
            raise InputError(f"{archive.name} holds a {archive.kind}, not a {cls.kind}")
        with damage_named(archive):
            return cls.from_archive(archive)


@contextlib.contextmanager
def damage_named(archive: Archive) -> Iterator[None]:
    """Words whatever goes wrong while a well-formed file's content is read."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise DamagedFile(f"{archive.name} is a damaged {archive.kind} ({cause})") from error


def _read_arrays(file: IO[bytes], name: str) -> dict[str, NDArray[Any]]:
    with zipfile.ZipFile(file) as zipped:
        size = sum(entry.file_size for entry in zipped.infolist())
        if size > MAX_BYTES:
            raise _too_large(name, size)
        # Reading each entry to its end is what makes zipfile verify the checksum.
        return {
            entry.removesuffix(".npy"): np.lib.format.read_array(
                io.BytesIO(zipped.read(entry)), allow_pickle=False
            )
            for entry in zipped.namelist()
        }


def _too_large(name: str, size: int) -> InputError:
    return InputError(f"{name} holds {size / 2**20:.0f} MiB; the limit is {MAX_BYTES // 2**20} MiB")
