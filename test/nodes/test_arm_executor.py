import numpy as np
from PIL import Image
from std_msgs.msg import Bool
from std_srvs.srv import SetBool, Trigger

from mrf_policy_ros.manipulation.attempt_log import attempt_files
from mrf_policy_ros.manipulation.attempts import Attempt
from mrf_policy_ros.tasks.arms import read_arm
from support.arm_player import ArmPlayer
from support.arms import CAMERA, arm_file, cloud_of, hammer, mount


def test_an_outside_arm_is_driven_by_the_rules(ros, tmp_path):
    """One process serves every rule, since starting it takes longer than they do."""
    path = arm_file(tmp_path, camera={**mount("panda_link0", CAMERA), "frame": "camera"})
    arm = read_arm(path)
    player = ArmPlayer(ros, arm, cloud_of(hammer())[::2, ::2])
    timing = {"state_timeout": 3.0, "max_lag": 5.0, "cloud_timeout": 100.0}
    executor = ros.start("arm_executor", arm=path, model="packaged", out=tmp_path / "out", **timing)
    lifted, picks = ros.collect(Bool, "grasp/lifted"), ros.node.create_client(Trigger, "pick")

    def pick():
        assert ros.call(SetBool, "enable", data=True).success
        return ros.call(Trigger, "pick")

    def interrupted(action):
        """Holds the arm back early in a motion. Returns `pick`'s future once a stop has come."""
        ros.call(SetBool, "enable", data=True)
        count, answer = len(player.trajectories), picks.call_async(Trigger.Request())
        # The way home may be next to nothing, and be over before `action` leaves anything to stop.
        ros.wait_for(lambda: any(each.duration > 1.5 for each in player.trajectories[count:]))
        player.rate = 0.05
        action()
        ros.wait_for(lambda: len(player.trajectories[-1].times) == 1)
        player.rate, player.is_silent, player.is_blocked = 8.0, False, False
        return answer

    def note_of(answer):
        ros.wait_for(answer.done)
        assert not answer.result().success and "disarmed" in ros.call(Trigger, "pick").message
        return answer.result().message

    assert "disarmed" in ros.call(Trigger, "pick").message
    player.frame = "map"
    assert "unknown frame of the cloud: 'map'" in pick().message
    sound, player.frame = player.points, "camera"
    player.points = sound + 0.01 * CAMERA[2, :3]
    assert "has been knocked: the table is 10 mm higher" in pick().message
    assert not player.trajectories
    player.points = sound

    player.frame, player.cloud_age, asked_at = "camera", 20.0, player.time
    ros.call(SetBool, "enable", data=True)
    answer = picks.call_async(Trigger.Request())
    ros.wait_for(lambda: player.trajectories)
    assert player.time > asked_at + 20 and "s old" in executor.output
    player.cloud_age = 900.0  # another clock
    ros.wait_for(answer.done)
    answer = answer.result()
    assert answer.success, answer.message
    ros.wait_for(lambda: lifted)
    assert [message.data for message in lifted] == [True]
    speeds = np.vstack([each.velocities for each in player.trajectories]) / arm.speed_limits
    assert 0.2 < np.abs(speeds).max() <= 0.25

    assert "enable" in note_of(interrupted(lambda: ros.call(SetBool, "enable", data=False)))
    one_joint = {"is_blocked": np.arange(7) == 0, "rate": 8}
    assert "tracking" in note_of(interrupted(lambda: vars(player).update(one_joint)))
    assert "no joint state" in note_of(interrupted(lambda: vars(player).update(is_silent=True)))
    interrupted(lambda: executor.process.send_signal(2))
    assert executor.wait() == 0
    assert "Traceback" not in executor.output and "leaked" not in executor.output


def test_the_demo_picks_and_films_it(ros, tmp_path):
    demo = ros.demo("pick", object="hammer", objects=1, episodes=1, speed=0, out=tmp_path)
    assert demo.wait() == 0, demo.output
    assert "The hammer has been put down at `place`" in demo.output and not demo.warnings
    assert (tmp_path / "attempts.csv").read_text().splitlines()[1:] == ["1,1,1,"]
    (attempt,) = map(Attempt.load, attempt_files(tmp_path))
    assert len(attempt.plan.grasps) > 1
    grasp = attempt.to_world[:3] @ np.append(attempt.plan.grasps[0].hand_pose.position, 1)
    assert np.linalg.norm(attempt.path - grasp, axis=1).min() < 0.01
    assert Image.open(tmp_path / "pick.gif").n_frames > 10
