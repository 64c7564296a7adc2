import numpy as np
import pytest

from mrf_policy_ros.control import Log, Task, fit
from mrf_policy_ros.control.log_file import read_log
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.tasks.mechanisms import task_path
from support.other_mechanisms import named_task

TASK = Task.load(task_path("furuta"))
TIMES = np.arange(100) / 100
POSITIONS = np.column_stack([np.sin(5 * TIMES), -2 * np.sin(7 * TIMES)])
EFFORTS = 0.01 * np.cos(5 * TIMES)[:, None]
CLEAN = """time,shoulder_position,pendulum_position,note,shoulder_effort
0,0.5,-1.25,a,0.01
0.01,0.25,-1.5,b,-0.02
"""
VARIANTS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "  "),
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n"),
    "notes above": "sep=,\nRun 4, cold motor\n" + CLEAN,
    "numpy's header": "# " + CLEAN,
    "capitals": CLEAN.upper(),
    "a note of two lines": CLEAN.replace(",a,", ',"one,\ntwo",'),
    "PlotJuggler's names": "__time,/a/joint_states/shoulder/position,"
    "/a/joint_states/pendulum/position,/a/joint_states/shoulder/effort,"
    "/a/effort_controller/commands/data[0]\n" + CLEAN.partition("\n")[2],
    "minus signs": CLEAN.replace("-", "\N{MINUS SIGN}"),
}


def read(folder, text):
    (folder / "log.csv").write_bytes(text.encode())
    return read_log(folder / "log.csv", TASK)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, variant):
    log = read(tmp_path, VARIANTS[variant])
    table = np.column_stack([log.times, log.positions, log.efforts])
    assert table.tolist() == [[0, 0.5, -1.25, 0.01], [0.01, 0.25, -1.5, -0.02]]


HEADER = "time,shoulder_effort,shoulder_position,pendulum_position"
ROWS = [",".join(f"{x:.6f}" for x in row) for row in np.column_stack([TIMES, EFFORTS, POSITIONS])]


def one_topic_to_a_row(lag):
    for row in ROWS:
        time, effort, positions = row.split(",", 2)
        yield from sorted([f"{time},,{positions}", f"{float(time) + lag:.6f},{effort},,"])


@pytest.mark.parametrize(
    ("rows", "skipped", "lost"),
    [
        ([*ROWS[:50], *ROWS[49:], ""], 1, []),
        ([*ROWS[:50], ROWS[50].rpartition(",")[0] + ",nan", *ROWS[51:], ""], 1, [50]),
        ([*ROWS, "1.0,0.0"], 1, []),
        ([*ROWS, "1.000000,0.002837,-0.958924,-1"], 1, []),
        (["s,N m,rad,rad", *ROWS], 1, []),
        *((list(one_topic_to_a_row(lag)), 0, []) for lag in (0, 0.004, -0.0002)),
    ],
    ids=["repeat", "NaN", "cut row", "cut number", "units", "topics", "late", "early"],
)
def test_flawed_rows_are_skipped_and_counted(tmp_path, caplog, rows, skipped, lost):
    episode = read(tmp_path, "\n".join([HEADER, *rows])).episode(TASK)
    assert episode.times == pytest.approx(np.delete(TIMES, lost))
    assert episode.states[:, ::2] == pytest.approx(np.delete(POSITIONS, lost, 0), abs=1e-6)
    assert episode.actions == pytest.approx(
        np.delete(EFFORTS, lost, 0)[:-1], abs=4e-4 * len(lost) + 1e-6
    )
    assert ("log.csv: skipped 1 row of" in caplog.text) == bool(skipped)


def test_joints_in_rows_of_their_own_are_merged():
    positions = np.full((200, 2), np.nan)
    positions[::2, 0], positions[1::2, 1] = POSITIONS[:, 0], -2 * np.sin(7 * (TIMES + 0.001))
    times = np.repeat(TIMES, 2) + np.tile([0, 0.001], 100)
    episode = Log(times, positions, np.repeat(EFFORTS, 2)).episode(TASK)
    assert episode.states[:, ::2] == pytest.approx(POSITIONS[1:], abs=1e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no columns named 'time'"),
        (CLEAN.splitlines()[0], "no rows of numbers"),
        (CLEAN.replace("shoulder_effort", "torque"), "named 'shoulder_effort'.*It has: .*torque"),
        (CLEAN.replace("note", "time"), "2 columns named 'time'"),
        (CLEAN.replace("5,-", "5 rad,-"), "no rows of numbers under 'shoulder_position'"),
        (CLEAN + "1,(0.5),1,c,0\n" * 3, r"line 4 has '\(0.5\)' for shoulder_position"),
        (CLEAN.replace(".", ","), "decimal commas"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (Log(TIMES, np.degrees(POSITIONS), EFFORTS), "shoulder .* degrees"),
        (Log(TIMES, POSITIONS * [1, 57.3], EFFORTS), "pendulum .* degrees"),
        (Log(1000 * TIMES, POSITIONS, EFFORTS), "milliseconds"),
        (Log(np.roll(TIMES, 9), POSITIONS, EFFORTS), "time runs backwards, from 0.99 to 0"),
        (Log(TIMES.round(1), POSITIONS, EFFORTS), "time stands still in 89 rows"),
        (Log(TIMES, 0 * POSITIONS, EFFORTS), "nothing moves"),
        (Log(TIMES, POSITIONS, 0 * EFFORTS), "every command in the log is 0"),
        (Log(TIMES, POSITIONS.T, EFFORTS), "a column for each of: shoulder, pendulum"),
        (Log(TIMES[:5], POSITIONS[:5], EFFORTS[:5]), "12 rows or more"),
    ],
)
def test_a_log_that_cannot_be_right_is_refused(log, message):
    with pytest.raises(InputError, match=message):
        fit(TASK, [log])


def test_an_encoder_that_wraps_is_unwrapped():
    turning = POSITIONS * [1, 3]
    episode = Log(TIMES, (turning + np.pi) % (2 * np.pi) - np.pi, EFFORTS).episode(TASK)
    assert episode.states[:, ::2] == pytest.approx(turning)


def test_a_fast_wheel_is_neither_in_degrees_nor_wrapped(tmp_path):
    spinning = POSITIONS * [1, 30]  # up to 420 rad/s
    episode = Log(TIMES, spinning, EFFORTS).episode(named_task("slow_reaction_wheel", tmp_path))
    assert episode.states[:, ::2] == pytest.approx(spinning)
