import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

from mrf_policy_ros.control import Task
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel
from mrf_policy_ros.control.model.scales import Scales
from mrf_policy_ros.control.planners.trajectory.regulator import Regulation
from mrf_policy_ros.tasks.mechanisms import task_path


@pytest.mark.parametrize("name", ["double_cartpole", "crane"])
def test_the_backward_pass_agrees_with_the_riccati_equation(name):
    scales = Scales(RigidBodyModel.from_urdf(Task.load(task_path(name))))
    weights, goal, dt, size = Regulation(1, 1, 0.5), scales.goal, 0.01, len(scales.goal.state)
    point = np.append(goal.state, goal.efforts)
    nudged = np.vstack([point, point + 1e-6 * np.eye(len(point))])
    ends = scales.model.smooth.step(nudged[:, :size], nudged[:, size:], dt).states
    a, b = np.split((ends[1:] - ends[0]).T / 1e-6, [size], axis=1)
    record = weights.record(scales, goal, dt)[0]
    q, r = np.diag(record["state"][:size]), np.diag(record["effort"][: b.shape[1]])
    value = solve_discrete_are(a, b, q, r)
    gains = -np.linalg.solve(r + b.T @ value @ b, b.T @ value @ a)
    assert weights.steady(scales, goal, dt).gains == pytest.approx(gains, rel=0.01, abs=0.01)
