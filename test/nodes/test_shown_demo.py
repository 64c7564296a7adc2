"""A task that is shown, and a goal that is moved, through the real nodes."""

from sensor_msgs.msg import JointState

from mrf_policy_ros.loading import load_episode, load_policy
from support.cartpole import table


def test_the_cart_pole_is_taught_by_the_packaged_bag(ros, tmp_path):
    demo = ros.demo("cartpole", demonstration="scripted", speed=0, episodes=2, out=tmp_path)
    assert demo.wait() == 0, demo.output
    assert "shown by scripted: a pose to hold, cart_to_pole 0" in demo.output
    assert table(tmp_path)[-1]["balanced"]
    assert (tmp_path / "demonstration.png").exists()


def test_a_goal_is_moved_by_a_message_unless_it_is_outside_the_limits(ros, tmp_path):
    arguments = {"speed": 0, "episodes": 3, "autostart": False, "out": tmp_path}
    demo = ros.demo("mechanism", task="furuta", **arguments)
    goals = ros.publisher(JointState, "policy/goal")
    for position, answer in ((9.0, "outside its limits"), (0.8, "shoulder 0.8")):
        goals.publish(JointState(name=["shoulder"], position=[position]))
        ros.wait_for(lambda answer=answer: answer in demo.output)
    ros.enable_once_matched()
    assert demo.wait() == 0, demo.output
    assert table(tmp_path)[-1]["balanced"]
    assert abs(load_episode(tmp_path / "experience/episode_000003.npz").states[-1, 0] - 0.8) < 0.2
    assert load_policy(tmp_path / "policy.npz").task.goal[0] == 0.8
