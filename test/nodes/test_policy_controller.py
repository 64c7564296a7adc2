"""The controller's safety rules, with the test as its plant and its learner."""

import math
import re
import signal
import time
from dataclasses import replace

import numpy as np
import pytest
import rclpy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, UInt8MultiArray
from std_srvs.srv import SetBool

from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.progress import Progress
from mrf_policy_ros.nodes.topics import REPEATS, bytes_message, latched
from mrf_policy_ros.storage.archive import Archive
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.settings import CartPole
from support.cartpole import HANGING, StillPlant, paper_policy

STILL = {"check_rig": False, "monitor": False}  # a plant that never moves would fail both
DISARMED = {"sim": False, "max_force": 20, "track_half_length": 1, "episode_duration": 600} | STILL
RIG = DISARMED | {"autostart": True}
PATIENT = {"state_timeout": 0.9}  # the test's own process may be slow to publish


def offer(ros, policy=None):
    publisher = ros.node.create_publisher(UInt8MultiArray, "policy/current", latched(4))
    publisher.publish(bytes_message((policy or CartPolePolicy(task=CartPole().task())).to_bytes()))
    return publisher


def running(ros, policy=None, **parameters):
    plant, policies = StillPlant(ros), offer(ros, policy)
    controller = ros.start("policy_controller", **RIG | PATIENT | parameters)
    ros.wait_for(lambda: plant.pushed)
    return plant, controller, policies


def test_commands_nothing_until_enabled_and_stops_when_disabled(ros):
    plant, states = StillPlant(ros), ros.diagnostics()
    offer(ros)
    ros.start("policy_controller", **DISARMED | PATIENT)
    ros.wait_for(lambda: any("disarmed" in text for text in states))
    ros.spin(0.3)
    assert (plant.forces, plant.resets) == ([], 0)

    assert ros.call(SetBool, "enable", data=True).success
    ros.wait_for(lambda: np.count_nonzero(plant.forces) > 10)
    assert plant.resets == 1
    assert 5 < np.abs(plant.forces).max() <= 20

    ros.call(SetBool, "enable", data=False)
    ros.wait_for(lambda: plant.forces[-1 - REPEATS :] == [0] * (1 + REPEATS))
    count = len(plant.forces)
    ros.spin(0.4)
    assert len(plant.forces) == count


def test_a_real_rig_needs_a_force_limit_and_the_length_of_its_track(ros):
    controller = ros.start("policy_controller", sim=False)
    assert controller.wait() == 2
    assert "sim:=false needs max_force" in controller.output
    assert "and track_half_length" in controller.output


def test_with_sim_true_it_never_moves_somebody_elses_plant(ros):
    plant = StillPlant(ros)
    offer(ros)
    controller = ros.start("policy_controller")
    ros.wait_for(lambda: "/probe publishes the joint states" in controller.output)
    ros.spin(0.3)
    assert controller.interrupt() == 0
    ros.spin(0.2)
    assert (plant.forces, plant.resets) == ([], 0)


def test_silence_and_jumps_in_time_zero_the_force_and_learning_goes_on(ros):
    plant, controller, _ = running(ros)
    episodes = ros.collect(UInt8MultiArray, "policy/episode", latched())
    plant.silent = True
    ros.wait_for(lambda: not plant.pushed and "no joint state for 0.9 s" in controller.output)
    for offset in (0.0, -500.0, 500.0):
        plant.silent, plant.clock_offset, resets = False, offset, plant.resets
        ros.wait_for(lambda resets=resets: plant.resets > resets and plant.pushed)
    assert episodes == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_exits_quietly_with_the_force_at_zero_even_on_a_second_signal(ros, number):
    plant, controller, _ = running(ros)
    controller.process.send_signal(number)
    time.sleep(0.01)
    controller.process.send_signal(number)
    ros.wait_for(lambda: controller.process.poll() is not None and not plant.pushed)
    assert (controller.wait(), controller.output) == (0, "")
    ros.wait_for(lambda: not any(plant.forces[-REPEATS:]))


def test_brakes_near_an_end_and_past_the_speed_limit(ros):
    plant, _, _ = running(ros, max_speed=1.0)
    for state, direction in [((0.93, 0.3), -1), ((-0.93, 0.0), 1), ((0.0, -1.5), 1)]:
        plant.state, settled = (*state, math.pi, 0), len(plant.forces) + 4
        ros.wait_for(lambda settled=settled: len(plant.forces) > settled + 4)
        assert (direction * np.array(plant.forces[settled:]) > 0).all()


def test_an_episode_drops_stale_states_and_waits_for_its_acknowledgement(ros):
    plant, policies = StillPlant(ros, rate=70), offer(ros)
    episodes = ros.collect(UInt8MultiArray, "policy/episode", latched())
    # Stamps lag by 0.4 s, so states from before the reset keep coming after its answer.
    plant.state, plant.clock_offset = (0.5, 0, 0, 0), -0.4

    def recover():
        plant.state = HANGING
        timer.cancel()

    timer = ros.node.create_timer(0.3, recover)
    timer.cancel()
    plant.after_reset = timer.reset
    controller = ros.start(
        "policy_controller", **RIG | PATIENT | {"episode_duration": 1, "episodes": 1}
    )
    ros.wait_for(lambda: episodes and not plant.pushed)
    episode = Episode.load(bytes(episodes[0].data))
    assert (episode.number, episode.task.effort_limits.item()) == (1, 20)
    assert episode.times[-1] == pytest.approx(1.0, abs=0.2)
    assert (episode.states[:, 0] == 0).all()
    assert episode.actions[:, 0].tolist() == [force for force in plant.forces if force]

    ros.spin(0.3)
    assert (plant.resets, controller.process.poll()) == (1, None)
    answer = replace(
        CartPolePolicy(task=CartPole().task()), progress=Progress(episode.run, 1, episode.token)
    )
    policies.publish(bytes_message(answer.to_bytes()))
    ros.wait_for(lambda: controller.process.poll() == 0)


def test_a_bad_policy_on_the_topic_is_refused_and_the_running_one_stays(ros):
    plant, controller, policies = running(ros, paper_policy(), max_force=60)
    other_period = replace(paper_policy(), task=CartPole(control_period=0.05).task())
    for content in (b"junk", Archive("teapot", {}, {}).to_bytes(), other_period.to_bytes()):
        policies.publish(bytes_message(content))
    ros.spin(0.5)
    ros.call(SetBool, "enable", data=False)
    ros.wait_for(lambda: controller.output.count("refused a message on policy/current") == 3)
    values = ros.collect(Float64, "policy/value")
    ros.call(SetBool, "enable", data=True)
    ros.wait_for(lambda: values and plant.pushed)
    assert values[0].data == pytest.approx(paper_policy().value(np.array(HANGING)), rel=1e-3)


def test_effort_without_motion_disarms_it_and_the_episode_says_why(ros):
    plant, states = StillPlant(ros), ros.diagnostics()
    episodes = ros.collect(UInt8MultiArray, "policy/episode", latched())
    offer(ros, paper_policy())
    ros.start("policy_controller", **RIG | PATIENT | {"monitor": True})
    ros.wait_for(lambda: episodes and any("stopped: " in text for text in states))
    assert "'slider_to_cart' stays at 0 m" in Episode.load(bytes(episodes[0].data)).fault
    ros.spin(0.3)
    assert (plant.resets, plant.pushed, "its motor is off" in states[-1]) == (1, False, True)


def test_two_publishers_of_one_joint_are_named_but_two_that_share_the_joints_are_not(ros):
    plant, other = StillPlant(ros), rclpy.create_node("ghost", context=ros.context)
    message = JointState(name=["wheel"], position=[0.0])
    publisher = other.create_publisher(JointState, "joint_states", 10)
    ros.node.create_timer(0.03, lambda: publisher.publish(message))
    offer(ros)
    controller = ros.start("policy_controller", **RIG | PATIENT)
    ros.wait_for(lambda: plant.pushed)
    message.name, message.position = ["cart_to_pole"], [math.pi]
    ros.wait_for(lambda: "/ghost and /probe both publish 'cart_to_pole'" in controller.output)
    ros.wait_for(lambda: not plant.pushed)
    other.destroy_node()


def test_stamps_far_from_the_clock_get_a_warning_and_still_serve(ros):
    plant = StillPlant(ros)
    plant.clock_offset = -15.0
    offer(ros)
    controller = ros.start("policy_controller", **RIG | PATIENT)
    ros.wait_for(lambda: plant.pushed)
    assert re.search(r"are 15\.\d s behind this computer's clock", controller.output)


def test_says_what_it_awaits_and_what_arrives(ros):
    controller = ros.start("policy_controller", **RIG)
    ros.wait_for(lambda: "nothing is arriving" in controller.output)
    StillPlant(ros, names=("rail", "hinge"))
    ros.wait_for(lambda: "['hinge', 'rail']" in controller.output)
    assert "/joint_states with the joints 'slider_to_cart' and 'cart_to_pole'" in controller.output
