"""Depth, colour and calibration out of messages, whether `rosbags` or rclpy made them."""

import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.perception.colors import Colors
from mrf_policy_ros.perception.depth_image import Intrinsics, depth_points
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.recordings.decoding import Cloud, check_size, decode_cloud
from mrf_policy_ros.recordings.schemas import SECOND, frame_name, stamp_of

MAX_SKEW = SECOND // 4
"""How far a colour image's stamp may be from its depth's: a frame and a half at 6 Hz."""

_DEPTH_TYPES = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4", "64FC1": "f8"}
_CHANNELS = {"rgb8": "rgb", "bgr8": "bgr", "rgba8": "rgba", "bgra8": "bgra", "mono8": "y"}
_CHANNELS |= {"8UC3": "bgr", "8UC4": "bgra"}  # as OpenCV orders them
_DEPTH_HEADER = 12  # bytes before the PNG of a compressedDepth message


@dataclass(frozen=True)
class CameraFrame:
    """The messages of one picture: a PointCloud2 or, with a `camera_info`, a depth image."""

    message: Any
    camera_info: Any = None
    color: Any = None
    topic: str = ""

    @property
    def stamp(self) -> int:
        return stamp_of(self.message)

    @property
    def nbytes(self) -> int:
        return sum(len(each.data) for each in (self.message, self.color) if each is not None)

    def decode(self, settings: SceneSettings) -> Cloud:
        message = self.message
        if self.camera_info is None:
            cloud = decode_cloud(message)
        else:
            calibration = decode_calibration(self.camera_info, is_rectified(self.topic))
            points = depth_points(decode_depth(message), calibration, settings)
            cloud = Cloud(points, frame_name(message.header.frame_id), stamp_of(message))
        return cloud if self.color is None else painted(cloud, decode_color(self.color))


def painted(cloud: Cloud, colors: Colors) -> Cloud:
    if cloud.points.ndim == 2:
        raise InputError(
            "a colour image needs its depth image or an ordered cloud, but this cloud is "
            "unordered. Give the cloud an rgb field instead"
        )
    check_fit(colors, cloud.points.shape)
    return replace(cloud, colors=colors)


def check_fit(colors: Colors, depth_shape: tuple[int, ...]) -> None:
    if colors.shape[:2] != depth_shape[:2]:
        sizes = [f"{shape[1]} x {shape[0]}" for shape in (colors.shape, depth_shape)]
        raise InputError(
            f"the colour image's size is {sizes[0]} pixels, but the depth's is {sizes[1]}. Use "
            "depth that is registered to the colour, such as a RealSense's aligned_depth_to_color"
        )


def holds_depth(message: Any) -> bool:
    if hasattr(message, "format"):
        return "compressedDepth" in message.format or message.format.startswith("16UC1")
    return message.encoding in _DEPTH_TYPES


def decode_depth(message: Any) -> NDArray[Any]:
    """(rows, columns) from an Image or a CompressedImage, in the sender's unit."""
    if not holds_depth(message):
        found = getattr(message, "encoding", None) or getattr(message, "format", "")
        raise InputError(
            f"the depth image's encoding is '{found}', but must be one of "
            f"{', '.join(_DEPTH_TYPES)}. A colour image goes beside its depth, as the colour topic"
        )
    if not hasattr(message, "format"):
        return _pixels(message, _DEPTH_TYPES[message.encoding], 1)[..., 0]
    data = bytes(message.data)
    if "compressedDepth" not in message.format:
        return depth_of(data)
    if "rvl" in message.format:
        raise InputError("the depth image is compressed as rvl; set the transport's format to png")
    depth = depth_of(data[_DEPTH_HEADER:])
    if not message.format.startswith("32FC1"):
        return depth
    gain, offset = np.frombuffer(data, "<f4", 2, 4)  # floats are sent as quantised inverse depth
    with np.errstate(all="ignore"):
        return np.where(depth > 0, gain / (depth - offset), np.nan)


def decode_color(message: Any) -> Colors:
    """(rows, columns, 3) from an Image or a CompressedImage."""
    if hasattr(message, "format"):
        return color_of(bytes(message.data))
    if (channels := _CHANNELS.get(message.encoding)) is None:
        raise InputError(
            f"the colour image's encoding is '{message.encoding}', but must be one of "
            f"{', '.join(_CHANNELS)}; image_proc converts it"
        )
    order = [max(channels.find(channel), 0) for channel in "rgb"]
    return np.ascontiguousarray(_pixels(message, "u1", len(channels))[..., order])


def depth_of(content: bytes) -> NDArray[Any]:
    """(rows, columns) from the bytes of an image file."""
    if not _is_deep(image := _opened(content)):
        raise InputError(
            "it is an 8-bit or colour image, and holds no depth. Give the 16-bit depth image, "
            "and its colour image with --color"
        )
    return np.asarray(image)


def color_of(content: bytes) -> Colors:
    """(rows, columns, 3) from the bytes of an image file."""
    if _is_deep(image := _opened(content)):
        raise InputError("it is a depth image, but must be the colour image")
    return np.array(image.convert("RGB"))


def is_rectified(name: str) -> bool:
    """ROS names an image so once its distortion has been removed."""
    return "_rect" in name


def decode_calibration(info: Any, rectified: bool) -> Intrinsics:
    """From a CameraInfo of ROS 2, or of ROS 1, which spells its matrices in capitals."""
    k, d, p = (getattr(info, name if hasattr(info, name) else name.upper()) for name in "kdp")
    full = calibration_from(info.width, info.height, k, info.distortion_model, d, p, rectified)
    across, down, roi = info.binning_x or 1, info.binning_y or 1, info.roi
    return Intrinsics(
        (roi.width or full.width) // across,
        (roi.height or full.height) // down,
        full.fx / across,
        full.fy / down,
        (full.cx - roi.x_offset) / across,
        (full.cy - roi.y_offset) / down,
        full.distortion,
    )


def calibration_from(
    width: int,
    height: int,
    k: Sequence[float],
    model: str,
    d: Sequence[float],
    p: Sequence[float],
    rectified: bool,
) -> Intrinsics:
    """From CameraInfo's fields: K and D describe the raw image, and P the rectified one."""
    if rectified and any(p):
        return Intrinsics(width, height, p[0], p[5], p[2], p[6])
    distortion = () if rectified else tuple(d)
    if any(distortion) and model not in ("", "plumb_bob", "rational_polynomial"):
        raise InputError(f"the distortion model '{model}' is not supported; use a rectified image")
    return Intrinsics(width, height, k[0], k[4], k[2], k[5], distortion)


def _pixels(message: Any, number: str, channels: int) -> NDArray[Any]:
    """A view (rows, columns, channels) of an Image's data."""
    rows, columns, size = message.height, message.width, len(message.data)
    check_size(rows * columns)
    kind = np.dtype((">" if message.is_bigendian else "<") + number)
    packed = columns * channels * kind.itemsize
    step = message.step if packed < message.step and rows * message.step <= size else packed
    if not 0 < rows * step <= size:
        raise InputError(
            f"the image is empty or cut short: it has {size} bytes for {columns} x {rows} pixels "
            f"of {message.encoding}"
        )
    strides = step, channels * kind.itemsize, kind.itemsize
    return np.ndarray((rows, columns, channels), kind, message.data, strides=strides)


def _opened(content: bytes) -> Image.Image:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of its size, which is checked here
            image = Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "TIFF", "PPM", "BMP"])
            check_size(image.width * image.height)
            image.load()
    except InputError:
        raise
    except Exception as error:  # each of Pillow's decoders fails in ways of its own
        raise InputError("it is damaged, or is not a PNG, JPEG, TIFF, PGM or BMP image") from error
    return image


def _is_deep(image: Image.Image) -> bool:
    return image.mode[0] in "IF"
