import errno
import os
import subprocess

import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.storage.files import claim_folder, write_atomically


@pytest.fixture
def small_disk(tmp_path):
    if (
        os.geteuid()
        or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "none", tmp_path]).returncode
    ):
        pytest.skip("mounting a small disk needs root")
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


def test_a_full_disk_leaves_the_old_content_and_no_litter(small_disk):
    write_atomically(small_disk / "file", b"old")
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        write_atomically(small_disk / "file", bytes(100_000))
    assert [path.read_bytes() for path in small_disk.iterdir()] == [b"old"]


def test_a_folder_has_one_owner_at_a_time(tmp_path):
    with claim_folder(tmp_path), pytest.raises(InputError, match="another run"):
        claim_folder(tmp_path)
    claim_folder(tmp_path).close()


def test_claiming_clears_our_abandoned_drafts_and_nobody_elses_files(tmp_path):
    ours, theirs = tmp_path / f".policy.npz.{'0' * 32}.part", tmp_path / ".download.part"
    ours.touch()
    theirs.touch()
    claim_folder(tmp_path).close()
    assert (ours.exists(), theirs.exists()) == (False, True)


def test_claiming_a_folder_leaves_the_drafts_of_a_claimed_folder_inside_it(tmp_path):
    with claim_folder(tmp_path / "inner"):
        draft = tmp_path / "inner" / f".a.npz.{'0' * 32}.part"
        draft.touch()
        claim_folder(tmp_path).close()
        assert draft.exists()
