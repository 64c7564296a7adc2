"""Images and calibrations, as a camera's driver sends them and as files hold them."""

import io

import numpy as np
from PIL import Image

from mrf_policy_ros.perception.depth_image import Intrinsics
from mrf_policy_ros.recordings.schemas import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, ros2_types
from mrf_policy_ros.recordings.writer import header, message
from mrf_policy_ros.sim.tabletop.camera import FOCAL_LENGTH, HEIGHT, WIDTH

SIMULATED = Intrinsics(WIDTH, HEIGHT, FOCAL_LENGTH, FOCAL_LENGTH, WIDTH / 2 - 0.5, HEIGHT / 2 - 0.5)
SMALL = Intrinsics(4, 2, 2.0, 4.0, 1.0, 1.0)


def depth_in(unit, points):
    """The 16-bit depth image of an ordered cloud."""
    return np.nan_to_num(points[..., 2] / unit).round().astype(np.uint16)


def noise_colors(camera, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (camera.height, camera.width, 3), np.uint8)


def encoded(pixels, form="PNG"):
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, form)
    return content.getvalue()


def image(time, pixels, encoding, frame="eye", padding=0):
    rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), [(0, 0), (0, padding)])
    is_big = int(pixels.dtype.byteorder == ">")
    layout = *pixels.shape[:2], encoding, is_big, rows.shape[1]
    return message(IMAGE, header(time, frame), *layout, rows.ravel())


def compressed(time, content, form, frame="eye"):
    return message(COMPRESSED_IMAGE, header(time, frame), form, np.frombuffer(content, np.uint8))


def camera_info(time, camera, binning=0, roi=(0, 0, 0, 0)):
    k = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    matrices = np.array(camera.distortion), k.ravel(), np.eye(3).ravel(), (k @ np.eye(3, 4)).ravel()
    region = message("sensor_msgs/msg/RegionOfInterest", *roi, False)
    size = camera.height, camera.width
    return message(
        CAMERA_INFO, header(time, "eye"), *size, "plumb_bob", *matrices, binning, binning, region
    )


def calibration_yaml(camera):
    """As camera_calibration saves it."""
    return f"""image_width: {camera.width}
image_height: {camera.height}
camera_name: depth
camera_matrix:
  rows: 3
  cols: 3
  data: [{camera.fx}, 0, {camera.cx},
         0, {camera.fy}, {camera.cy},
         0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [0, 0, 0, 0, 0]
"""


def serialized(content):
    """What an rclpy publisher of that type sends as it is."""
    return bytes(ros2_types().serialize_cdr(content, content.__msgtype__))
