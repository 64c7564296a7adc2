import numpy as np
import pytest

from mrf_policy_ros.control.model.batched import BatchedModel
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.recordings.experience import read_experience
from mrf_policy_ros.recordings.schemas import FLOAT_ARRAY, JOINT_STATE
from mrf_policy_ros.recordings.writer import BagWriter, header, message
from mrf_policy_ros.sim.plants.cartpole import cartpole_world
from mrf_policy_ros.sim.plants.settings import Plant
from mrf_policy_ros.tasks.cartpole.learners import fit_physics
from mrf_policy_ros.tasks.cartpole.robot import Sizes
from mrf_policy_ros.tasks.cartpole.settings import CartPole, Joints
from support.cartpole import TASK

TOPICS = "joint_states", "effort_controller/commands"


def record(path, hold, repeat):
    """Two 5 s drives and a reset. A force lasts `hold` states, and is sent every `repeat`."""
    world, rng = cartpole_world(Plant()), np.random.default_rng(0)
    layout = message("std_msgs/msg/MultiArrayLayout", [], 0)
    with BagWriter(path) as bag:
        for tick in range(1000):
            if tick % 500 == 0:
                world.reset(rng)
            readings, time = world.read_sensors(), 1_700_000_000 * 10**9 + tick * 10**7
            (x, _), (v, _) = readings
            bag.write(
                "/cart/joint_states",
                time,
                message(
                    JOINT_STATE,
                    header(time),
                    list(TASK.joints),
                    *map(np.copy, readings),
                    np.zeros(0),
                ),
            )
            if tick % hold == 3 % hold:
                force = 45 * np.sin(tick / 13) + 15 * rng.normal() - 60 * x - 10 * v
                world.command([force])
            if tick >= 3 and tick % repeat == 3 % repeat:
                bag.write(
                    "/cart/force", time + 10**6, message(FLOAT_ARRAY, layout, np.array([force]))
                )
            world.advance(0.01)
    return path


@pytest.mark.parametrize(("hold", "repeat"), [(10, 10), (10, 1), (25, 25), (2, 2)])
def test_the_plant_is_found_whatever_the_rhythm_of_the_commands(tmp_path, hold, repeat):
    pieces, losses = read_experience(record(tmp_path / "bag", hold, repeat), *TOPICS, TASK)
    assert sum(piece.times[-1] for piece in pieces) > 9
    assert losses == []
    body = Sizes.of(BatchedModel.of(fit_physics(TASK, pieces).model))
    assert (body.cart_mass, body.pole_length) == pytest.approx((6, 0.5), rel=0.08)


def test_wrong_joint_names_are_named(tmp_path):
    with pytest.raises(InputError, match=r"never shows 'rail'.*'slider_to_cart'"):
        read_experience(
            record(tmp_path / "bag", 10, 10), *TOPICS, CartPole().task(Joints(cart_joint="rail"))
        )
