"""Another hand's geometry, in a YAML file."""

from pathlib import Path

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.storage.yaml_file import read_yaml


def read_hand(path: str) -> Hand:
    """Lines of `name: value` replace the Barrett hand's. An empty `path` is that hand."""
    if not path:
        return Hand()
    try:
        values = read_yaml(Path(path).expanduser())
        if not isinstance(values, dict):
            raise InputError("must hold lines of the form 'name: value'")
        return Hand.from_mapping(values)
    except InputError as error:
        raise InputError(f"the hand file {path}: {error}") from error
