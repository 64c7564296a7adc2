from dataclasses import replace

import numpy as np
import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.demonstration import Demonstration
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.bag_camera import BagCamera
from mrf_policy_ros.recordings.demonstration_bag import write_demonstration_bag
from mrf_policy_ros.recordings.demonstrations import usable_demonstrations
from mrf_policy_ros.recordings.schemas import SECOND
from mrf_policy_ros.recordings.settings import CameraTopics, DemonstrationSettings
from mrf_policy_ros.recordings.writer import BagWriter, cloud_message
from support.bags import write_bag
from support.images import SMALL, camera_info, image, noise_colors

RAW, ALIGNED = "/camera/depth/image_rect_raw", "/camera/aligned_depth_to_color/image_raw"
COLOR, INFRARED = "/camera/color/image_raw", "/camera/infra1/image_rect_raw"
STILL = np.array([0.0, 0, 0, 1])


def realsense(*topics, seconds=(1, 2, 3)):
    """Depth and colour both tell the second at which they were taken. Colour comes late."""
    for second in seconds:
        time = second * SECOND
        depth, color = np.full((2, 4), 100 * second, np.uint16), np.full((2, 4, 3), second, "u1")
        sent = {
            RAW: (time, image(time, depth + 5, "16UC1", "other")),
            ALIGNED: (time, image(time, depth, "16UC1")),
            INFRARED: (time, image(time, depth, "mono16")),
            COLOR: (time + SECOND + 1, image(time + 1000, color, "rgb8")),
        }
        for topic in topics:
            yield topic, *sent[topic]
            yield f"{topic.rpartition('/')[0]}/camera_info", time + 1, camera_info(time, SMALL)


def read(tmp_path, messages, *preferred, form="sqlite3", **chosen):
    """Each frame's depth in mm and its red, and the warnings."""
    warnings = []
    with Bag(write_bag(tmp_path / "bag", sorted(messages, key=lambda m: m[1]), form)) as bag:
        camera = BagCamera(bag, CameraTopics(**chosen), warnings.append, *preferred)
        clouds = [frame.decode(SceneSettings()) for _, frame in camera.frames()]
    found = [
        (round(1000 * each.points.flat[2]), None if each.colors is None else each.colors.flat[0])
        for each in clouds
    ]
    return found, "\n".join(warnings)


@pytest.mark.parametrize("form", ["sqlite3", "mcap"])
def test_the_aligned_depth_and_its_colour_are_found_and_paired_by_stamp(tmp_path, form):
    found = read(tmp_path, realsense(RAW, ALIGNED, COLOR, INFRARED), form=form)
    assert found == ([(100, 1), (200, 2), (300, 3)], "")


def test_colour_from_another_lens_is_left_out_unless_it_is_named(tmp_path):
    found, warnings = read(tmp_path / "a", realsense(RAW, COLOR, seconds=[1]))
    assert found == [(105, None)]
    assert "Record depth that is registered" in warnings
    named = read(tmp_path / "b", realsense(RAW, COLOR, seconds=[1]), color_topic=COLOR)
    assert named == ([(105, 1)], "")


def test_a_frame_whose_colour_was_lost_goes_without(tmp_path):
    found, warnings = read(tmp_path, [*realsense(ALIGNED), *realsense(COLOR, seconds=[1, 3])])
    assert found == [(100, 1), (200, None), (300, 3)]
    assert "1 frame(s) go without colour" in warnings


@pytest.mark.parametrize(
    ("cloud_topic", "preferred", "depth"),
    [("/points", [], 700), ("/policy/values", [], 100), ("/points", [CameraTopics("", RAW)], 105)],
)
def test_a_cameras_clouds_go_before_its_images(tmp_path, cloud_topic, preferred, depth):
    cloud = cloud_topic, 1, cloud_message(1, "eye", [[0, 0, 0.7]])
    messages = [cloud, *realsense(RAW, ALIGNED, seconds=[1])]
    assert read(tmp_path, messages, *preferred)[0] == [(depth, None)]


@pytest.mark.parametrize(
    ("messages", "chosen", "cause"),
    [
        (list(realsense(COLOR)), {}, "no point cloud or depth image .colour alone"),
        (list(realsense(RAW))[::2], {}, "no calibration for its depth images"),
        (list(realsense(RAW)), {"depth_topic": "dpeth"}, f"'dpeth'. It has: {RAW}"),
        (list(realsense(RAW)), {"cloud_topic": "points"}, "has no point cloud"),
    ],
    ids=range(4),
)
def test_what_a_bag_lacks_is_named(tmp_path, messages, chosen, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, messages, **chosen)


def test_a_grasp_is_shown_on_the_depth_and_colour_before_it(tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        for sent in realsense(ALIGNED, COLOR):
            bag.write(*sent)
        bag.write_pose("/taught", 5 * SECOND // 2, "eye", (0, 0, 0.2), STILL)
    (found,) = usable_demonstrations(bag.path, DemonstrationSettings(), pytest.fail)
    assert found.points[1, 1] == pytest.approx([0, 0, 0.2])
    assert found.colors.tolist() == [[[2] * 3] * 4] * 2


def test_written_demonstrations_come_back_in_metres_from_their_viewpoints(tmp_path):
    points = np.arange(24.0).reshape(2, 4, 3)
    points[0, 1] = np.nan
    grasp, viewpoint = Pose(np.array([0.1, 0.2, 0.3]), STILL), np.array([10.0, 0, 0])
    first = Demonstration("", points, grasp, viewpoint, source="mug", colors=noise_colors(SMALL))
    mark, other = replace(first, negative=True), Demonstration("", np.ones((5, 3)), grasp)
    write_demonstration_bag(tmp_path / "bag", [first, mark, other], SceneSettings(scale=0.01))

    found = list(usable_demonstrations(tmp_path / "bag", DemonstrationSettings(), pytest.fail))
    assert [each.negative for each in found] == [False, True, False]
    assert found[0].points is found[1].points
    np.testing.assert_allclose(found[0].points, (points - viewpoint) / 100, atol=1e-6)
    assert np.array_equal(found[0].colors, first.colors)
    assert found[1].grasp.position == pytest.approx([0, 0.2, 0.3])
    assert found[0].to_fixed[:3, 3] == pytest.approx([0.1, 0, 0])
    assert found[0].source != found[2].source
    assert found[2].colors is None
