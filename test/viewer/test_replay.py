"""Replays, read from the scene that every tab is sent."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("viser")
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.joint_space import wrapped
from mrf_policy_ros.control.run_folder import RunFolder
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.manipulation.attempt_log import KEPT, AttemptLog, attempt_files
from mrf_policy_ros.manipulation.attempts import Attempt, GraspResult
from mrf_policy_ros.viewer.control.replay import ControlReplay
from mrf_policy_ros.viewer.grasping.replay import GraspReplay

FORMATS = Path(__file__).parents[1] / "formats/v1"


def widgets(server):
    containers = server.gui._container_handle_from_uuid.values()
    return [child for container in containers for child in container._children.values()]


def texts(server):
    return " ".join(getattr(each, "content", "") for each in widgets(server))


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
    timeline = ControlReplay(server, tmp_path, pytest.fail).timeline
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

    timeline.episode.value = 3
    timeline.step()
    assert not server.scene.get_handle_by_name("/plant").visible
    states = np.column_stack([0 * times, 0 * times, wrapped(5 * times), 0 * times])
    late = Episode(times, states, np.zeros((20, 1)), task=policy.task, number=4)
    folder.save_episode(late, late.outcome())
    timeline.look_for_episodes()
    assert (timeline.episode.value, timeline.episode.max) == (3, 4)
    timeline.episode.value = 4
    timeline.step()
    assert server.scene.get_handle_by_name("/plant").visible
    assert all(f"Episode {number}, " in texts(server) for number in (1, 2, 4))
    charts = [each.data for each in widgets(server) if hasattr(each, "series")]
    assert any(np.allclose(data[-2], 5 * times) for data in charts if len(data[0]) == len(times))


def test_the_hand_of_an_attempt_moves_as_it_did(server, tmp_path):
    attempt = Attempt.load(FORMATS / "grasp_attempt.npz")
    attempt.save(tmp_path / "attempts/attempt_000007.npz")
    timeline = GraspReplay(server, tmp_path).timeline
    timeline.step()
    for row in (0, len(attempt.times) // 2):
        timeline.time.value = float(attempt.times[row])
        timeline.step()
        shown = server.scene.get_handle_by_name("/run/hand").position
        assert shown == pytest.approx(attempt.motion[row, :3])
    assert np.ptp(attempt.motion[:, :3], axis=0).max() > 0.1


def test_each_attempt_opens_at_its_best_grasp_under_a_true_legend(server, tmp_path):
    attempt = Attempt.load(FORMATS / "grasp_attempt.npz")
    best, still = attempt.plan.grasps[0], {"times": np.empty(0), "motion": np.empty((0, 8))}
    ranked = replace(attempt.plan, grasps=(best, replace(best, taught=False)))
    declined = replace(attempt.plan, grasps=(), reason="no handle")
    replace(attempt, plan=declined, **still).save(tmp_path / "attempts/attempt_000001.npz")
    for number in (2, 3):
        replace(attempt, plan=ranked).save(tmp_path / f"attempts/attempt_{number:06d}.npz")
    replay = GraspReplay(server, tmp_path)
    replay.timeline.step()
    replay._page.rank.value = 2
    replay._page.visible = True
    assert "The orange hand is grasp 2 of 2" in texts(server)
    for number, expected in ((2, "green hand is the grasp that"), (1, "No grasp: no handle")):
        replay.timeline.episode.value = number
        replay.timeline.step()
        assert expected in texts(server)
    assert " hand " not in texts(server)


def test_a_long_run_keeps_only_its_newest_attempts(tmp_path):
    attempt = Attempt.load(FORMATS / "grasp_attempt.npz")
    log = AttemptLog(tmp_path)
    for number in range(1, KEPT + 2):
        log.add(GraspResult(True), attempt if number in (1, 2, KEPT + 1) else None)
    log.close()
    assert [int(file.stem[-6:]) for file in attempt_files(tmp_path)] == [2, KEPT + 1]
