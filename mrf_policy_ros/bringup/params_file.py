"""Reads a ROS parameter file, and refuses what ROS would silently ignore."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.storage.yaml_file import read_yaml


def read_params_file(
    path: Path, namespace: str, parameters: Mapping[str, Collection[str]]
) -> dict[str, dict[str, Any]]:
    """The values for each node, given the names of each node's `parameters`. Later blocks win."""
    values: dict[str, dict[str, Any]] = {node: {} for node in parameters}
    for key, block in _blocks(read_yaml(path) or {}, ""):
        nodes = [node for node in parameters if _matches(key, f"{namespace.rstrip('/')}/{node}")]
        if not nodes:
            valid = ", ".join(f"/**/{node}" for node in parameters)
            raise InputError(f"the block '{key}' matches no node in {namespace}. Valid: {valid}")
        known = {name for node in nodes for name in parameters[node]}
        for name, value in block.items():
            if name not in known:
                raise unknown_name(f"parameter of {key}:", name, known)
            for node in nodes:
                if name in parameters[node]:
                    values[node][name] = value
    return values


def _blocks(tree: Any, key: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each `ros__parameters` block with its node pattern, which may be nested over several keys."""
    if not isinstance(tree, dict):
        raise InputError(f"'{key or tree}' is not inside a '/**/node_name: ros__parameters:' block")
    for name, branch in tree.items():
        if name != "ros__parameters":
            yield from _blocks(branch, f"{key}/{name}" if key else name)
        elif isinstance(branch, dict):
            yield key, branch
        elif branch:
            raise InputError(f"the block '{key}' must hold lines of the form 'name: value'")


def _matches(pattern: str, node: str) -> bool:
    wildcards = {"**": "(/[^/]+)*", "*": "/[^/]+"}
    parts = [wildcards.get(part, "/" + re.escape(part)) for part in pattern.split("/") if part]
    return re.fullmatch("".join(parts), node) is not None
