"""The calibrator with an arm of its own, which a scripted user moves first."""

import numpy as np
from std_srvs.srv import SetBool

from mrf_policy_ros.tasks.arms import read_arm
from support.arm_player import ArmPlayer
from support.arms import arm_file
from support.calibration import Cell


def test_the_user_moves_it_until_it_can_see_and_then_it_visits_the_rest(ros, tmp_path):
    path = arm_file(tmp_path, camera=None)
    cell = Cell(read_arm(path), np.random.default_rng(2))
    player, pictures = ArmPlayer(ros, cell.arm, np.zeros((1, 3))), {}
    player.frame = "eye"

    def picture():
        """Only at rest, since each takes a while to draw."""
        if (key := player.positions.tobytes()) in pictures and pictures[key] is None:
            pictures[key] = cell.cloud(player.positions)[::2, ::2]
        return np.zeros((1, 3)) if pictures.setdefault(key, None) is None else pictures[key]

    player.picture = picture
    patient = {"state_timeout": 30.0, "max_lag": 5.0, "cloud_timeout": 100.0}
    node = ros.start("calibrator", arm=path, out=tmp_path / "out", postures=8, **patient)
    ros.wait_for(lambda: "Took posture 1." in node.output)
    refusal = ros.call(SetBool, "enable", data=True)
    assert not refusal.success and "7 more postures are needed" in refusal.message
    for number in range(2, 7):
        player.positions = cell.draw_positions()
        pictures[player.positions.tobytes()] = None
        ros.wait_for(lambda taken=f"Took posture {number}.": taken in node.output)
    ros.wait_for(lambda: "Fitted 6 postures" in node.output)
    assert "or call enable" in node.output and not player.trajectories

    assert ros.call(SetBool, "enable", data=True).success
    ros.wait_for(lambda: node.process.poll() is not None or "ERROR" in node.output)
    assert node.process.poll() == 0, node.output
    speeds = np.vstack([each.velocities for each in player.trajectories]) / cell.arm.speed_limits
    assert np.abs(speeds).max() <= 0.1
    visited = np.vstack([each.positions for each in player.trajectories])
    assert cell.arm.hand_pose(visited)[:, 2, 3].min() > 0.1
    assert cell.hand_errors(read_arm(str(tmp_path / "out/arm.yaml"))).mean() < 0.003
