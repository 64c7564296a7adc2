import math

import numpy as np
import pytest

from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.tasks.cartpole.settings import CartPole, Joints

CART, POLE = "slider_to_cart", "cart_to_pole"


def test_joints_are_found_by_name_among_others_in_any_order():
    estimator = StateEstimator(CartPole().task(Joints()))
    assert estimator.add(1.0, ["wheel", POLE, CART], [9, 0.2, 0.1], [9, -2, -1])
    assert estimator.state().tolist() == pytest.approx([0.1, -1, 0.2, -2])


def test_the_rigs_own_zeros_and_signs():
    estimator = StateEstimator(
        CartPole().task(Joints(cart_centre=1, cart_sign=-1, pole_upright=math.pi, pole_sign=-1))
    )
    estimator.add(1.0, [CART, POLE], [0.8, 3 * math.pi - 0.1], [0.5, 2])
    assert estimator.state().tolist() == pytest.approx([0.2, -0.5, 0.1, -2])


@pytest.mark.parametrize(
    ("velocities", "joints"),
    [([], Joints()), ([math.nan], Joints()), ([99.0], Joints(use_velocities=False))],
)
def test_one_joint_a_message_with_no_velocity_and_a_wrapping_angle(velocities, joints):
    estimator = StateEstimator(CartPole().task(joints))
    for time in np.linspace(0, 0.1, 21):
        assert not estimator.add(1.7e9 + time, [CART], [3 * time**2], velocities)
        estimator.add(1.7e9 + time, [POLE], [(-0.4 + 5 * time) % (2 * math.pi)], velocities)
    assert estimator.state().tolist() == pytest.approx([0.03, 0.6, 0.1, 5], abs=1e-3)


def test_nan_old_and_missing_positions_are_no_new_state():
    estimator = StateEstimator(CartPole().task(Joints()))
    estimator.add(1.0, [CART, POLE], [0.1, 0.2], [0, 0])
    assert not estimator.add(2.0, [CART, POLE], [0.1, math.nan], [0, 0])
    assert not estimator.add(0.5, [CART, POLE], [0.5, 0.5], [0, 0])
    assert not estimator.add(3.0, [CART, POLE], [], [])
    assert estimator.state().tolist() == pytest.approx([0.1, 0, 0.2, 0])


def test_scales_and_a_wheel_that_turns_more_than_half_a_turn_between_readings():
    estimator = StateEstimator(CartPole().task(Joints(cart_scale=0.001, pole_scale=math.pi / 180)))
    for step in range(5):
        estimator.add(step, [CART, POLE], [250, 400 + 200 * step], [])
    assert estimator.positions.tolist() == pytest.approx([0.25, math.radians(1200)])


def test_the_readings_since_a_time_are_thinned():
    estimator = StateEstimator(CartPole().task())
    for step in range(41):
        estimator.add(step / 200, [CART, POLE], [step / 100, 0], [])
    times, positions = zip(*estimator.readings_since(0.1, 0.02), strict=True)
    assert times == pytest.approx([0.12, 0.14, 0.16, 0.18])
    assert positions[0] == pytest.approx([0.24, 0])
