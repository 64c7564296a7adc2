"""Every released file still opens, and no damage to one gets past the reader as a traceback."""

import io
import json
import os
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrf_policy_ros.cli.main import main
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.run_folder import RunFolder
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.loading import _CLASSES, load_episode, load_policy
from mrf_policy_ros.storage.archive import MAX_BYTES, Archive

RELEASED = Path(__file__).parent / "formats/v1"
KINDS = {path: Archive.read(path).kind for path in sorted(RELEASED.glob("*.npz"))}
RECORDS = "episode", "demonstration", "attempt"
POLICIES = [path for path, kind in KINDS.items() if not kind.endswith(RECORDS)]
ACTIONS = json.loads((RELEASED / "actions.json").read_text())
each_policy = pytest.mark.parametrize("path", POLICIES, ids=lambda path: path.stem)


def test_there_is_a_released_file_of_each_kind():
    assert set(KINDS.values()) >= {*_CLASSES, Episode.kind}


@each_policy
def test_show_describes_it(path, capsys):
    assert main(["show", str(path)]) == 0
    assert len(capsys.readouterr().out.splitlines()) > 1


def test_released_cart_pole_policies_act_as_they_did():
    planner = load_policy(RELEASED / "cartpole_planner.npz")
    assert planner.act([-0.2, 0, 0.05, 0]) == pytest.approx(18)
    assert planner.act([0.3, 0.2, -0.1, 0.1]) == pytest.approx(-46)
    assert load_policy(RELEASED / "cartpole_explorer.npz").act([0.5, 0, 3, 0]) == -15


@pytest.mark.parametrize("name", sorted(ACTIONS))
def test_a_saved_policy_gives_the_actions_that_its_release_gave(name):
    policy = load_policy(RELEASED / name)
    for each in (policy, load_policy(policy.to_bytes())):
        for observation, previous, action in ACTIONS[name]:
            assert np.ravel(each.act(observation, previous)) == pytest.approx([action])


def test_a_released_episode_resumes(tmp_path):
    (tmp_path / "experience").mkdir()
    shutil.copy(RELEASED / "cartpole_episode.npz", tmp_path / "experience/episode_000001.npz")
    folder = RunFolder(tmp_path, load_episode)
    (episode,) = folder.episodes()
    assert (episode.token, episode.states.shape) == ("first", (51, 4))
    assert folder.outcomes == {1: episode.outcome()}


@given(st.data())
def test_a_cut_or_a_flipped_byte_is_refused_or_changes_nothing(data):
    content = (RELEASED / "cartpole_planner.npz").read_bytes()
    at = data.draw(st.integers(0, len(content) - 1))
    with pytest.raises(InputError):
        load_policy(content[:at])
    try:
        policy = load_policy(content[:at] + bytes([content[at] ^ 0x10]) + content[at + 1 :])
    except InputError:
        return
    assert policy.to_bytes() == load_policy(content).to_bytes()


DAMAGE = [
    lambda array: array.ravel()[:0],
    lambda array: array.ravel()[1:],
    lambda array: array[..., None],
    lambda array: np.full(array.shape, np.nan),
    lambda array: np.full(array.shape, "text"),
    lambda array: np.zeros_like(array),
    lambda array: np.full(array.shape, -7),
]


@each_policy
@settings(max_examples=60)
@given(st.data())
def test_well_formed_nonsense_is_refused_or_can_be_described(path, data):
    archive = Archive.read(path)
    arrays, meta = dict(archive.arrays), dict(archive.meta)
    name = data.draw(st.sampled_from([*arrays, *meta]))
    if name in arrays:
        arrays[name] = data.draw(st.sampled_from(DAMAGE))(arrays[name])
    else:
        meta[name] = data.draw(st.sampled_from([None, "text", -1, [], {}, {"x": 1}]))
    try:
        policy = load_policy(replace(archive, arrays=arrays, meta=meta).to_bytes())
    except InputError:
        return
    assert policy.describe()


def saved(**arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_foreign_newer_and_pickled_files_are_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"not an \.npz file saved by mrf_policy_ros"):
        load_policy(saved(weights=np.ones(3)))
    with pytest.raises(InputError, match="format version 2, which is newer"):
        load_policy(saved(format_version=2))
    with pytest.raises(InputError, match="holds a cartpole_episode"):
        load_policy(RELEASED / "cartpole_episode.npz")
    with pytest.raises(InputError):
        load_policy(saved(format_version=1, meta=np.array([Trap(tmp_path / "sprung")])))
    assert not (tmp_path / "sprung").exists()


def test_a_file_that_would_unpack_past_the_limit_is_refused_unread():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        zipped.writestr("values.npy", b"")
        zipped.filelist[0].file_size = MAX_BYTES + 1
    with pytest.raises(InputError, match="the limit is 256 MiB"):
        load_policy(buffer.getvalue())


def test_show_exits_2_on_a_missing_file(capsys):
    assert main(["show", "nowhere.npz"]) == 2
    assert "cannot read nowhere.npz" in capsys.readouterr().err
