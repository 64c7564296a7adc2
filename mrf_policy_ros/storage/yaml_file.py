"""Reads the YAML files that users type."""

from pathlib import Path
from typing import Any

import yaml

from mrf_policy_ros.errors import InputError

# What editors and web pages leave behind, and YAML's own message does not name.
_STRAYS = {
    "\t": "a tab, where it must have spaces",
    "\N{NO-BREAK SPACE}": "a no-break space, where it must have an ordinary one",
    "```": "a Markdown fence, which must go",
}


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
        # `ros2 topic echo` ends with "---", which starts a second, empty document.
        documents = [each for each in yaml.load_all(path.read_bytes(), _Loader) if each]
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    except yaml.reader.ReaderError as error:
        raise InputError(f"is not text in UTF-8 ({error.reason}); save it as that") from error
    except yaml.MarkedYAMLError as error:
        raise InputError(f"is not valid YAML{_likely_cause(error)}: {error}") from error
    if len(documents) > 1:
        raise InputError(f"holds {len(documents)} documents with '---' between them; keep one")
    return documents[0] if documents else None


def _likely_cause(error: yaml.MarkedYAMLError) -> str:
    lines = ((error.problem_mark and error.problem_mark.buffer) or "").splitlines()
    for number, line in enumerate(lines, start=1):
        for stray, cause in _STRAYS.items():
            if stray in line.partition("#")[0]:
                return f" (line {number} has {cause})"
    return ""
