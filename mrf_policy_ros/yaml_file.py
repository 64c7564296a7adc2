"""Reads the YAML files that users type."""

from pathlib import Path
from typing import Any

import yaml

from mrf_policy_ros.errors import InputError


class _Loader(yaml.BaseLoader):
    """Leaves every value as the text that was typed, and refuses a key that stands twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = []
        for key, _ in node.value:
            if key.value in seen:
                raise InputError(f"line {key.start_mark.line + 1} sets '{key.value}' a second time")
            seen.append(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    """Nested dicts and lists of text. The caller puts the file's name before any error."""
    try:
        return yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    except yaml.YAMLError as error:
        raise InputError(f"is not valid YAML: {error}") from error
