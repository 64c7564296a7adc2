"""Point clouds in PCD and PLY files."""

import io
import os
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.recordings.decoding import Cloud, check_fields, check_size, finite_points

MAX_FILE_BYTES = 512 * 2**20

_LONGEST_HEADER = 2**16


def is_cloud_file(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in (".pcd", ".ply")


def read_cloud_file(path: str | os.PathLike[str]) -> Cloud:
    """Reads a `.pcd`, with the position in its VIEWPOINT, or the vertices of a `.ply`."""
    file = Path(path).expanduser()
    form = file.suffix[1:].upper()
    try:
        if (size := file.stat().st_size) > MAX_FILE_BYTES:
            raise InputError(f"it holds {size >> 20} MiB; the limit is {MAX_FILE_BYTES >> 20} MiB")
        content = file.read_bytes().removeprefix(b"\xef\xbb\xbf")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # what the parsers warn of is checked afterwards
            return _read_pcd(content) if form == "PCD" else _read_ply(content)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from error
    except Exception as error:  # both parsers fail in many ways of their own
        cause = " ".join(str(error).split()[:24])
        raise InputError(f"{path} is damaged, or is not a {form} file ({cause})") from error


def _read_pcd(content: bytes) -> Cloud:
    from pypcd4 import Encoding, MetaData, PointCloud  # takes 0.3 s, which a bag need not pay

    header, body = _split(content, "DATA")
    header = _standard_pcd_header(header)
    metadata = MetaData.parse_header(header)
    check_size(metadata.points)
    check_fields(list(metadata.fields))
    if metadata.points * int(np.dot(metadata.size, metadata.count)) > MAX_FILE_BYTES:
        raise InputError(f"it unpacks to more than the limit of {MAX_FILE_BYTES >> 20} MiB")
    if metadata.data == Encoding.ASCII:
        # pypcd4 wants single spaces, and a colour that suits its declared type. PCL asks neither.
        starts = dict(zip(metadata.fields, np.cumsum([0, *metadata.count]), strict=False))
        columns = [int(starts[axis]) for axis in "xyz"]
        layout = [(axis, metadata.build_dtype()[axis]) for axis in "xyz"]
        table = np.loadtxt(io.BytesIO(body), layout, usecols=columns, ndmin=1)
    else:
        file: Any = io.BytesIO("\n".join([*header, ""]).encode() + body)
        table = PointCloud.from_fileobj(file).pc_data
    _check_count(len(table), metadata.points)
    viewpoint = np.array(metadata.viewpoint[:3])
    if not np.isfinite(viewpoint).all():
        raise InputError("its VIEWPOINT holds NaN or infinity")
    return Cloud(finite_points(table), viewpoint=viewpoint)


def _standard_pcd_header(lines: list[str]) -> list[str]:
    """The lines that pypcd4 needs, with the defaults that PCL takes for those of older versions."""
    given = dict(line.partition(" ")[::2] for line in lines)
    if missing := [key for key in ("FIELDS", "SIZE", "TYPE", "POINTS") if key not in given]:
        raise ValueError(f"its header has no {missing[0]} line")
    given.setdefault("COUNT", "1 " * len(given["FIELDS"].split()))
    if len({len(given[key].split()) for key in ("FIELDS", "SIZE", "TYPE", "COUNT")}) > 1:
        raise ValueError("its FIELDS, SIZE, TYPE and COUNT lines differ in length")
    given.setdefault("WIDTH", given["POINTS"])
    keys = ("FIELDS", "SIZE", "TYPE", "COUNT", "WIDTH", "VIEWPOINT", "POINTS", "DATA")
    return [f"{key} {given[key]}" for key in keys if key in given]


def _read_ply(content: bytes) -> Cloud:
    from trimesh.exchange.ply import load_ply  # takes 0.7 s

    header, _ = _split(content, "end_header")
    counts = [int(line.split()[2]) for line in header if line.startswith("element vertex")]
    check_size(declared := sum(counts))
    if not declared:
        return Cloud(np.empty((0, 3)))
    check_fields([line.split()[-1] for line in header if line.startswith("property")])
    vertices = load_ply(io.BytesIO(content), fix_texture=False, skip_materials=True)["vertices"]
    _check_count(len(vertices), declared)
    return Cloud(finite_points(dict(zip("xyz", vertices.T, strict=True))))


def _split(content: bytes, last_keyword: str) -> tuple[list[str], bytes]:
    """The header's lines, and what follows them."""
    last_line = rb"^[ \t]*%b\b.*\n?" % last_keyword.encode()
    end = re.search(last_line, content[:_LONGEST_HEADER], re.MULTILINE)
    if not end:
        raise ValueError(f"its header has no {last_keyword} line" if content else "it is empty")
    lines = content[: end.end()].decode(errors="replace").splitlines()
    return [" ".join(line.split()) for line in lines], content[end.end() :]


def _check_count(found: int, declared: int) -> None:
    if found != declared:
        raise InputError(f"it holds {found} points, but its header declares {declared}")
