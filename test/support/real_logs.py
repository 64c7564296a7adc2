"""Runs of DFKI's real double pendulum, from the `logs` folder of the public data."""

import numpy as np

from mrf_policy_ros.control import Task

AHEAD, SWING_UP = 0.3, 4.0  # s


def real_task(logs, folder):
    """Both joints have motors, and turn freely."""
    (folder / "real.yaml").write_text(
        f"urdf: {logs / 'double_pendulum.urdf'}\nactuators: {{Joint1: 6, Joint2: 6}}\n"
        "goal: {Joint1: 3.14159, Joint2: 0}\nlimits: {Joint1: null, Joint2: null}"
    )
    return Task.load(folder / "real.yaml")


def prediction_error(policy, path):
    """In rad: the mean over both joints, at the end of windows that start every 0.1 s."""
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    times, positions, velocities, efforts = table[:, 0], *np.split(table[:, 1:], 3, axis=1)
    errors = []
    for start in np.arange(0, SWING_UP - AHEAD, 0.1):
        first, last = np.searchsorted(times, [start, start + AHEAD])
        rows = slice(first, last + 1)
        ahead = policy.simulate(positions[first], velocities[first], times[rows], efforts[rows])
        errors.append(np.abs(ahead[-1] - positions[last]))
    return np.mean(errors)
