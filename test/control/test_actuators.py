"""Each kind of command: its entry in a task file, its limits, its safe command, and its logs."""

from dataclasses import replace

import numpy as np
import pytest

from mrf_policy_ros.control import Log, Task, fit
from mrf_policy_ros.control.actuators import Effort, Position, Velocity, Voltage
from mrf_policy_ros.control.log_file import read_log
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.sim.plants.settings import Imperfections
from mrf_policy_ros.sim.plants.world import PlantWorld
from mrf_policy_ros.tasks.mechanisms import task_path
from support.driven_rigs import DRIVEN, named_plant
from support.mechanisms import write_task
from support.real_logs import qube_errors, qube_task


def cart_task(folder, actuator, more=""):
    text = f"actuators: {{cart: {actuator}}}\ngoal: {{pole: 3.14}}\n{more}"
    return Task.load(write_task(folder, DRIVEN["pwm_cart"][0], text))


@pytest.mark.parametrize(
    ("entry", "actuator", "topic"),
    [
        ("8", Effort(8), "effort"),
        ("{limit: 8}", Effort(8), "effort"),
        ("{command: voltage, limit: 255}", Voltage(255), "effort"),
        ("{command: velocity, limit: 1, acceleration: 14}", Velocity(1, 14), "velocity"),
        ("{command: position}", Position(), "position"),
    ],
)
def test_an_entry_gives_its_kind_and_topic_and_is_saved(tmp_path, entry, actuator, topic):
    task = cart_task(tmp_path, entry)
    assert load_policy(fit(task, []).to_bytes()).task.actuators == {"cart": actuator}
    assert task.command_topic == f"{topic}_controller/commands"


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("{command: voltage}", "needs 'limit'"),
        ("{command: velocity, limit: 1}", "needs 'acceleration'"),
        ("{command: position, limit: 1}", "takes no 'limit'"),
        ("{command: volts, limit: 1}", "one of effort, voltage, velocity, position"),
        ("{command: voltage, limit: -1}", "above 0"),
    ],
)
def test_a_wrong_entry_is_refused(tmp_path, entry, words):
    with pytest.raises(InputError, match=words):
        cart_task(tmp_path, entry)


def test_a_stepper_ramps_both_up_and_down(tmp_path):
    gate = cart_task(tmp_path, "{command: velocity, limit: 1, acceleration: 30}").command_gate()
    assert [gate.passed(np.array([9.0])).item() for _ in range(4)] == pytest.approx(
        [0.3, 0.6, 0.9, 1]
    )
    assert [gate.safe(np.zeros(1), 1).item() for _ in range(4)] == pytest.approx([0.7, 0.4, 0.1, 0])
    assert gate.is_at_rest


def test_a_servo_is_sent_nothing_before_a_reading_and_then_holds_the_first(tmp_path):
    gate = cart_task(tmp_path, "{command: position}").command_gate()
    assert gate.safe(np.array([np.nan]), 1) is None
    assert [gate.safe(np.array([x]), 1).item() for x in (0.2, 0.19)] == [0.2, 0.2]
    assert gate.passed(np.array([5.0])) == 0.45


def test_a_servos_commands_are_in_the_unit_of_its_readings(tmp_path):
    wiring = "start: {cart: 0.1}\nwiring: {cart: {sign: -1, offset: 500, scale: 0.001}}"
    controller = fit(cart_task(tmp_path, "{command: position}", wiring), []).controller()
    assert controller.step(0.0, [400, 0]) == pytest.approx(400, abs=0.1)
    assert controller.stop() == pytest.approx(400)


def test_a_log_of_speeds_gives_the_drives_lag_and_a_policy_that_keeps_its_acceleration(tmp_path):
    plant = named_plant("stepper_cartpole", tmp_path, delay=0.03)
    table = np.column_stack(plant.run(fit(plant.task, []).controller()))
    header = "time,rail_position,pole_position,rail_command"
    np.savetxt(tmp_path / "log.csv", table, delimiter=",", header=header)
    policy = fit(plant.task, [read_log(tmp_path / "log.csv", plant.task)])
    assert policy.fitted.by_effort.model.delay == pytest.approx(0.03, abs=0.005)
    assert "drive's lag" in policy.describe()
    plant.reset()
    *_, commands = plant.run(controller := policy.controller(), 0.5)
    commands = np.vstack([0, commands, *(controller.stop() for _ in range(8))])
    assert np.abs(np.diff(commands, axis=0)).max() <= 14 * 0.01 + 1e-12
    assert np.abs(commands).max() > 0.5
    assert commands[-1] == 0


@pytest.mark.parametrize("kind", ["voltage", "effort"])
def test_a_dead_band_is_found(tmp_path, kind):
    plant = named_plant("volt_rotary", tmp_path, seed=1)
    if kind == "effort":
        plant.drives[0].supply = 0.05
        plant.task = replace(plant.task, actuators={"arm": Effort(0.05)})
    policy = fit(plant.task, [Log(*plant.run(fit(plant.task, []).controller()))])
    limit = plant.task.actuators["arm"].limit
    assert policy.parameters()["arm_dead_band"] / limit == pytest.approx(0.06, abs=0.015)


def test_the_simulated_stepper_loses_steps_on_a_jolt_alone():
    task = Task.load(task_path("stepper_cartpole"))
    world = PlantWorld(task, Imperfections(), np.random.default_rng(0))
    for speed in np.arange(7) * 0.14:
        world.command(np.array([speed]))
        world.advance(0.01)
    world.advance(0.05)
    assert (world.motors[0].lost_steps, world.state()[1]) == (0, pytest.approx(0.84, abs=0.02))
    world.command(np.zeros(1))
    world.advance(0.05)
    assert world.motors[0].lost_steps == 1
    world.close()


def test_a_real_qube_is_fitted_in_volts(public_data, tmp_path):
    logs = public_data / "logs"
    task = qube_task(logs, tmp_path)
    error, baseline = qube_errors(
        fit(task, [read_log(logs / "qube_1.csv", task)]), logs / "qube_2.csv"
    )
    assert error < 0.015 < baseline / 3
