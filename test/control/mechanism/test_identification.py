import numpy as np
import pytest

from mrf_policy_ros.control import Log, Task, fit
from mrf_policy_ros.control.log_file import read_log
from mrf_policy_ros.control.model.identification import identify
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel
from mrf_policy_ros.control.model.segments import select_segments
from mrf_policy_ros.control.policy import MechanismPolicy
from mrf_policy_ros.tasks.mechanisms import task_path
from support.mujoco_plant import MujocoPlant, cogging, friction_zone
from support.real_logs import prediction_error, real_task


def fitted(task, log):
    segments = select_segments(task, [log.episode(task)])
    return MechanismPolicy(task=task, fitted=identify(RigidBodyModel.from_urdf(task), segments))


def shoulder_maps(flaw):
    """The positions of the cells, and the friction and the load there."""
    task = Task.load(task_path("furuta"))
    log = Log(*MujocoPlant(task, seed=0, disturbance=flaw).run(fit(task, []).controller()))
    parameters = fitted(task, log).parameters()
    friction, load = parameters["shoulder_friction"], parameters["shoulder_bias"]
    return np.linspace(*parameters["shoulder_range"], len(load)), friction, load


def test_it_finds_the_plant_and_maps_nothing_where_there_is_nothing(learned):
    plant, _, policy = learned("pendubot", 0.01)
    model = policy.dynamics
    plant.reset()
    plant.step([0.0], dt=0.001)
    inertias = np.diag(np.linalg.inv(model.mobility(plant.positions[None])[0]))
    assert inertias == pytest.approx(plant.model.dof_M0[plant.order], rel=0.03)
    assert model.friction[0] == pytest.approx(plant.model.dof_frictionloss[0], rel=0.3)
    assert not model.load_map.any()
    assert not model.friction_map.any()
    ours, urdfs = policy.fitted.prediction_error
    assert (ours < urdfs / 5).all()


def test_cogging_becomes_a_map_of_loads():
    positions, friction, load = shoulder_maps(cogging)
    seen = np.abs(positions) < 0.7
    errors = load[seen] + [cogging([x], 0)[0] for x in positions[seen]]
    assert np.sqrt(np.mean(errors**2)) < 4e-4  # of the cogging's own 17e-4
    assert np.abs(errors).max() < 1e-3
    assert np.ptp(friction) == 0


def test_a_zone_that_rubs_becomes_a_map_of_friction():
    positions, friction, load = shoulder_maps(friction_zone)
    assert friction[(positions > 0.3) & (positions < 0.55)] == pytest.approx(0.0049, rel=0.25)
    assert friction[(positions > -0.7) & (positions < 0.1)].max() < 0.001
    assert not load.any()


@pytest.mark.parametrize("robot", ["pendubot", "acrobot"])
def test_one_real_run_predicts_another(public_data, tmp_path, robot):
    logs = public_data / "logs"
    task = real_task(logs, tmp_path)
    policy = fitted(task, read_log(logs / f"{robot}_ilqr_2.csv", task))
    assert prediction_error(policy, logs / f"{robot}_ilqr_1.csv") < 0.06
