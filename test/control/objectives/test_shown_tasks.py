import functools

import numpy as np
import pytest

from mrf_policy_ros.control import Log, fit
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.experiments.simulation import run_episode
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.plots.demonstration import shown_and_done
from mrf_policy_ros.sim.plants.cartpole import cartpole_world
from mrf_policy_ros.sim.plants.settings import Plant
from mrf_policy_ros.tasks.cartpole.learners import PhysicsLearner
from mrf_policy_ros.tasks.cartpole.shown import TrajectoryLearner, shown_cartpole
from support.cartpole import TASK, explored, paper_policy
from support.demonstrator import sway, trace, write_csv
from support.mujoco_plant import MujocoPlant
from support.other_mechanisms import named_task
from support.shown_tasks import CASES, Case, Replay, learned, shown


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    @functools.cache
    def teach(name):
        case = CASES[name](tmp_path_factory.mktemp(name), 1)
        return case, *learned(case, 1, episodes=1)

    return teach


def outcome(task, record):
    return Log(*record).episode(task).outcome()


def test_a_pose_is_held(taught):
    case, *_, record = taught("furuta_pose")
    assert case.measure(*record[:2])["held"]


@pytest.mark.parametrize("name", ["weak_swing", "upright_sway"])
def test_a_cycle_is_kept_up_once_saved_and_is_rejoined_after_a_knock(taught, name):
    case, policy, plant, record = taught(name)
    assert max(case.measure(*record[:2]).values()) < 0.1
    assert outcome(case.task, record).balanced
    assert "a cycle of" in policy.describe()
    plant.reset()
    controller = load_policy(policy.to_bytes()).controller()
    plant.run(controller, 8)
    plant.knock(-1, 5.0)
    times, positions, _ = plant.run(controller, 25)
    assert max(case.measure(times[-600:], positions[-600:]).values()) < 0.1


def test_slack_servos_draw_a_shape_far_better_than_by_replaying_it(taught):
    case, _, plant, record = taught("servo_shape")
    plant.reset()
    ours, replayed = case.measure(*record[:2]), case.measure(*plant.run(Replay(case))[:2])
    assert max(ours.values()) < max(replayed.values()) / 4
    assert len(shown_and_done(case.task, Log(*record).episode(case.task)).axes) == 5


def test_a_load_goes_round_its_corner_and_a_knock_does_not_cut_that_short(taught):
    case, policy, plant, record = taught("crane_corner")
    errors = case.measure(*record[:2])
    assert max(errors["off"], errors["missed"]) < 0.03 and errors["motion"] < 0.01
    assert outcome(case.task, record).balanced
    plant.reset()
    controller = policy.controller()
    plant.run(controller, 1.5)
    plant.knock(2, 4.0)
    times, positions, _ = plant.run(controller, 14)
    corner = case.task.objective.poses[60]
    assert np.abs(positions - corner).max(axis=1).min() < 0.1
    assert case.task.at_goal(positions[times > 14]).all()


def test_commands_teach_the_dynamics_too(tmp_path):
    case = CASES["joystick_swing"](tmp_path, 1)
    *_, (times, positions, _) = learned(case, 1, episodes=0)
    assert max(case.measure(times, positions).values()) < 0.1


def test_what_is_too_fast_is_slowed_and_what_is_too_heavy_is_refused(tmp_path):
    told, rng = named_task("two_link_arm", tmp_path), np.random.default_rng(0)
    scripts = [trace(told, [[0, 0], [1.5, 0], [1.5, 1.2], [0.2, 1.2]], 2, rng)]
    slow = shown(tmp_path, told, scripts, speed_limits={"shoulder": 1})
    policy, plant, record = learned(Case(slow, None), 0, episodes=1)
    assert "times as long as was shown: the speed limit of shoulder" in policy.warnings[0]
    assert outcome(slow, record).balanced and not plant.passed_limit
    weak = shown(tmp_path, told, scripts, actuators={"elbow": 4, "shoulder": 2.5})
    policy, *_ = learned(Case(weak, None), 0, episodes=1)
    assert not policy.is_learned
    assert "the effort limit of shoulder, 2.5 N m, is too low" in policy.warnings[-1]


@pytest.mark.parametrize(
    ("name", "goal"),
    [
        ("furuta", {"shoulder": 1.0}),
        ("crane", {"bridge": -0.4, "trolley": 0.0}),
        ("two_link_arm", {"shoulder": -1.0, "elbow": 1.5}),
    ],
)
def test_a_resting_goal_is_moved_while_it_runs(tmp_path, name, goal):
    task = named_task(name, tmp_path)
    plant = MujocoPlant(task, 0)
    controller = fit(task, [Log(*plant.run(fit(task, []).controller()))]).controller()
    plant.reset()
    plant.run(controller)
    with pytest.raises(InputError, match="outside its limits"):
        controller.move_goal(dict.fromkeys(goal, 9.0))
    if task.passive.any():
        with pytest.raises(InputError, match="cannot be held there"):
            controller.move_goal({task.joints[-1]: 0.9})
    controller.move_goal(goal)
    _, positions, _ = plant.run(controller, 6)
    assert task.moved_to(goal).near(positions[-100:], controller.task.goal, 0.1, 0.02).all()
    assert not plant.passed_limit


@pytest.mark.parametrize("place", [-0.5, 0.5])
def test_the_grid_planner_balances_where_it_is_asked_to(place):
    task = TASK.moved_to({"slider_to_cart": place}).lasting(10)
    episode = run_episode(cartpole_world(Plant()), task, np.random.default_rng(0), paper_policy())
    assert episode.outcome().balanced


def test_the_packaged_bag_teaches_the_cart_pole_its_task_and_its_dynamics():
    task = shown_cartpole(TASK, ["scripted"], is_timed=False)
    policy = PhysicsLearner(task).update([])
    assert "shown by scripted: a pose to hold, cart_to_pole 0" in policy.describe()
    assert (
        run_episode(cartpole_world(Plant()), task, np.random.default_rng(0), policy)
        .outcome()
        .balanced
    )


def test_the_cart_pole_keeps_up_a_swing_that_it_was_shown(tmp_path):
    rng = np.random.default_rng(0)
    log = write_csv(tmp_path / "swing.csv", TASK, *sway(TASK, [0, np.pi], [0, 1.0], 1.45, rng))
    task = shown_cartpole(TASK, [str(log)], is_timed=False)
    policy = TrajectoryLearner(task).update([explored(seed, friction=5) for seed in (0, 1)])
    assert run_episode(cartpole_world(Plant(friction=5)), task, rng, policy).outcome().balanced
