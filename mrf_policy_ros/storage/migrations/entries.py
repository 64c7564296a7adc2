"""What the migrations of several kinds share."""

from collections.abc import Mapping
from typing import Any

UNRECORDED = {
    "environment": "",
    "wiring": "",
    "checked": False,
    "fault": "",
    "run": "",
    "token": "",
}


def renamed(arrays: Mapping[str, Any], prefixes: Mapping[str, str]) -> dict[str, Any]:
    """Replaces the first word of each name that begins with one of `prefixes`."""

    def rename(name: str) -> str:
        head = name.partition("_")[0]
        return prefixes.get(head, head) + name.removeprefix(head)

    return {rename(name): array for name, array in arrays.items()}
