import dataclasses
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.recordings.decoding import decode_cloud, decode_pose
from mrf_policy_ros.recordings.writer import cloud_message, message

POINTS = np.arange(18.0).reshape(6, 3)
DATATYPES = {"i2": 3, "f4": 7, "f8": 8}


def field(name, offset, datatype=7):
    return message("sensor_msgs/msg/PointField", name, offset, datatype, 1)


def cloud(points=POINTS, **changes):
    return dataclasses.replace(cloud_message(7, "/camera", points), **changes)


@given(
    names=st.permutations(["x", "y", "z", "rgb"]),
    number=st.sampled_from(list(DATATYPES)),
    order=st.sampled_from("<>"),
    point_padding=st.integers(0, 5),
    row_padding=st.integers(0, 9),
    height=st.sampled_from([1, 2, 3]),
)
def test_any_layout_gives_the_points(names, number, order, point_padding, row_padding, height):
    offsets = {name: slot * (8 + point_padding) for slot, name in enumerate(names)}
    layout = np.dtype({name: (order + number, offset) for name, offset in offsets.items()})
    step, width = 4 * (8 + point_padding), 6 // height
    data = np.full(height * (width * step + row_padding), 255, np.uint8)  # colours that are NaN
    table = np.ndarray((height, width), layout, data, strides=(len(data) // height, step))
    for axis, column in zip("xyz", POINTS.T, strict=True):
        table[axis] = column.reshape(height, width)
    found = decode_cloud(
        cloud(
            height=height,
            width=width,
            fields=[field(name, offsets[name], DATATYPES[number]) for name in sorted(names)],
            is_bigendian=order == ">",
            point_step=step,
            row_step=len(data) // height,
            data=data,
        )
    )
    assert found.points.tolist() == POINTS.reshape(height, width, 3).squeeze().tolist()
    assert (found.frame, found.stamp) == ("camera", 7)


@pytest.mark.parametrize("row_step", [0, 12, 72, 20480])
def test_a_zero_or_stale_row_step_is_ignored(row_step):
    found = decode_cloud(cloud(height=2, width=3, row_step=row_step))
    assert found.points.tolist() == POINTS.reshape(2, 3, 3).tolist()


def test_nan_and_infinity_are_dropped_although_the_cloud_claims_to_be_dense():
    points = [[np.inf, 0, 1], [1, 2, 3], [0, np.nan, 1], [0, 0, -np.inf]]
    assert decode_cloud(cloud(points, is_dense=True)).points.tolist() == [[1, 2, 3]]


def test_packed_colour_stays_with_its_point_even_where_its_bits_are_nan():
    data = np.array([[np.nan, 0, 1, 0], [1, 2, 3, 0]], "<f4")
    data.view("<u4")[:, 3] = 0, 0xFFFF8001
    fields = [field(name, 4 * column) for column, name in enumerate(["x", "y", "z", "rgba"])]
    sent = cloud(width=2, fields=fields, point_step=16, data=data.ravel().view(np.uint8))
    found = decode_cloud(sent)
    assert (found.points.tolist(), found.colors.tolist()) == ([[1, 2, 3]], [[255, 128, 1]])
    fields[3].offset = 14
    assert decode_cloud(sent).colors is None


def test_a_cloud_with_no_points_needs_no_fields():
    assert decode_cloud(cloud(width=0, fields=[], point_step=0)).points.shape == (0, 3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"fields": [field("range", 0)]}, r"needs the fields x, y, z, but has \['range'\]"),
        ({"width": 7}, "cut short: 7 x 1 points"),
        ({"point_step": 8}, "field z, at offset 8, does not fit"),
        ({"fields": [field(name, 0, 9) for name in "xyz"]}, "unknown datatype 9"),
        ({"height": 2**31}, "the limit is 10,000,000"),
    ],
)
def test_a_malformed_cloud_names_its_fault(changes, cause):
    with pytest.raises(InputError, match=cause):
        decode_cloud(cloud(**changes))


sizes = st.integers(0, 40) | st.just(2**32 - 1)


@given(sizes, sizes, sizes, sizes, sizes, st.integers(0, 9), st.binary(max_size=200))
def test_any_cloud_gives_points_or_an_input_error(
    height, width, point_step, row_step, offset, datatype, data
):
    fields = [field("x", 0), field("y", offset, datatype), field("z", 0)]
    shape = {"height": height, "width": width, "point_step": point_step, "row_step": row_step}
    try:
        points = decode_cloud(cloud(fields=fields, data=data, **shape)).points
    except InputError:
        return
    assert np.isfinite(points).all() or points.shape == (height, width, 3)
    assert len(points) <= height * width


def pose(x, w):
    return decode_pose(SimpleNamespace(x=x, y=0, z=0), SimpleNamespace(x=0, y=0, z=0, w=w))


def test_a_pose_is_normalised_or_refused():
    assert pose(1, 2).orientation.tolist() == [0, 0, 0, 1]
    with pytest.raises(InputError, match="not a rotation"):
        pose(1, 0)
    with pytest.raises(InputError, match="NaN"):
        pose(np.nan, 1)
