from dataclasses import replace

import numpy as np
import pytest

from mrf_policy_ros.control.model.local import DriveEstimate
from mrf_policy_ros.control.rig.braking import is_coasting_to_a_limit
from mrf_policy_ros.control.rig.supervision import Supervised
from support.rig_faults import BREAKDOWNS, SHORT, broken_episode, cart, furuta


@pytest.fixture(scope="module", params=[cart, furuta])
def learned(request):
    bench = request.param()
    assert bench.check() is None
    assert bench.episode()[1] is None
    return request.param, bench


def test_a_breakdown_is_named_and_its_episode_is_never_balanced(learned):
    _, bench = learned
    for name, (when, change, joint) in BREAKDOWNS.items():
        episode, fault = broken_episode(bench, when, change)
        assert fault and repr(bench.task.joints[joint]) in fault.seen, name
        assert episode.fault and not episode.outcome().balanced, name
        if name.startswith("pole") or name.endswith("at rest"):
            bench.coast(1)
            assert bench.impact_speed < 0.3, name


def test_an_encoder_that_freezes_at_speed_in_mid_travel_is_a_crash_but_no_end_stop():
    bench = cart(plant={"friction": 0.0})
    model = replace(bench.policy, drives=DriveEstimate(np.array([5 / 6]), 0.0)).local_model(
        bench.task
    )
    bench.plant.world.place(np.array([-0.55, 3.0, np.pi, 0]))
    bench.run(motion := Supervised(None, model), {0.22: lambda _: vars(bench).update(frozen=(0,))})
    assert motion.fault.crash
    assert [cause.text for cause in motion.fault.causes] == ["its encoder has frozen"]


def test_neither_balance_nor_a_knock_is_a_fault(learned):
    _, bench = learned
    episode, fault = bench.episode(learn=False)
    assert (fault, episode.outcome().balanced, bench.truly_balanced()) == (None, True, True)
    for joint, speed in [(1, 6.0), (0, 1.0)]:
        knock = {3.0: lambda bench, joint=joint, speed=speed: bench.plant.knock(joint, speed)}
        assert bench.episode(knock, learn=False)[1] is None


def test_a_short_rail_is_a_crash_and_the_remedy_is_inside_it(learned):
    rig, sound = learned
    bench = rig(plant=SHORT[rig])
    bench.policy = sound.policy
    episode, fault = bench.episode(learn=False)
    assert episode.outcome().crashed
    mended, stops = fault.causes[0].mended.limits[0], bench.plant.stops[0]
    assert 0.85 * stops[1] < np.abs(mended).min() <= stops[1]


@pytest.mark.parametrize("swing", [0.0, 9.0])
def test_a_frictionless_cart_is_braked_to_rest_short_of_its_stop(swing):
    bench = cart(plant={"friction": 0.0})
    bench.plant.world.place(np.array([0.1, 2.0, np.pi, swing]))
    assert is_coasting_to_a_limit(bench.task, bench.plant.state())
    bench.run(Supervised(None, bench.policy.local_model(bench.task)))
    bench.coast(3)
    assert bench.impact_speed == 0
    assert np.ptp(np.array(bench.record)[-400:, 0]) < 0.3


@pytest.mark.parametrize("length", [0.3, 0.5, 0.7])
def test_a_stuck_cart_under_a_pole_of_unknown_length_has_no_frozen_encoder(length):
    bench = cart(plant={"pole_length": length, "friction": 35, "friction_start": -9})
    for _ in range(6):
        bench.plant.reset()
        bench.plant.knock(1, 4.0)
        assert bench.episode(learn=False, reset=False)[1] is None
