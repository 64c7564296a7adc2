from dataclasses import replace

import numpy as np
import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.perception.depth_image import Intrinsics, depth_points
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.recordings.camera_frames import COLOR_PATIENCE, FrameAssembler
from mrf_policy_ros.recordings.image_files import read_calibration
from mrf_policy_ros.recordings.images import CameraFrame, decode_calibration, decode_color
from mrf_policy_ros.recordings.schemas import SECOND
from support.images import (
    SMALL,
    calibration_yaml,
    camera_info,
    compressed,
    encoded,
    image,
    noise_colors,
)

MILLIMETRES = np.array([[1000, 0, 500, 65535], [800, 800, 800, 400]], np.uint16)
METRES = np.array([[1, np.nan, 0.5, np.inf], [0.8, 0.8, 0.8, 0.4]], np.float32)
POINTS = [
    [[-0.5, -0.25, 1], [np.nan] * 3, [0.25, -0.125, 0.5], [np.nan] * 3],
    [[-0.4, 0, 0.8], [0, 0, 0.8], [0.4, 0, 0.8], [0.4, 0, 0.4]],
]
COLORS = noise_colors(SMALL)


def inverse_depth():
    """As compressed_depth_image_transport sends floats: gain / depth + offset, and 0 for none."""
    pixels = np.where(np.isfinite(METRES), 8000 / METRES - 100, 0).round().astype(np.uint16)
    return bytes(4) + np.array([8000, -100], "<f4").tobytes() + encoded(pixels)


DEPTH_MESSAGES = {
    "16UC1": image(1, MILLIMETRES, "16UC1"),
    "padded rows": image(1, MILLIMETRES, "16UC1", padding=3),
    "big-endian": image(1, MILLIMETRES.astype(">u2"), "mono16"),
    "32FC1": image(1, METRES, "32FC1"),
    "png": compressed(1, encoded(MILLIMETRES), "16UC1; png compressed"),
    "compressedDepth": compressed(1, bytes(12) + encoded(MILLIMETRES), "16UC1; compressedDepth"),
    "inverse depth": compressed(1, inverse_depth(), "32FC1; compressedDepth png"),
}


def decode(depth=DEPTH_MESSAGES["16UC1"], camera=SMALL, color=None, **settings):
    return CameraFrame(depth, camera_info(1, camera), color).decode(SceneSettings(**settings))


@pytest.mark.parametrize("name", DEPTH_MESSAGES)
def test_every_kind_of_depth_message_gives_the_same_points(name):
    cloud = decode(DEPTH_MESSAGES[name])
    np.testing.assert_allclose(cloud.points, POINTS, atol=1e-6)
    assert (cloud.frame, cloud.stamp) == ("eye", 1)


def test_a_scale_is_the_depths_unit_and_is_not_applied_twice():
    tenths = np.where(MILLIMETRES > 1000, 0, MILLIMETRES * 10)
    cloud = decode(image(1, tenths, "16UC1"), scale=0.0001)
    np.testing.assert_allclose(cloud.points * 0.0001, POINTS, atol=1e-6)


def test_every_kind_of_colour_message_gives_the_same_colours():
    with_alpha = np.dstack([COLORS[..., ::-1], COLORS[..., 0]])
    for sent in (
        image(1, COLORS, "rgb8", padding=4),
        image(1, COLORS[..., ::-1].copy(), "bgr8"),
        image(1, with_alpha, "bgra8"),
        compressed(1, encoded(COLORS), "rgb8; png compressed bgr8"),
    ):
        assert np.array_equal(decode_color(sent), COLORS)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"color": image(1, COLORS[:, :2], "rgb8")}, "2 x 2 pixels.* 4 x 2. Use depth that is reg"),
        ({"color": image(1, COLORS, "bayer_rggb8")}, "'bayer_rggb8', but must be one of"),
        ({"camera": replace(SMALL, width=8, height=4)}, "calibration is for 8 x 4.* has 4 x 2"),
        ({"camera": replace(SMALL, cx=320.0)}, "principal point"),
        ({"depth": image(1, COLORS, "rgb8")}, "colour image goes beside its depth"),
        ({"depth": image(1, METRES * 1000, "32FC1")}, "implausible.* scale.* perhaps 0.001"),
        ({"depth": image(1, MILLIMETRES // 10 * 100, "16UC1")}, "implausible.* perhaps 0.0001"),
        ({"depth": replace(DEPTH_MESSAGES["16UC1"], height=3)}, "cut short"),
        ({"depth": compressed(1, bytes(40), "16UC1; compressedDepth")}, "damaged"),
    ],
    ids=range(9),
)
def test_a_bad_frame_names_its_fault(given, cause):
    with pytest.raises(InputError, match=cause):
        decode(**given)


def test_a_distorted_lens_gives_points_that_project_onto_their_own_pixels():
    k1, k2, p1, p2, k3 = distortion = (-0.2, 0.05, 0.002, -0.001, 0.01)
    camera = Intrinsics(64, 48, 50.0, 52.0, 31.0, 25.0, distortion)
    x, y, _ = depth_points(np.ones((48, 64)), camera, SceneSettings()).transpose(2, 0, 1)
    r2 = x**2 + y**2
    radial = 1 + k1 * r2 + k2 * r2**2 + k3 * r2**3
    columns = 31 + 50 * (x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x**2))
    rows = 25 + 52 * (y * radial + p1 * (r2 + 2 * y**2) + 2 * p2 * x * y)
    np.testing.assert_allclose([rows, columns], np.indices((48, 64)), atol=1e-3)


def test_a_binned_region_of_a_rectified_image_has_its_own_calibration():
    full = Intrinsics(640, 480, 500.0, 500.0, 320.0, 240.0, (0.1, 0, 0, 0, 0))
    info = camera_info(1, full, binning=2, roi=(100, 40, 200, 400))
    assert decode_calibration(info, True) == Intrinsics(200, 100, 250, 250, 110, 100)
    assert decode_calibration(info, False).distortion == full.distortion


ECHOED = "height: 2\nwidth: 4\nd: []\nk:\n" + "".join(
    f"- {number}\n" for number in (2, 0, 1, 0, 4, 1, 0, 0, 1)
)
CALIBRATION_FILES = {
    "plain": calibration_yaml(SMALL).encode(),
    "windows": calibration_yaml(SMALL).replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": calibration_yaml(SMALL).encode("utf-16"),
    "ros2 topic echo --once": f"{ECHOED}---\n".encode(),
}


@pytest.mark.parametrize("name", CALIBRATION_FILES)
def test_a_calibration_reads_alike_however_it_was_saved(tmp_path, name):
    (tmp_path / "c.yaml").write_bytes(CALIBRATION_FILES[name])
    assert replace(read_calibration(tmp_path / "c.yaml"), distortion=()) == SMALL


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fx: 500", "image_width is missing"),
        (ECHOED.replace("- 2", "- 0"), "not calibrated"),
        (ECHOED.replace("- 2", "- 2,5"), "must hold numbers"),
        (ECHOED.replace("[]", "[1, 0, 0, 0]\ndistortion_model: equidistant"), "not supported"),
    ],
    ids=range(4),
)
def test_a_bad_calibration_is_named_with_its_fault(tmp_path, text, cause):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=f"c.yaml.*{cause}"):
        read_calibration(tmp_path / "c.yaml")


def test_a_live_frame_waits_for_its_calibration_and_its_own_colour_but_not_for_ever():
    camera = FrameAssembler("depth", needs_info=True, needs_color=True)
    depths = [image(n * SECOND // 10, MILLIMETRES, "16UC1") for n in (1, 2, 30)]
    colors = [image(n * SECOND // 10, COLORS, "rgb8") for n in (1, 2)]
    camera.add(depths[0], 0)
    camera.add(depths[1], 0)
    camera.add_color(colors[0], 0)
    assert camera.newest(0) is None
    camera.add_info(camera_info(0, SMALL), 0)
    first = camera.newest(0)
    assert camera.newest(0) is None
    assert camera.awaits_color
    camera.add_color(colors[1], 0)
    second = camera.newest(0)
    assert [(each.stamp, each.color.header) for each in (first, second)] == [
        (n * SECOND // 10, color.header) for n, color in enumerate(colors, start=1)
    ]
    camera.add(depths[2], 3)
    assert camera.newest(3) is None
    assert camera.newest(3 + COLOR_PATIENCE).color is None
    assert not camera.awaits_color
