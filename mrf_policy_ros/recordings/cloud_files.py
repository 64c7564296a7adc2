"""Point clouds in PCD and PLY files."""

import io
import os
import re
import warnings
from pathlib import Path
from typing import IO, Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.recordings.decoding import (
    Cloud,
    check_fields,
    check_size,
    color_fields,
    colors_of,
)
from mrf_policy_ros.recordings.ply import Element, parse_header, read_table

MAX_FILE_BYTES = 512 * 2**20

_LONGEST_HEADER = 2**16
_PCL_CAMERA = ("view_px", "view_py", "view_pz", "viewportx")


def is_cloud_file(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in (".pcd", ".ply")


def read_cloud_file(path: str | os.PathLike[str]) -> Cloud:
    """Reads a `.pcd` or the vertices of a `.ply`, with what it says of colour and viewpoint."""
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
    names = color_fields(metadata.fields)
    if len(names) == 1 and metadata.build_dtype()[names[0]].itemsize != 4:
        names = ()
    if metadata.data == Encoding.ASCII:
        table = _read_pcd_text(body, metadata, names)
    else:
        file: Any = io.BytesIO("\n".join([*header, ""]).encode() + body.read())
        table = PointCloud.from_fileobj(file).pc_data
    _check_count(len(table), metadata.points)
    return _as_cloud(table, metadata.width, names, np.array(metadata.viewpoint[:3]))


def _read_pcd_text(body: IO[bytes], metadata: Any, color_names: tuple[str, ...]) -> Any:
    """pypcd4 wants single spaces, and a colour that suits its declared type. PCL asks neither."""
    starts = dict(zip(metadata.fields, np.cumsum([0, *metadata.count]), strict=False))
    layout = [(axis, metadata.build_dtype()[axis]) for axis in "xyz"]
    columns = [int(starts[name]) for name in (*"xyz", *color_names)]
    table = np.loadtxt(body, layout + [(n, "f8") for n in color_names], usecols=columns, ndmin=1)
    if len(color_names) != 1:
        return table
    # A packed colour is written as its whole number, or as the float that has the same bits.
    written = table[color_names[0]]
    is_whole = (written % 1 == 0) & (np.abs(written) < 2**32)
    bits = np.where(is_whole, written.astype("i8"), written.astype("f4").view("u4"))
    table = table.astype([*layout, (color_names[0], "u4")])
    table[color_names[0]] = bits
    return table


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
    header, body = _split(content, "end_header")
    order, elements = parse_header(header)
    vertex = next((each for each in elements if each.name == "vertex"), None)
    if vertex is None or not vertex.count:
        return Cloud(np.empty((0, 3)))
    check_size(vertex.count)
    check_fields(list(vertex.properties))
    names = color_fields(vertex.properties)
    names = names if len(names) == 3 or (order and names and _is_packed(vertex, names[0])) else ()
    tables: dict[str, Any] = {}
    unread = {each.name for each in elements if each is vertex or _is_pcls_camera(each)}
    for element in elements:
        if unread - tables.keys():
            wanted = (*"xyz", *names, *_PCL_CAMERA)
            tables[element.name] = read_table(body, order, element, wanted)
    _check_count(len(tables["vertex"]), vertex.count)
    if "camera" not in unread:
        return _as_cloud(tables["vertex"], vertex.count, names, None)
    *viewpoint, width = (float(tables["camera"][name][0]) for name in _PCL_CAMERA)
    return _as_cloud(tables["vertex"], int(width), names, np.array(viewpoint))


def _is_packed(vertex: Element, name: str) -> bool:
    return np.dtype(vertex.properties[name][-1]).itemsize == 4


def _is_pcls_camera(element: Element) -> bool:
    is_camera = element.name == "camera" and element.count == 1
    return is_camera and element.properties.keys() >= set(_PCL_CAMERA)


def _as_cloud(table: Any, width: int, names: tuple[str, ...], viewpoint: Floats | None) -> Cloud:
    """`names` are the colour's fields. The cloud is ordered if `width` divides it into rows."""
    if viewpoint is not None and not np.isfinite(viewpoint).all():
        raise InputError("its VIEWPOINT holds NaN or infinity")
    table = table.reshape(-1, width) if width > 0 and len(table) % width == 0 else table[None]
    return Cloud.from_table(table, colors_of(table, names) if names else None, viewpoint=viewpoint)


def _split(content: bytes, last_keyword: str) -> tuple[list[str], IO[bytes]]:
    """The header's lines, and what follows them."""
    last_line = rb"^[ \t]*%b\b.*\n?" % last_keyword.encode()
    end = re.search(last_line, content[:_LONGEST_HEADER], re.MULTILINE)
    if not end:
        raise ValueError(f"its header has no {last_keyword} line" if content else "it is empty")
    lines = content[: end.end()].decode(errors="replace").splitlines()
    body = io.BytesIO(content)
    body.seek(end.end())
    return [" ".join(line.split()) for line in lines], body


def _check_count(found: int, declared: int) -> None:
    if found != declared:
        raise InputError(f"it holds {found} points, but its header declares {declared}")
