import shutil
import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags import rosbag2

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.schemas import CLOUD, POSE, ros2_types
from mrf_policy_ros.recordings.writer import BagWriter, cloud_message
from support.bags import FORMATS, cut_short, storage_file, write_bag

MCAP = rosbag2.StoragePlugin.MCAP


def clouds(count, points=10, topic="/points", first=0):
    rng = np.random.default_rng(0)
    for time in range(first, first + count):
        yield topic, time, cloud_message(time, "camera", rng.random((points, 3)))


def read(path):
    """The times of a bag's messages, and its losses."""
    with Bag(path) as bag:
        return [each.time for each in bag.messages(bag.topics())], " ".join(bag.losses)


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_gives_the_messages_that_were_written(tmp_path, form):
    written = list(clouds(3))
    path = write_bag(tmp_path / "bag", [*written, *clouds(2, topic="/other", first=3)], form)
    for name in {path, storage_file(path)}:
        with Bag(name) as bag:
            assert bag.topics(CLOUD) == {"/other": 2, "/points": 3}
            found = [(m.topic, m.time, bytes(m.content.data)) for m in bag.messages(["/points"])]
            assert found == [(topic, time, bytes(cloud.data)) for topic, time, cloud in written]
            assert [each.time for each in bag.messages(["/points"], {2, 0, 3})] == [0, 2]
            assert (bag.span, bag.losses) == ((0, 4), [])


@pytest.mark.parametrize("form", ["sqlite3", "mcap", "ros1"])
def test_messages_come_in_time_order_however_they_were_written(tmp_path, form):
    path = write_bag(tmp_path / "bag", [*clouds(2, first=2), *clouds(2, topic="/early")], form)
    assert read(path) == ([0, 1, 2, 3], "")


@pytest.mark.parametrize("form", FORMATS)
def test_a_bag_cut_short_gives_its_first_messages_and_reports_the_loss(tmp_path, form):
    path = write_bag(tmp_path / "bag", clouds(20, points=10_000), form)
    cut_short(storage_file(path), 0.6)
    times, losses = read(path)
    assert len(times) >= 7
    assert times == list(range(len(times)))
    assert "cut short" in losses


def test_an_mcap_file_that_is_cut_keeps_even_what_its_last_chunk_holds(public_data, tmp_path):
    whole = public_data / "bags/split_no_metadata_mcap/multiple_files_0.mcap"
    (tmp_path / "cut.mcap").write_bytes(whole.read_bytes()[:11_000])
    times, losses = read(tmp_path / "cut.mcap")
    assert times and times == read(whole)[0][: len(times)] and "cut short" in losses
    path = write_bag(tmp_path / "bag", clouds(20), "mcap")
    cut_short(storage_file(path), 0.7)
    assert 5 < len(read(path)[0]) < 20


def test_the_chunk_that_a_ros1_recorder_left_open_is_read(tmp_path):
    path = write_bag(tmp_path / "bag", clouds(4, points=1000), "ros1")
    content = bytearray(path.read_bytes())
    header = 13 + 4096
    size = header + 4 + int.from_bytes(content[header : header + 4], "little")
    content[size : size + 4] = bytes(4)
    active = tmp_path / "run.bag.active"
    active.write_bytes(content[: size + 45_000])
    assert read(active)[0] == [0, 1, 2]


def test_the_write_ahead_log_of_a_killed_recorder_is_read_and_left_alone(tmp_path):
    live = storage_file(write_bag(tmp_path / "live", clouds(1)))
    with closing(sqlite3.connect(live)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages SELECT 2, topic_id, 1, data FROM messages")
        database.commit()
        killed = shutil.copytree(live.parent, tmp_path / "killed")
    before = {file: file.read_bytes() for file in killed.iterdir()}
    assert read(killed)[0] == [0, 1]
    assert {file: file.read_bytes() for file in killed.iterdir()} == before


def test_splits_are_read_in_numeric_order_without_metadata_and_past_an_empty_one(tmp_path):
    folder = tmp_path / "my run #2?"
    folder.mkdir()
    for split in (0, 2, 10):
        part = write_bag(tmp_path / f"part{split}", clouds(1, first=split))
        storage_file(part).rename(folder / f"run_{split}.db3")
    (folder / "run_11.db3").touch()
    times, losses = read(folder)
    assert times == [0, 2, 10]
    assert "run_11.db3 is empty" in losses
    assert "no readable metadata.yaml" in losses


def test_a_split_left_unpacked_beside_its_archive_counts_once(tmp_path):
    packed = write_bag(tmp_path / "bag", clouds(2), "mcap-file")
    storage_file(write_bag(tmp_path / "plain", clouds(2), "mcap")).rename(packed / "bag.mcap")
    assert read(packed) == ([0, 1], "")


def test_a_humble_bag_needs_no_type_definitions(tmp_path):
    path = write_bag(tmp_path / "bag", clouds(2))
    with closing(sqlite3.connect(storage_file(path))) as database:
        database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version=3")
    assert read(path / "metadata.yaml") == ([0, 1], "")


def test_an_undecodable_message_costs_only_itself(tmp_path):
    with BagWriter(tmp_path / "bag") as writer:
        writer.write_serialized("/points", CLOUD, 0, b"\0\1\0\0nonsense")
        writer.write_cloud("/points", 1, "camera", np.ones((1, 3)))
    times, losses = read(writer.path)
    assert times == [1]
    assert "/points that cannot be decoded" in losses


@pytest.mark.parametrize("form", ["sqlite3", "mcap", "mcap-file", "ros1"])
def test_memory_does_not_grow_with_the_bag(tmp_path, form):
    def peak(count):
        path = write_bag(tmp_path / f"bag{count}", clouds(count, points=50_000), form)
        tracemalloc.start()
        assert len(read(path)[0]) == count
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(40) < 1.2 * peak(8)


@pytest.mark.parametrize(
    ("topics", "chosen", "expected"),
    [
        (["/anything"], "", "/anything"),
        (["/a", "/camera/points"], "", "/camera/points"),
        (["/camera/points", "/left/demonstration/points"], "", "/left/demonstration/points"),
        (["/a", "/left/a", "/camera/points"], "a", "/a"),
    ],
)
def test_topic_choice(tmp_path, topics, chosen, expected):
    path = write_bag(tmp_path / "bag", [next(clouds(1, topic=topic)) for topic in topics])
    with Bag(path) as bag:
        found = bag.choose_topic(CLOUD, "demonstration/points", "camera/points", chosen=chosen)
    assert found == expected


def test_no_choice_of_topic_lists_the_candidates(tmp_path):
    path = write_bag(tmp_path / "bag", [*clouds(1, topic="/a"), *clouds(1, topic="/b")])
    with Bag(path) as bag:
        with pytest.raises(InputError, match=r"several point cloud topics: /a, /b.*--topic"):
            bag.choose_topic(CLOUD, option="--topic")
        with pytest.raises(InputError, match=r"'/c'\. It has: /a, /b"):
            bag.choose_topic(CLOUD, chosen="/c")
        with pytest.raises(InputError, match=r"has no pose .*/a \(sensor_msgs"):
            bag.choose_topic(POSE)


def test_what_is_not_a_bag_is_named(tmp_path):
    write_bag(tmp_path / "mug", clouds(1))
    (tmp_path / "notes.bag").write_text("hello")
    for name, cause in [("", "inside it: mug"), ("notes.bag", "not a bag"), ("x", "not exist")]:
        with pytest.raises(InputError, match=cause):
            Bag(tmp_path / name)


@pytest.mark.parametrize("form", ["sqlite3", "mcap", "mcap-file", "ros1", "ros1-lz4"])
def test_any_damage_gives_messages_or_an_input_error(tmp_path, form):
    file = storage_file(write_bag(tmp_path / "bag", clouds(3), form))
    whole = file.read_bytes()
    places = st.sampled_from([at for at, byte in enumerate(whole) if byte not in b"\0 "])

    @given(st.lists(st.tuples(places, st.integers(0, 255)), max_size=6), st.none() | places)
    def check(changes, end):
        damaged = bytearray(whole)
        for place, byte in changes:
            damaged[place] = byte
        file.write_bytes(damaged[:end])
        try:
            assert len(read(file)[0]) <= 3
        except InputError as error:
            assert file.name in str(error)

    check()


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("moveit_tabletop.bag", 1),
        ("split_db3", 6074),
        ("split_no_metadata_mcap", 3177),
        ("zstd_file_db3", 6),
        ("zstd_file_mcap", 6),
    ],
)
def test_public_bags_are_read_whole(public_data, name, count):
    assert len(read(public_data / "bags" / name)[0]) == count


@pytest.mark.parametrize("commits", [1, 2, 1000])
def test_a_bag_may_be_read_while_it_is_recorded(tmp_path, monkeypatch, commits):
    """The recorder commits, and so deletes its journal, each time that the database is copied."""
    copy, times = shutil.copyfile, iter(range(1, commits + 1))

    def copy_during_a_commit(source, target):
        copy(source, target)
        if source.suffix == ".db3" and (time := next(times, 0)):
            writer.write_cloud("/points", time, "camera", np.ones((2000, 3)))
            writer.flush()

    with BagWriter(tmp_path / "bag") as writer:
        writer.flush()
        writer.write_cloud("/points", 0, "camera", np.ones((2000, 3)))
        monkeypatch.setattr(shutil, "copyfile", copy_during_a_commit)
        if commits < 10:
            assert read(writer.path) == (list(range(commits + 1)), "")
        else:
            with pytest.raises(InputError, match="stop its recorder"):
                read(writer.path)


@pytest.mark.parametrize("definition", [b"{}", b"\xff\xfe"], ids=["text", "binary"])
def test_a_foreign_channel_does_not_make_a_sound_mcap_file_damaged(tmp_path, definition):
    with rosbag2.Writer(tmp_path / "bag", version=9, storage_plugin=MCAP) as writer:
        foreign = writer.add_connection("/plot", "a/msg/B", msgdef="@@", rihs01="RIHS01_0")
        ours = writer.add_connection("/points", CLOUD, typestore=ros2_types())
        writer.write(foreign, 0, b"{}")
        for _, time, cloud in clouds(2):
            writer.write(ours, time, ros2_types().serialize_cdr(cloud, CLOUD))
    file = storage_file(writer.path)
    schema = b"ros2msg\x02\x00\x00\x00@@"
    assert schema in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(schema, b"foreign" + schema[7:-2] + definition))
    with Bag(writer.path) as bag:
        assert [each.time for each in bag.messages(bag.topics(CLOUD))] == [0, 1]
        assert bag.losses == []
    cut_short(file, 0.999)
    assert "cut short" in read(writer.path)[1]
