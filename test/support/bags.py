"""Writes bags with `rosbags` alone, in each of the formats that users' tools produce."""

from rosbags import rosbag1, rosbag2

from mrf_policy_ros.recordings.schemas import ros1_types, ros2_types

FORMATS = [
    "sqlite3",
    "sqlite3-file",
    "sqlite3-message",
    "mcap",
    "mcap-file",
    "mcap-message",
    "mcap-storage",
    "ros1",
    "ros1-bz2",
    "ros1-lz4",
]


def write_bag(path, messages, form="sqlite3"):
    """`messages` are (topic, time, content). Returns the bag's path."""
    storage, _, compression = form.upper().partition("-")
    if storage == "ROS1":
        writer, types = rosbag1.Writer(path.with_suffix(".bag")), ros1_types()
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        plugin = rosbag2.StoragePlugin[storage]
        writer, types = rosbag2.Writer(path, version=9, storage_plugin=plugin), ros2_types()
        if compression:
            mode = rosbag2.CompressionMode[compression]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for topic, time, content in messages:
            kind = content.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=types)
            data = ros2_types().serialize_cdr(content, kind)
            if storage == "ROS1":
                data = ros2_types().cdr_to_ros1(data, kind)
            writer.write(connections[topic], time, data)
    return writer.path


def storage_file(bag):
    """The one file that holds a bag's messages."""
    if bag.is_file():
        return bag
    (file,) = (file for file in bag.iterdir() if file.name != "metadata.yaml")
    return file


def cut_short(file, share):
    content = file.read_bytes()
    file.write_bytes(content[: int(share * len(content))])
