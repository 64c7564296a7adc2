import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from mrf_policy_ros.control import Task
from mrf_policy_ros.control.model.batched import BatchedModel
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.sim.plants.cartpole import cartpole_world
from mrf_policy_ros.sim.plants.settings import Plant
from mrf_policy_ros.tasks.cartpole.robot import Sizes
from mrf_policy_ros.tasks.mechanisms import task_path
from support.cartpole import true_model

QUIET = Plant(force_noise=0, start_noise=0)


def advance(states, forces, dt, sizes, cells, substeps):
    model = replace(BatchedModel.of(true_model(sizes)), cells=cells)
    return model.step(states, forces[:, None], dt, substeps).states


def after(plant, state, force, seconds):
    world = cartpole_world(plant)
    world.place(np.array(state))
    world.command(np.array([force]))
    world.advance(seconds)
    return world.state()


@pytest.mark.parametrize(
    "plant",
    [QUIET, replace(QUIET, cart_mass=3, pole_length=0.35, cart_damping=4, pole_damping=0.3)],
)
def test_pybullet_follows_the_equations_of_motion_stiction_included(plant):
    rng = np.random.default_rng(0)
    states, forces = rng.uniform(-1, 1, (20, 4)) * [0.6, 1.5, math.pi, 6], rng.uniform(-60, 60, 20)
    states[:5, 1] = 0
    body = Sizes(*(getattr(plant, name) for name in Sizes._fields))
    expected = advance(states, forces, 0.1, body, np.array([0.0, 30.0]), 1000)
    found = [after(plant, state, force, 0.1) for state, force in zip(states, forces, strict=True)]
    assert (np.abs(found - expected).max(axis=0) < [0.002, 0.015, 0.006, 0.05]).all()


def test_the_equations_agree_with_lagranges():
    def motion(_, state):
        _, v, theta, omega = state
        inertia = [[7, 0.5 * math.cos(theta)], [math.cos(theta), 0.5]]
        load = [25 + 0.5 * omega**2 * math.sin(theta), 9.81 * math.sin(theta)]
        a, alpha = np.linalg.solve(inertia, load)
        return v, a, omega, alpha

    start = np.array([0.1, -0.4, 14.0, 3.0])
    exact = solve_ivp(motion, (0, 0.3), start, rtol=1e-9).y[:, -1]
    ours = advance(start[None], np.array([25.0]), 0.3, Sizes(6, 1, 0.5), np.zeros(1), 3000)
    np.testing.assert_allclose(ours[0], exact, atol=1e-3)


@pytest.mark.parametrize("name", ["furuta", "cartpole"])
def test_the_batched_step_agrees_with_newton_euler(name):
    model = RigidBodyModel.from_urdf(task := Task.load(task_path(name)))
    model = replace(model, damping=model.damping * [1, 0], friction=np.zeros(2))
    rng = np.random.default_rng(0)
    states = rng.uniform(-1, 1, (20, 4)) * [0.5, 2, math.pi, 6]
    efforts = rng.uniform(-1, 1, (20, 1)) * task.effort_limits
    ours = BatchedModel.of(model).step(states, efforts, 0.05, 2000).states
    np.testing.assert_allclose(ours, model.step(states, efforts, 0.05).states, atol=2e-3)


def test_friction_holds_the_cart_the_track_ends_and_a_delay_postpones_the_force():
    hanging = [0.3, 0, math.pi, 0]
    assert after(QUIET, hanging, 29, 0.5)[0] == pytest.approx(0.3, abs=1e-4)
    assert after(QUIET, hanging, -60, 3)[0] == pytest.approx(-1.01, abs=0.005)
    late = replace(QUIET, friction=0, delay=0.05)
    assert after(late, hanging, 60, 0.1)[1] == pytest.approx(0.5, rel=0.02)


def test_the_friction_zone_can_move_and_have_soft_edges():
    plant = Plant(friction_start=-0.5, friction_end=0.5, friction_blend=0.2)
    assert [plant.friction_at(x) for x in (-0.7, -0.5, 0, 0.5, 0.7)] == [0, 15, 30, 15, 0]


def test_a_window_needs_a_display(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(InputError, match="no display"):
        cartpole_world(QUIET, gui=True)
