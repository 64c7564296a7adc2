"""Writes an arm file with what calibration found, and otherwise as its author left it."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.calibration.fit import HandEye
from mrf_policy_ros.storage.files import write_atomically
from mrf_policy_ros.storage.yaml_file import read_yaml

_PATH_KEYS = "urdf", "hand", "hand_urdf"


def write_calibrated(source: Path, result: HandEye, out: Path) -> None:
    """`source` is the arm file that was calibrated. Its relative paths hold at `out` too."""
    keys, changes = read_yaml(source), _found(result.arm, result.shows_table)
    if out.resolve().parent != source.resolve().parent:
        beside = {key: source.parent / keys[key] for key in _PATH_KEYS if keys.get(key)}
        changes |= {key: str(path.resolve()) for key, path in beside.items() if path.is_file()}
    content = source.read_bytes()
    text = content.decode(yaml.reader.Reader(content).encoding or "utf-8").lstrip("\ufeff")
    root: Any = next(yaml.compose_all(text, yaml.BaseLoader))
    if root.flow_style or root.start_mark.column:  # no line can be added to it
        text, changes = "", keys | changes
    else:
        text = text[: root.end_mark.index]
        for key, value in reversed(root.value):
            if key.value in changes:  # with the rest of its last line, which spoke of the old value
                end = text.find("\n", _end_of(value))
                text = text[: key.start_mark.index] + (text[end + 1 :] if end >= 0 else "")
    added = yaml.safe_dump(changes, default_flow_style=None, sort_keys=False, width=math.inf)
    write_atomically(out, f"{text.rstrip()}\n{added}".lstrip("\n").encode())


def _end_of(node: Any) -> int:
    """The index past its last scalar or bracket. A block's own end lies beyond later comments."""
    if isinstance(node, yaml.ScalarNode) or node.flow_style:
        return int(node.end_mark.index)
    return _end_of(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])


def _found(arm: Arm, shows_table: bool) -> dict[str, Any]:
    camera = arm.camera
    assert camera is not None
    pose = [*camera.pose[:3, 3], *Rotation.from_matrix(camera.pose[:3, :3]).as_quat()]
    found: dict[str, Any] = {"camera": {"link": camera.link, "pose": _rounded(pose)}}
    found["camera"] |= {"frame": camera.frame} if camera.frame else {}
    if arm.joint_offsets:
        found["joint_offsets"] = {name: _rounded(x) for name, x in arm.joint_offsets.items()}
    if shows_table:
        found["table_height"] = _rounded(arm.table_height, 4)
        found["table_normal"] = _rounded(arm.table_normal, 4)
    return found


def _rounded(numbers: Any, digits: int = 5) -> Any:
    return (np.round(numbers, digits) + 0.0).tolist()
