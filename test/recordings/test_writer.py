import shutil

import numpy as np
import pytest
import yaml
from rosbags.highlevel import AnyReader

from mrf_policy_ros.recordings.writer import BagWriter


def contents(path):
    with AnyReader([path]) as reader:
        return [
            (connection.topic, time, reader.deserialize(data, connection.msgtype))
            for connection, time, data in reader.messages()
        ]


def test_a_bag_is_sqlite3_version_8_and_holds_what_was_written(tmp_path):
    with BagWriter(tmp_path / "bag") as writer:
        writer.write_cloud("/points", 1_500_000_000, "camera", [[1, 2, 3]])
        writer.write_pose("/grasp", 2_000_000_000, "world", [4, 5, 6], [0, 1, 0, 0])
        writer.write_transform(3 * 10**9, "world", "camera", [7, 8, 9], [1, 0, 0, 0], static=True)
    (metadata,) = yaml.safe_load((writer.path / "metadata.yaml").read_text()).values()
    assert (metadata["version"], metadata["storage_identifier"]) == (8, "sqlite3")
    (_, _, cloud), (_, _, grasp), (topic, _, transforms) = contents(writer.path)
    assert (cloud.header.stamp.sec, cloud.header.stamp.nanosec) == (1, 500_000_000)
    assert cloud.data.view("<f4").tolist() == [1, 2, 3]
    assert (grasp.pose.position.z, grasp.pose.orientation.y) == (6, 1)
    assert (topic, transforms.transforms[0].child_frame_id) == ("/tf_static", "camera")
    # Humble's player takes the profiles as YAML in a string, and 1 means transient local.
    topics = [each["topic_metadata"] for each in metadata["topics_with_message_count"]]
    profiles = [yaml.safe_load(topic["offered_qos_profiles"]) for topic in topics]
    assert [profile["durability"] for (profile,) in profiles] == [2, 2, 1]


def test_what_was_flushed_is_a_whole_bag_while_writing_goes_on(tmp_path):
    with BagWriter(tmp_path / "bag") as writer:
        writer.write_cloud("/points", 1, "camera", np.ones((5, 3)))
        writer.flush()
        writer.write_cloud("/points", 2, "camera", np.ones((500_000, 3)))
        as_a_kill_leaves_it = shutil.copytree(writer.path, tmp_path / "killed")
    assert [time for _, time, _ in contents(as_a_kill_leaves_it)] == [1]
    assert [time for _, time, _ in contents(writer.path)] == [1, 2]


def test_a_bag_is_never_overwritten(tmp_path):
    with pytest.raises(OSError, match="exists already"):
        BagWriter(tmp_path)
