"""Reads the YAML files that users type."""

import re
from pathlib import Path
from typing import Any

import yaml

from mrf_policy_ros.errors import InputError

MAX_BYTES = 256 * 2**10
MAX_DEPTH = 20
MAX_VALUES = 10_000  # counting each use of an alias in full

_NULL, _BLANK, _MERGE = "tag:yaml.org,2002:null", "!blank", "tag:yaml.org,2002:merge"


class Blank(str):
    """Nothing after a key's colon. YAML takes that for null, but it is more often a slip."""


class _Loader(yaml.BaseLoader):
    """Leaves a value as the text that was typed, since YAML 1.1 takes `no` and `1e3` amiss."""

    depth = values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        line = self.peek_event().start_mark.line + 1
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise InputError(f"line {line} is nested more than {MAX_DEPTH} deep, the limit")
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def plain(self, node: yaml.Node, depth: int = 1) -> Any:
        """As dicts, lists, text and None, with aliases and merge keys expanded."""
        self.values += 1
        if self.values > MAX_VALUES or depth > MAX_DEPTH:
            raise InputError(
                f"holds more than {MAX_VALUES} values or {MAX_DEPTH} levels, with its aliases "
                "expanded; those are the limits"
            )
        if isinstance(node, yaml.SequenceNode):
            return [self.plain(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth + 1)
        return {_NULL: None, _BLANK: Blank()}.get(node.tag, node.value)

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, entry in node.value:
            line, value = key.start_mark.line + 1, self.plain(entry, depth)
            if key.tag == _MERGE:
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise InputError(f"line {line} merges what is not 'name: value' entries")
                    merged = source | merged
            elif not isinstance(key, yaml.ScalarNode):
                raise InputError(f"line {line} has brackets where a name must be")
            elif key.value in own:
                raise InputError(f"line {line} sets '{key.value}' a second time")
            else:
                own[key.value] = value
        return merged | own


_Loader.add_implicit_resolver(_NULL, re.compile("(~|null|Null|NULL)$"), list("~nN"))
_Loader.add_implicit_resolver(_BLANK, re.compile("$"), [""])
_Loader.add_implicit_resolver(_MERGE, re.compile("<<$"), ["<"])


def read_yaml(path: Path) -> Any:
    """Nested dicts and lists of text, with None for null. The caller names the file in an error."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"is larger than {MAX_BYTES // 2**10} KiB, the limit")
        loader, documents = _Loader(content), []
        while loader.check_node():
            # `ros2 topic echo` ends with "---", which starts a second, empty document.
            if document := loader.plain(loader.get_node()):  # type: ignore[arg-type]
                documents.append(document)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    except yaml.reader.ReaderError as error:
        raise InputError(f"is not text in UTF-8 ({error.reason}); save it as that") from error
    except yaml.MarkedYAMLError as error:
        marked = [(error.context, error.context_mark), (error.problem, error.problem_mark)]
        causes = [f"{text} (line {mark.line + 1})" if mark else text for text, mark in marked]
        raise InputError(f"is not valid YAML: {', '.join(filter(None, causes))}") from error
    if len(documents) > 1:
        raise InputError(f"holds {len(documents)} documents with '---' between them; keep one")
    return documents[0] if documents else None
