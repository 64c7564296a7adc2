import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypcd4 import Encoding, PointCloud

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.recordings.cloud_files import MAX_FILE_BYTES, read_cloud_file

POINTS = [[0.5, -1.0, 2.0], [0.25, 0.0, 1.0]]
PCD = """# .PCD v0.7
VERSION 0.7
FIELDS rgb normal x y z
SIZE 4 4 4 4 4
TYPE U F F F F
COUNT 1 2 1 1 1
WIDTH 3
HEIGHT 1
VIEWPOINT 1 -2 3e-1 1 0 0 0
POINTS 3
DATA ascii
4.2108e+06 9 9 0.5 -1 2
0 9 9 nan nan nan
0 9 9 0.25 0 1
"""
PLY = """ply
format ascii 1.0
comment made by a scanner
element vertex 3
property double x
property double y
property double z
property uchar red
end_header
0.5 -1 2 255
nan 0 1 255
0.25 0 1 255
"""
SAVINGS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "spaces": lambda text: text.replace(" ", "  ").replace("\n", " \n"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "no last newline": str.rstrip,
    "blank lines last": lambda text: text + "\n\n",
}


def read(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_cloud_file(folder / name)


@pytest.mark.parametrize("saving", SAVINGS)
def test_text_files_read_alike_however_they_were_saved(tmp_path, saving):
    pcd = read(tmp_path, "a.PCD", SAVINGS[saving](PCD))
    assert (pcd.points.tolist(), pcd.viewpoint.tolist()) == (POINTS, [1, -2, 0.3])
    ply = read(tmp_path, "a.ply", SAVINGS[saving](PLY))
    assert (ply.points.tolist(), ply.viewpoint) == (POINTS, None)


def test_an_old_pcd_needs_no_count_and_no_viewpoint(tmp_path):
    old = "VERSION .5\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 1\nPOINTS 1\nDATA ascii\n1 2 3"
    found = read(tmp_path, "a.pcd", old)
    assert (found.points.tolist(), found.viewpoint.tolist()) == ([[1, 2, 3]], [0, 0, 0])


def binary_pcd(folder, encoding):
    PointCloud.from_xyz_points(np.array(POINTS * 50)).save(folder / "whole.pcd", encoding)
    return (folder / "whole.pcd").read_bytes()


def binary_ply(order):
    header = PLY.partition("end_header")[0].replace("ascii", f"binary_{order}_endian")
    rows = np.array([(point, 0) for point in POINTS * 50], f"3{'<>'[order == 'big']}f8,u1")
    return f"{header}end_header\n".replace("vertex 3", "vertex 100").encode() + rows.tobytes()


def test_binary_files(tmp_path):
    for encoding in (Encoding.BINARY, Encoding.BINARY_COMPRESSED):
        assert (
            read(tmp_path, "a.pcd", binary_pcd(tmp_path, encoding)).points.tolist() == POINTS * 50
        )
    for order in ("little", "big"):
        assert read(tmp_path, "a.ply", binary_ply(order)).points.tolist() == POINTS * 50


@pytest.mark.parametrize(
    ("kind", "packed"), [("U", "1056816"), ("F", "1.48091464e-39"), ("U", "4279246896")]
)
def test_an_ordered_pcd_keeps_its_holes_and_their_colour(tmp_path, kind, packed):
    header = f"FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F {kind}\nWIDTH 2\nHEIGHT 2\n"
    header += "POINTS 4\nDATA ascii\n"
    found = read(tmp_path, "a.pcd", header + f"1 2 3 0\nnan nan nan {packed}\n" * 2)
    assert np.isnan(found.points).all(axis=2).tolist() == [[False, True]] * 2
    assert found.colors[1].tolist() == [[0, 0, 0], [0x10, 0x20, 0x30]]


def test_a_ply_as_pcl_writes_it_has_colour_order_and_a_viewpoint(tmp_path):
    def properties(kind, names):
        return "".join(f"property {kind} {name}\n" for name in names.split())

    header = (
        "ply\nformat binary_little_endian 1.0\nelement vertex 4\n"
        f"{properties('float', 'x y z')}{properties('uchar', 'red green blue')}"
        f"element face 0\nelement camera 1\n{properties('float', 'view_px view_py view_pz focal')}"
        f"{properties('int', 'viewportx viewporty')}end_header\n"
    )
    vertices = np.array([(point, (1, 2, 3)) for point in POINTS * 2], "3<f4,3u1")
    camera = np.array([((4, 5, 6, 0), (2, 2))], "4<f4,2<i4")
    found = read(tmp_path, "a.ply", header.encode() + vertices.tobytes() + camera.tobytes())
    assert (found.points.tolist(), found.viewpoint.tolist()) == ([POINTS] * 2, [4, 5, 6])
    assert found.colors.tolist() == [[[1, 2, 3]] * 2] * 2


def test_files_with_no_points_are_empty_clouds(tmp_path):
    pcd = PCD.partition("4.2108")[0].replace(" 3\n", " 0\n")
    ply = PLY.partition("0.5")[0].replace(" 3\n", " 0\n")
    assert read(tmp_path, "a.pcd", pcd).points.shape == (0, 3)
    assert read(tmp_path, "a.ply", ply).points.shape == (0, 3)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pcd", "", "it is empty"),
        ("a.pcd", PLY, "not a PCD file"),
        ("a.pcd", PCD.replace("POINTS 3", "POINTS 4"), "holds 3 points, but its header declares 4"),
        ("a.pcd", PCD.replace("POINTS 3", "POINTS 4000000000"), "the limit is"),
        ("a.pcd", PCD.replace("COUNT 1 2", "COUNT 1 2000000000"), "the limit of"),
        ("a.pcd", PCD.replace("x y z", "u v w"), "needs the fields x, y, z"),
        ("a.pcd", PCD.replace("VIEWPOINT 1", "VIEWPOINT nan"), "VIEWPOINT"),
        ("a.ply", PLY.replace("vertex 3", "vertex 4000000000"), "the limit is"),
        ("a.pcd", PCD.replace("rgb normal", "normal"), "differ in length"),
        ("a.ply", PLY.replace("vertex 3", "vertex 5"), "holds 3 points"),
        ("a.ply", binary_ply("little")[:-40], "damaged"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(tmp_path, name, content)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.pcd").open("wb") as file:
        file.truncate(2 * MAX_FILE_BYTES)
    with pytest.raises(InputError, match="1024 MiB; the limit is 512"):
        read_cloud_file(tmp_path / "huge.pcd")


def test_any_damage_gives_finite_points_or_an_input_error(tmp_path):
    files = [("a.pcd", binary_pcd(tmp_path, Encoding(e))) for e in ("binary", "binary_compressed")]
    files += [("a.pcd", PCD.encode()), ("a.ply", PLY.encode()), ("a.ply", binary_ply("big"))]
    edits = st.lists(st.tuples(st.integers(0, 260), st.integers(0, 9), st.binary(max_size=3)))

    @given(edits)
    def check(changes):
        for name, whole in files:
            damaged = bytearray(whole)
            for start, length, content in changes[:3]:
                damaged[start : start + length] = content
            try:
                points = read(tmp_path, name, damaged).points
            except InputError as error:
                assert name in str(error)
            else:
                assert points.shape[1:] == (3,)
                assert np.isfinite(points).all()

    check()


@pytest.mark.parametrize(
    ("name", "count", "viewpoint"),
    [
        ("clouds/krylon.pcd", 4467, [0, 0, 0]),
        ("clouds/milk_clorox_scene.pcd", 241_407, [0, 0, 0]),
        ("clouds/table_mug_stereo.pcd", 209_280, [0, 0, 0]),
        ("objects/pcl_mug.pcd", 15_736, [-0.0676, -0.593, 0.5288]),
    ],
)
def test_public_clouds(public_data, name, count, viewpoint):
    found = read_cloud_file(public_data / name)
    assert (np.isfinite(found.points[..., 2]).sum(), found.viewpoint.tolist()) == (count, viewpoint)
