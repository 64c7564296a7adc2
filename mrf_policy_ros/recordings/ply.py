"""The tables of a PLY file, read in memory in proportion to their rows."""

import itertools
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np

_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_C_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_C_TYPES |= {"float": "f4", "double": "f8"}


@dataclass
class Element:
    """`properties` has each one's type or, for a list, the types of its length and its items."""

    name: str
    count: int
    properties: dict[str, list[str]] = field(default_factory=dict)


def parse_header(lines: list[str]) -> tuple[str, list[Element]]:
    """The byte order, which is empty for text, and the elements in the file's order."""
    if lines[0] != "ply":
        raise ValueError("it does not start with 'ply'")
    form, elements = "", []
    for keyword, *words in (line.split() for line in lines if line):
        if keyword == "format":
            form = words[0]
        elif keyword == "element":
            elements.append(Element(words[0], int(words[1])))
        elif keyword == "property":
            types = [_C_TYPES.get(word, word) for word in words[:-1] if word != "list"]
            elements[-1].properties[words[-1]] = types
    if form not in _ORDERS:
        raise ValueError(f"its format is '{form}'")
    return _ORDERS[form], elements


def read_table(body: IO[bytes], order: str, element: Element, wanted: Collection[str]) -> Any:
    """The rows of `element`, at which `body` stands, with at least those `wanted` that it has."""
    if not (element.count and element.properties):
        return np.empty(0)
    if order:
        return _read_binary(body, order, element)
    lines = itertools.islice((line for line in body if not line.isspace()), element.count)
    scalars = itertools.takewhile(lambda each: len(each[1]) == 1, element.properties.items())
    columns = {
        column: (name, np.result_type(kind, np.float32))  # exporters write 255.0 for a uchar too
        for column, (name, (kind,)) in enumerate(scalars)
        if name in wanted
    }
    if not columns:
        return np.empty(sum(1 for _ in lines), [])
    return np.loadtxt(lines, list(columns.values()), usecols=list(columns), ndmin=1)


def _read_binary(body: IO[bytes], order: Any, element: Element) -> Any:
    """Takes every list to be as long as in the first row, and checks that afterwards."""
    start, layout, lengths = body.tell(), [], {}
    for name, types in element.properties.items():
        first, *items = (np.dtype(kind).newbyteorder(order) for kind in types)
        layout.append((name, first))
        if items:
            body.seek(start + np.dtype(layout).itemsize - first.itemsize)
            lengths[name] = int(np.frombuffer(body.read(first.itemsize), first)[0])
            layout.append((f"{name} items", np.dtype((items[0], (lengths[name],)))))
    body.seek(start)
    row = np.dtype(layout)
    table = np.frombuffer(body.read(element.count * row.itemsize), row, element.count)
    if any((table[name] != length).any() for name, length in lengths.items()):
        raise ValueError(f"the lists of its element '{element.name}' differ in length")
    return table
