"""The check, homing and exploration on rigs that are sticky, miscalibrated, late or misnamed."""

from dataclasses import replace

import numpy as np
import pytest

from mrf_policy_ros.control import Task, fit
from mrf_policy_ros.control.actuators import Effort, Position, Velocity, Voltage
from mrf_policy_ros.tasks.mechanisms import task_path
from support.driven_rigs import BUILT_IN_DRIVES
from support.drives import DCMotor, Servo, Stepper
from support.mujoco_plant import MujocoPlant
from support.rig_faults import SOUND
from support.workbench import Bench, MujocoMechanism


def furuta(actuator):
    return replace(Task.load(task_path("furuta")), actuators={"shoulder": actuator})


@pytest.mark.parametrize(("limit", "friction", "dead_band"), [(0.12, 0.1, 0.1), (0.9, 0.006, 0)])
def test_it_gets_home_against_friction_and_a_dead_band_and_then_explores(
    limit, friction, dead_band
):
    bench = Bench(
        MujocoMechanism(furuta(Effort(limit)), motor=friction), dead_band=dead_band, rate=100
    )
    bench.plant.place(np.array([0.6, 0.3]))
    assert (bench.check(), bench.home()) == (None, None)
    assert bench.duration < 8
    assert np.abs(bench.plant.plant.positions).max() < 0.12
    episode, fault = bench.episode(learn=False, reset=False)
    assert fault is None
    assert np.ptp(episode.states[:, 0]) > 0.4


def test_homing_that_gets_no_nearer_names_the_joint():
    bench = Bench(MujocoMechanism("furuta"), rate=100)
    assert bench.check() is None
    bench.zero = np.array([0.0, 0.5])  # its encoder slips
    homing = bench.home(monitored=False)
    assert "'pendulum' does not rest at its start" in homing.seen
    assert bench.duration < 20


@pytest.mark.parametrize("gain", [1 / 200, 1 / 15, 3, 200])
def test_a_wrong_gain_and_late_commands_pass_no_limit(gain):
    task = furuta(Effort(0.03 / min(gain, 1)))
    bench = Bench(
        MujocoMechanism(task, delay=0.15, motor=0.01 * min(gain, 1)), motor=gain, rate=100
    )
    if (fault := bench.check()) is None:
        assert (bench.home(), bench.episode(learn=False, reset=False)[1]) == (None, None)
    assert bool(fault) == (gain in (1 / 200, 200))
    bench.coast(1)
    assert not bench.plant.plant.passed_limit
    if gain == 1 / 200:
        assert fault.causes[0].mended.actuators == {"shoulder": Voltage(6)}


@pytest.mark.parametrize(("gain", "delay"), [(1 / 200, 0.15), (20, 0.08)])
def test_with_no_check_exploration_finds_the_gain_itself(gain, delay):
    plant = MujocoPlant(furuta(Effort(0.03 / min(gain, 1))), 0, delay, gain=gain)
    _, positions, _ = plant.run(fit(plant.task, []).controller())
    assert np.ptp(positions[:, 0]) > 0.5
    assert not plant.passed_limit


KINDS = {
    "voltage": (Voltage(10), DCMotor(10, 0.05, 240, dead_band=0.05)),
    "velocity": (Velocity(10, 80), Stepper(200, most=0.1)),
    "position": (Position(), Servo(30, 0.3, backlash=0.01)),
}


@pytest.mark.parametrize("real", KINDS)
@pytest.mark.parametrize("stated", KINDS)
def test_a_drive_of_another_kind_is_named(stated, real):
    plant = MujocoMechanism(furuta(KINDS[stated][0]), drives={"shoulder": KINDS[real][1]})
    if stated == "position":
        plant.place(np.array([0.5, 0]))
        plant.efforts *= real == "position"
    bench = Bench(plant, rate=100)
    fault = bench.check()
    if stated == real:
        assert fault is None
    else:
        assert f"its drive takes no {stated}" in fault.message()
    bench.coast(0.5)
    assert bench.travelled < 0.3


@pytest.mark.parametrize("name", ["stepper_cartpole", "servo_crane"])
def test_a_drive_that_stops_following_is_named(name):
    bench = Bench(MujocoMechanism(name, drives=BUILT_IN_DRIVES[name]), rate=100)
    assert bench.check() is None
    _, fault = bench.episode({1.0: lambda _: vars(bench).update(frozen=(0,))}, learn=False)
    assert repr(bench.task.joints[0]) in fault.seen
    assert not bench.plant.plant.passed_limit


def test_a_late_cart_that_was_only_seen_where_it_rubs_brakes_in_time():
    bench = SOUND["cart-pole, delayed"](2000)
    bench.check()
    for _ in range(3):
        episode, _ = bench.episode({})
        assert not episode.terminated
    assert bench.impact_speed == 0
