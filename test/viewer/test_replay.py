"""Replays, read from the scene that every tab is sent."""

import shutil
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("viser")
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.run_folder import RunFolder
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.manipulation.attempt_log import KEPT, AttemptLog, attempt_files
from mrf_policy_ros.manipulation.attempts import Attempt, GraspResult
from mrf_policy_ros.viewer.control.replay import ControlReplay
from mrf_policy_ros.viewer.grasping.replay import GraspReplay

FORMATS = Path(__file__).parents[1] / "formats/v1"


def turn_of(server, node):
    """About z, in rad."""
    w, *_, z = server.scene.get_handle_by_name(node).wxyz
    return 2 * np.arctan2(z, w)


def test_any_episode_of_a_mechanism_is_shown_at_any_time_with_the_plan(server, tmp_path):
    policy = load_policy(shutil.copy(FORMATS / "mechanism_policy.npz", tmp_path / "policy.npz"))
    folder, times = RunFolder(tmp_path), np.linspace(0, 2, 21)  # its lock is held throughout
    for number, speed in ((1, 0.5), (2, -0.25)):
        states = np.outer(times, [speed, 0, 0, 0])
        episode = Episode(times, states, np.zeros((20, 1)), task=policy.task, number=number)
        folder.save_episode(episode, episode.outcome())
    (tmp_path / "experience/episode_000003.npz").write_bytes(b"cut short")
    files = sorted(tmp_path.glob("experience/*"))
    timeline = ControlReplay(server, tmp_path, files, pytest.fail).timeline
    timeline.step()
    arm = 1 + policy.task.robot.joints.index(policy.task.robot.movable[0])
    for number, angle in ((1, 0.225), (2, -0.1125)):
        timeline.episode.value = number
        timeline.step()
        timeline.time.value = 0.45
        timeline.step()
        assert turn_of(server, f"/plant/{arm}") == pytest.approx(angle)
    planned = policy.trajectory.reference(0.45)[0][0]
    assert turn_of(server, f"/ghost/{arm}") == pytest.approx(planned, abs=0.01)


def test_the_hand_of_an_attempt_moves_as_it_did(server):
    file = FORMATS / "grasp_attempt.npz"
    attempt, timeline = Attempt.load(file), GraspReplay(server, [file]).timeline
    timeline.step()
    for row in (0, len(attempt.times) // 2):
        timeline.time.value = float(attempt.times[row])
        timeline.step()
        shown = server.scene.get_handle_by_name("/run/hand").position
        assert shown == pytest.approx(attempt.motion[row, :3])
    assert np.ptp(attempt.motion[:, :3], axis=0).max() > 0.1


def test_a_long_run_keeps_only_its_newest_attempts(tmp_path):
    attempt = Attempt.load(FORMATS / "grasp_attempt.npz")
    log = AttemptLog(tmp_path)
    for number in range(1, KEPT + 2):
        log.add(GraspResult(True), attempt if number in (1, 2, KEPT + 1) else None)
    log.close()
    assert [int(file.stem[-6:]) for file in attempt_files(tmp_path)] == [2, KEPT + 1]
