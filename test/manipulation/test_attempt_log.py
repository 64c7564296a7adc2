import csv
import io

import pytest

from mrf_policy_ros.manipulation.attempt_log import AttemptLog
from mrf_policy_ros.manipulation.attempts import GraspResult

HEADER = b"episode,attempted,lifted,note"


@pytest.mark.parametrize(
    ("held", "episodes"),
    [
        (b"", ["1"]),
        (HEADER, ["1"]),
        (HEADER + b"\n1,1,1,\n2,1,1,", ["1", "2", "3"]),
        (b"\xef\xbb\xbf" + HEADER + b"\r\n7,1,1,\r\n2,1,1,\r\n\r\n", ["7", "2", "8"]),
        (HEADER + b'\n1,1,0,"cut, short', ["1", "2"]),
        (b"lifted,note,episode,attempted,mine\n1,,4,1,x\n", ["4", "5"]),
    ],
)
def test_a_table_is_appended_to_however_it_was_saved(tmp_path, held, episodes):
    (table := tmp_path / "attempts.csv").write_bytes(held)
    log = AttemptLog(tmp_path)
    log.add(GraspResult(True, "empty, again"), None)
    log.close()
    assert table.read_bytes().startswith(held)
    rows = list(csv.DictReader(io.StringIO(table.read_text("utf-8-sig"))))
    assert [row["episode"] for row in rows] == episodes
    assert (rows[-1]["lifted"], rows[-1]["note"]) == ("0", "empty, again")


def test_no_attempt_takes_the_number_of_a_file_that_is_there(tmp_path):
    (tmp_path / "attempts").mkdir()
    (tmp_path / "attempts/attempt_000009.npz").touch()
    log = AttemptLog(tmp_path)
    log.close()
    assert log.count == 9


def test_a_row_that_could_not_be_written_is_written_later(tmp_path):
    log, table = AttemptLog(tmp_path), tmp_path / "attempts.csv"
    table.mkdir()
    with pytest.raises(OSError):
        log.add(GraspResult(True), None, object="=mug")
    table.rmdir()
    log.close()
    assert table.read_text() == "episode,object,attempted,lifted,note\n1,'=mug,1,1,\n"
