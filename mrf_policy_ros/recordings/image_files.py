"""Depth images, colour images and ROS camera calibrations in files."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.perception.colors import Colors
from mrf_policy_ros.perception.depth_image import Intrinsics
from mrf_policy_ros.recordings.images import calibration_from, color_of, depth_of
from mrf_policy_ros.storage.yaml_file import read_yaml

_SUFFIXES = (".png", ".tif", ".tiff", ".pgm", ".jpg", ".jpeg", ".bmp", ".ppm")
_CAMERA_INFO_NAMES = {
    "width": "image_width",
    "height": "image_height",
    "k": "camera_matrix",
    "d": "distortion_coefficients",
    "p": "projection_matrix",
}


def is_image_file(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in _SUFFIXES


def read_depth_file(path: str | os.PathLike[str]) -> NDArray[Any]:
    return _read_image(path, depth_of)


def read_color_file(path: str | os.PathLike[str]) -> Colors:
    return _read_image(path, color_of)


def read_calibration(path: str | os.PathLike[str], rectified: bool = False) -> Intrinsics:
    """Reads the YAML file that camera_calibration writes, or a CameraInfo message as YAML."""
    try:
        document = read_yaml(Path(path).expanduser())
        if not isinstance(document, dict):
            raise InputError("must hold lines of the form 'name: value'")
        entries = {str(_CAMERA_INFO_NAMES.get(key.lower(), key)): document[key] for key in document}
        (width,), (height,) = (
            _numbers(entries, f"image_{side}", 1) for side in ("width", "height")
        )
        return calibration_from(
            int(width),
            int(height),
            _numbers(entries, "camera_matrix", 9),
            entries.get("distortion_model", ""),
            _numbers(entries, "distortion_coefficients", 0, 4, 5, 8),
            _numbers(entries, "projection_matrix", 0, 12),
            rectified,
        )
    except InputError as error:
        raise InputError(f"the calibration {path}: {error}") from error


def _numbers(entries: Mapping[str, Any], name: str, *counts: int) -> list[float]:
    entry = entries.get(name, [])
    items = entry.get("data", []) if isinstance(entry, dict) else entry
    try:
        numbers = np.array(items or [], dtype=float).ravel()
    except (TypeError, ValueError):
        raise InputError(f"{name} is {items}, but must hold numbers") from None
    if len(numbers) not in counts or not np.isfinite(numbers).all():
        wanted = " or ".join(str(count) for count in counts if count)
        found = f"is {items}" if name in entries else "is missing"
        raise InputError(
            f"{name} {found}, but a ROS camera calibration has {wanted} number(s) there"
        )
    return list(numbers.tolist())


def _read_image(path: str | os.PathLike[str], decode: Callable[[bytes], Any]) -> Any:
    try:
        return decode(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from error
