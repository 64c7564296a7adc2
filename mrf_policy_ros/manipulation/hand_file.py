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
        return Hand.from_mapping(read_yaml(Path(path).expanduser()))
    except InputError as error:
        raise InputError(f"the hand file {path}: {error}") from error
