"""Lookups against tf2's rules, which `Tf2` restates without any of our code."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import expm, logm
from scipy.spatial.transform import Rotation

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.schemas import SECOND
from mrf_policy_ros.recordings.transforms import HOLD, TransformTree
from mrf_policy_ros.recordings.writer import BagWriter, transform_message

STILL = (0, 0, 0, 1)
FRAMES = "abcde"


class Tf2:
    """A buffer that keeps everything. A lookup is None where tf2 throws."""

    def __init__(self):
        self.caches = {}

    def set_transform(self, stamp, parent, child, position, quaternion, static):
        parent, child = parent.lstrip("/"), child.lstrip("/")
        if not parent or not child or parent == child:
            return
        was_static, cache = self.caches.get(child, (static, {}))
        cache = {} if static or was_static else cache
        cache[stamp] = parent, np.array(position), Rotation.from_quat(quaternion).as_matrix()
        self.caches[child] = static, cache

    def link(self, child, time):
        static, cache = self.caches.get(child, (False, {}))
        if static or time in cache:
            return cache[max(cache) if static else time]
        if not cache or not min(cache) < time < max(cache):
            return None
        older, newer = max(t for t in cache if t < time), min(t for t in cache if t > time)
        (parent, start, first), (next_parent, end, last) = cache[older], cache[newer]
        if parent != next_parent:
            return cache[older]
        share = (time - older) / (newer - older)
        return parent, start + share * (end - start), first @ expm(share * logm(first.T @ last))

    def to_top(self, frame, time):
        matrix = np.eye(4)
        while link := self.link(frame, time):
            frame, position, rotation = link
            matrix = np.block([[rotation, position[:, None]], [0, 0, 0, 1]]) @ matrix
        return frame, matrix

    def lookup(self, target, source, time):
        (top, up), (other_top, down) = self.to_top(source, time), self.to_top(target, time)
        return np.linalg.inv(down) @ up if top == other_top else None

    def never_moves(self):
        return any(not static and len(cache) == 1 for static, cache in self.caches.values())


def random_transforms(rng):
    """Parents change, stamps come in any order, and some frames are static, bad or both kinds."""
    for _ in range(rng.integers(10, 60)):
        child = rng.integers(1, len(FRAMES))
        parent = FRAMES[child - 1 if rng.random() < 0.6 else rng.integers(child)]
        parent = rng.choice([parent, f"/{parent}", "", FRAMES[child]], p=[0.8, 0.1, 0.05, 0.05])
        stamp, static = 3 * SECOND * int(rng.integers(4)), rng.random() < 0.1
        yield stamp, str(parent), FRAMES[child], rng.normal(size=3), rng.normal(size=4), static


@settings(max_examples=60)
@given(st.integers(0, 2**32))
def test_random_trees_answer_as_tf2_does(seed):
    rng = np.random.default_rng(seed)
    times = [int(time * SECOND) for time in rng.choice([-2, 0, 1, 3, 4.5, 5, 8, 9, 11], 3)]
    tree, reference = TransformTree(times), Tf2()
    for *transform, static in random_transforms(rng):
        tree.add_message(transform_message(*transform), static)
        reference.set_transform(*transform, static)
    for time in times:
        target, source = rng.choice(list(FRAMES), 2)
        if (expected := reference.lookup(target, source, time)) is not None:
            assert tree.lookup(target, source, time) == pytest.approx(expected.real, abs=1e-6)
        elif not reference.never_moves():
            with pytest.raises(InputError, match="no transform"):
                tree.lookup(target, source, time)


def x_of(child, seconds, *transforms):
    """`transforms` are (seconds, parent, child, x, static), in the order of their arrival."""
    tree = TransformTree([round(seconds * SECOND)])
    for stamp, parent, name, x, static in transforms:
        tree.add_message(transform_message(stamp * SECOND, parent, name, (x, 0, 0), STILL), static)
    return tree.lookup("world", child, round(seconds * SECOND))[0, 3]


def test_a_frame_that_is_handed_over_goes_through_its_parent_of_that_time():
    story = [(0, "world", "hand", 1, True), (1, "world", "cup", 0.5, False)]
    story += [(seconds, "hand", "cup", 0.1, False) for seconds in (3, 5)]
    assert [x_of("cup", seconds, *story) for seconds in (2, 4)] == pytest.approx([0.5, 1.1])


def test_the_last_static_transform_to_arrive_wins():
    assert x_of("cup", 9, (5, "world", "cup", 0.5, True), (1, "world", "cup", 0.7, True)) == 0.7


def test_a_long_gap_is_refused_unless_the_frame_stood_still():
    story = [(seconds, "world", "cup", x, False) for seconds, x in [(0, 0), (100, 1), (200, 1)]]
    with pytest.raises(InputError, match=r"has a gap from 0.000 to 100.000 s"):
        x_of("cup", 50, *story)
    assert [x_of("cup", seconds, *story) for seconds in (HOLD / SECOND, 99.9, 150)] == [0, 1, 1]


def test_an_empty_frame_id_joins_nothing():
    story = [(0, "", "world", 1, True), (0, "", "cup", 2, True)]
    with pytest.raises(InputError, match="no transform joins"):
        x_of("cup", 0, *story)
    with pytest.raises(InputError, match="a frame_id is empty"):
        x_of("", 0, *story)


@pytest.mark.parametrize(
    ("topics", "cloud_topic", "chosen", "expected"),
    [
        ("/r1/tf /r2/tf", "/r2/camera/points", "", "/r2/tf"),
        ("/tf /r1/tf /r1/arm/tf", "/r1/points", "", "/r1/tf"),
        ("/tf /r1/tf", "/r10/points", "", "/tf"),
        ("/r1/tf /tf_static", "/r1/points", "", "/r1/tf"),
        ("/r1/tf", "/points", "", "/r1/tf"),
        ("/r1/tf /r2/tf", "/points", "r2/tf", "/r2/tf"),
        ("/r1/tf /r2/tf", "/points", "", "--tf-topic chooses another of its trees: /r1/tf, /r2/tf"),
        ("/r1/tf /r2/tf", "/points", "/r3/tf", "no transforms on '/r3/tf'"),
    ],
)
def test_each_robot_has_a_tree_of_its_own(tmp_path, topics, cloud_topic, chosen, expected):
    topics = topics.split()
    with BagWriter(tmp_path / "bag") as writer:
        for x, topic in enumerate(topics):
            writer.write(topic, x, transform_message(0, "base_link", "camera", (x, 0, 0), STILL))

    def topic_used():
        tree = TransformTree([0])
        with Bag(writer.path) as bag:
            tree.read(bag, cloud_topic, chosen)
        return topics[round(tree.lookup("base_link", "camera", 0)[0, 3])]

    if expected in topics:
        assert topic_used() == expected
    else:
        with pytest.raises(InputError, match=expected):
            topic_used()
