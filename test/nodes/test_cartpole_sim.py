import numpy as np
import pytest
from rcl_interfaces.srv import DescribeParameters, GetParameters
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from mrf_policy_ros.nodes.topics import to_nanoseconds


def test_in_lockstep_one_command_is_one_step_and_reset_discards_the_rest(ros):
    ros.start("cartpole_sim", speed=0, friction=0, start_noise=0, sensor_noise=[0, 0, 0, 0])
    states, clock = ros.collect(JointState, "joint_states"), ros.collect(Clock, "/clock")
    commands = ros.publisher(Float64MultiArray, "effort_controller/commands", 100)
    ros.wait_for(lambda: states)
    ros.spin(0.3)
    for _ in range(3):
        commands.publish(Float64MultiArray(data=[30.0]))
    ros.wait_for(lambda: len(states) == 4)
    assert np.diff([to_nanoseconds(state.header.stamp) for state in states]).tolist() == [10**8] * 3
    assert states[1].velocity[0] == pytest.approx(30 / 6 * 0.1, rel=0.15)
    ros.wait_for(lambda: clock and clock[-1].clock == states[-1].header.stamp)

    for _ in range(60):
        commands.publish(Float64MultiArray(data=[-30.0]))
    assert ros.call(Trigger, "reset").success
    ros.spin(0.5)
    assert list(states[-1].position) == pytest.approx([0, np.pi])


def test_the_watchdog_drops_an_old_force_and_a_namespace_gets_no_clock(ros):
    sim = ros.start("cartpole_sim", namespace="/a", command_timeout=0.1, speed=2)
    states, markers = (
        ros.collect(JointState, "a/joint_states"),
        ros.collect(MarkerArray, "a/markers"),
    )
    commands = ros.publisher(Float64MultiArray, "a/effort_controller/commands")
    commands.publish(Float64MultiArray(data=[60.0]))
    ros.wait_for(lambda: "watchdog" in sim.output and markers)
    count = len(states)
    ros.wait_for(lambda: len(states) > count + 100)
    assert 0.02 < states[-1].position[0] < 0.4
    assert {marker.ns for marker in markers[-1].markers} >= {"world/1", "cart/2", "pole/3"}
    assert ros.node.count_publishers("/clock") == 0


def test_numbers_are_accepted_as_typed_and_parameters_describe_themselves(ros):
    sim = ros.start("cartpole_sim", cart_mass=1, delay="5e-06", frction=3)
    names = ["cart_mass", "delay"]
    values = ros.call(GetParameters, "cartpole_sim/get_parameters", names=names).values
    assert [value.double_value for value in values] == [1.0, 5e-06]
    mass, _ = ros.call(
        DescribeParameters, "cartpole_sim/describe_parameters", names=names
    ).descriptors
    assert mass.floating_point_range[0].from_value == 0.01
    assert "Did you mean 'friction'" in sim.output


def test_an_out_of_range_parameter_is_named_with_its_range(ros):
    sim = ros.start("cartpole_sim", cart_mass=-1)
    assert sim.wait() == 2
    assert sim.output == (
        "cartpole_sim: cart_mass is -1, but must be a number, at least 0.01 and at most 1000\n"
    )
