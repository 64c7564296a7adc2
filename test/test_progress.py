import io
import queue
import re
import sys

from mrf_policy_ros.progress import Progress


class Stream(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self.isatty = lambda: is_terminal
        self._written = queue.Queue()

    def write(self, text):
        self._written.put(text)
        return super().write(text)

    def wait_for(self, pattern):
        while not re.search(pattern, self._written.get(timeout=30)):
            pass


def test_a_quick_step_says_nothing(capsys):
    with Progress("reading", delay=60) as progress:
        progress(0.5)
    assert capsys.readouterr() == ("", "")


def test_a_pipe_gets_whole_lines_though_the_step_never_calls_back(monkeypatch):
    monkeypatch.setattr(sys, "stderr", pipe := Stream(is_terminal=False))
    with Progress("compiling", delay=0.01) as progress:
        pipe.wait_for(r"^compiling: \d+ s$")
        progress.doing = "teaching"
        progress(0.25)
        pipe.wait_for(r"^teaching: 25%, \d+ s$")
    assert "\r" not in pipe.getvalue()
    assert pipe.getvalue().endswith("\n")


def test_lines_come_after_2_s_and_then_rarely():
    progress, waits = Progress("teaching", lambda line: None), []
    progress._ended.wait = lambda seconds: waits.append(seconds) or len(waits) == 7
    with progress:
        pass
    assert waits == [2, 30, 60, 120, 240, 300, 300]


def test_a_terminal_gets_one_bar_that_is_wiped(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Stream(is_terminal=True))
    with Progress("teaching", delay=0.01) as progress:
        progress(0.25)
        terminal.wait_for(r"teaching:  25%\|")
    assert "\n" not in terminal.getvalue()
    assert terminal.getvalue().split("\r")[-2].isspace()


def test_a_node_gets_lines_even_on_a_terminal(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Stream(is_terminal=True))
    lines = queue.Queue()
    with Progress("fitting", lines.put, delay=0.01):
        assert lines.get(timeout=30).startswith("fitting: ")
    assert not terminal.getvalue()
