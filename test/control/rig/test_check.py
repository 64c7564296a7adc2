import math
from dataclasses import replace

import numpy as np
import pytest

from support.rig_faults import MISWIRED, SOUND, UNITS, cart, furuta, is_named
from support.workbench import DEGREES, Bench, MujocoMechanism


@pytest.mark.parametrize("rig", [cart, furuta])
@pytest.mark.parametrize("name", [*MISWIRED, "units"])
def test_a_fault_is_named_within_15_s_and_a_fifth_of_the_travel(rig, name):
    wrong, words = MISWIRED.get(name, UNITS[rig])
    bench = rig(**wrong)
    fault = bench.check()
    assert is_named(bench, fault, words), fault and fault.message()
    bench.coast(0.5)
    assert bench.duration < 15
    assert bench.travelled < 0.2


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_rig_passes(name):
    assert SOUND[name](1).check() is None


def test_a_pendulum_that_still_swings_widely_is_no_fault():
    bench = furuta()
    bench.plant.plant.data.qpos[1] = 2.2
    assert bench.check() is None


def test_a_clock_that_merely_differs_passes():
    assert cart(clock_lag=15.0).check() is None


def test_the_remedy_for_several_faults_at_once_mends_them_all():
    wrong = {"gain": np.array([1000, -DEGREES]), "zero": np.array([0, 180]), "motor": -1.0}
    mended = cart(**wrong).check().causes[0].mended
    assert mended.wiring.scale == pytest.approx([1e-3, math.pi / 180])
    bench = cart(**wrong)
    bench.task = replace(bench.task, wiring=mended.wiring)
    assert bench.check() is None


def test_an_ambiguous_fault_lists_its_candidates():
    message = furuta(motor=-1.0).check().message()
    assert "(1) the motor of 'shoulder' is reversed; (2) the sign of" in message


@pytest.mark.parametrize("name", ["pendubot", "acrobot", "double_cartpole", "crane"])
def test_other_mechanisms_pass_unless_a_passive_joint_is_reversed(name):
    sound = Bench(MujocoMechanism(name, 3), rate=100)
    assert sound.check() is None
    assert (sound.duration < 15, sound.travelled < 0.2) == (True, True)
    joint = np.flatnonzero(sound.task.passive)[-1]
    signs = np.where(np.arange(len(sound.task.joints)) == joint, -1, 1)
    fault = Bench(MujocoMechanism(name, 3), rate=100, gain=signs).check()
    assert fault.causes[0].mended.wiring.sign.tolist() == signs.tolist()


def test_swapped_motors_get_the_order_that_mends_them():
    fault = Bench(MujocoMechanism("crane"), rate=100, motor=np.array([[0, 1], [1, 0]])).check()
    assert "the command for 'bridge' moves 'trolley'" in fault.seen
    assert list(fault.causes[0].mended.actuators) == ["trolley", "bridge"]
