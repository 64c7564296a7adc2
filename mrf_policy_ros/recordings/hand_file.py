"""Another hand's geometry, in a YAML file."""

from pathlib import Path

import yaml

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.hand import Hand


def read_hand(path: str) -> Hand:
    """Lines of `name: value` replace the Barrett hand's. An empty `path` is that hand."""
    if not path:
        return Hand()
    try:
        values = yaml.safe_load(Path(path).expanduser().read_bytes())
        if not isinstance(values, dict):
            raise InputError("it must hold lines of the form 'name: value'")
        return Hand.from_mapping({str(name): value for name, value in values.items()})
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (yaml.YAMLError, InputError) as error:
        raise InputError(f"{path} does not describe a hand: {error}") from error
