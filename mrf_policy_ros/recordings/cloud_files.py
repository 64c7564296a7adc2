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
    from trimesh.exchange.ply import load_ply

    header, body = _split(content, "end_header")
    counts = {
        line.split()[1]: int(line.split()[2]) for line in header if line.startswith("element")
    }
    if not counts.get("vertex"):
        return Cloud(np.empty((0, 3)))
    check_size(counts["vertex"])
    if "element face 0" in header and not any("vertex_ind" in line for line in header):
        header.remove("element face 0")  # PCL writes it with no property, at which trimesh fails
    lines = [line for line in header if line and not line.startswith(("comment", "obj_info"))]
    file = io.BytesIO("\n".join([*lines, ""]).encode() + body.read())
    elements = load_ply(file, fix_texture=False, skip_materials=True)["metadata"]["_ply_raw"]
    vertices, camera = (_ply_table(elements.get(name)) for name in ("vertex", "camera"))
    _check_count(len(vertices), counts["vertex"])
    names = color_fields(vertices.dtype.names)
    names = names if len(names) == 3 or (names and vertices.dtype[names[0]].itemsize == 4) else ()
    if len(camera) != 1 or not set(camera.dtype.names) >= set(_PCL_CAMERA):
        return _as_cloud(vertices, len(vertices), names, None)
    *viewpoint, width = (float(camera[name][0]) for name in _PCL_CAMERA)
    return _as_cloud(vertices, int(width), names, np.array(viewpoint))


def _ply_table(element: Any) -> Any:
    """An element's rows as one structured array. trimesh gives those of a text file by column."""
    data = element.get("data", ()) if element else ()
    if not isinstance(data, dict):
        return data
    columns = {name: each.ravel() for name, each in data.items() if each.size == len(each)}
    layout = [(name, each.dtype) for name, each in columns.items()]
    return np.asarray(np.rec.fromarrays(list(columns.values()), layout))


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
