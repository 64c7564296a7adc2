import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull, cKDTree
from scipy.spatial.transform import Rotation

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.sim.tabletop.items import Handle
from mrf_policy_ros.sim.tabletop.objects import HANDLED_KINDS, PLAIN_KINDS, load_item, make_item
from mrf_policy_ros.sim.tabletop.shapes import block, coarsened, rigid, transform


def is_inside(solid, points):
    hulls = [ConvexHull(part).equations for part in solid.parts]
    return np.any([(points @ h[:, :3].T + h[:, 3] < 1e-3).all(axis=1) for h in hulls], axis=0)


@pytest.mark.parametrize("kind", HANDLED_KINDS + PLAIN_KINDS)
def test_each_kind_is_seeded_varied_and_stands_on_the_table(kind):
    first, again, other = (make_item(kind, np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert np.array_equal(first.solid.vertices, again.solid.vertices)
    assert not np.allclose(first.solid.bounds, other.solid.bounds)
    assert first.solid.bounds[0, 2] == pytest.approx(0, abs=1e-4)
    assert 0.05 < np.ptp(first.solid.bounds, axis=0).max() < 0.55
    assert (first.handle is None) == (kind in PLAIN_KINDS)


@pytest.mark.parametrize("kind", HANDLED_KINDS)
def test_the_label_runs_inside_a_handle_that_physics_knows(kind):
    item = make_item(kind, np.random.default_rng(3))
    assert is_inside(item.solid, item.handle.samples(20)).mean() >= 0.8
    on_handle = item.handle.contains(item.solid.vertices)
    assert on_handle.sum() > 100 and not on_handle.all()


def test_a_mug_is_hollow_and_its_loop_is_open_to_physics():
    mug = make_item("mug", np.random.default_rng(0))
    apex = mug.handle.samples(3)[1]
    assert not is_inside(mug.solid, np.array([[0, 0, apex[2]], apex - [0.014, 0, 0]])).any()


@pytest.mark.parametrize(
    ("position", "degrees", "correct"),
    [
        ((0.05, 0, 0.009), 29, True),
        ((0.05, 0, 0.009), 180, True),
        ((0.05, 0, 0.009), 31, False),
        ((0.05, 0, 0.011), 0, False),
        ((0.01, 0, 0.0), 0, False),
    ],
)
def test_a_correct_grasp_is_in_the_tube_in_the_box_and_aligned(position, degrees, correct):
    handle = Handle(np.array([[0, 0, 0], [0.1, 0, 0]]), 0.01, box_min=(0.02, -9, -9))
    pose = rigid(position, Rotation.from_euler("z", degrees, degrees=True).as_quat())
    assert handle.is_grasped_by(pose) is correct


def test_coarsening_keeps_the_shape():
    solid = make_item("jug", np.random.default_rng(0)).solid
    coarse = coarsened(solid, 1500)
    assert 300 < len(coarse.faces) <= 1500
    assert cKDTree(coarse.vertices).query(solid.vertices)[0].max() < 0.03


@pytest.mark.parametrize("suffix", ["stl", "STL", "obj", "ply", "glb"])
def test_a_mesh_in_millimetres_is_refused_until_it_is_scaled(tmp_path, suffix):
    box, path = block((0, 0, 0), (40, 60, 80)), tmp_path / f"my part.{suffix}"
    trimesh.Trimesh(box.vertices, box.faces).export(path)
    with pytest.raises(InputError, match=r"80 m across.*mesh_scale"):
        load_item(path)
    assert load_item(path, 0.001).solid.bounds[1] == pytest.approx([0.04, 0.06, 0.08])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent.stl", None, "no mesh file"),
        ("empty.stl", "", "no triangles"),
        ("points.obj", "v 0 0 0\nv 0 0 0.1\n", "no triangles"),
        ("sheet.obj", "v 0 0 0\nv 0.1 0 0\nv 0 0.1 0\nf 1 2 3\n", "flat"),
        ("notes.txt", "a mug", "cannot read"),
    ],
)
def test_a_file_that_is_no_solid_is_refused_by_name(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=cause) as refusal:
        load_item(tmp_path / name)
    assert name in str(refusal.value)


def test_a_handles_label_moves_with_its_object():
    struts = np.array([[0.05, 0, 0.09], [0.09, 0, 0.07], [0.09, 0, 0.03], [0.05, 0, 0.01]])
    handle, pose = Handle(struts, 0.017, (0.053, -1, -1)), rigid((1, 2, 3), (0, 0.6, 0, 0.8))
    on_strut, on_wall = transform(pose, np.array([[0.06, 0, 0.09], [0.05, 0, 0.08]]))
    assert handle.transformed(pose).contains(on_strut)
    assert not handle.transformed(pose).contains(on_wall)
