"""Runs of DFKI's real double pendulum and of a real Qube, from the public data's `logs`."""

import numpy as np
from scipy.signal import savgol_filter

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


def qube_task(logs, folder, actuator="{command: voltage, limit: 10}"):
    (folder / "qube.yaml").write_text(
        f"urdf: {logs / 'qube.urdf'}\nactuators: {{arm: {actuator}}}\n"
        "goal: {arm: 0, pendulum: 3.14159}"
    )
    return Task.load(folder / "qube.yaml")


def qube_errors(policy, path, ahead=0.1):
    """In rad, the mean over both joints: of the model, and of assuming constant speeds.

    Speeds are the slopes of parabolas through the 40 ms about each window's start.
    """
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    times, positions, volts = table[:, 0], table[:, 1:3], table[:, 3:]
    speeds = savgol_filter(positions, 21, 2, deriv=1, delta=times[1] - times[0], axis=0)
    errors = []
    for start in np.arange(1, times[-1] - ahead, ahead):
        first, last = np.searchsorted(times, [start, start + ahead])
        rows, moved = slice(first, last + 1), positions[last] - positions[first]
        end = policy.simulate(positions[first], speeds[first], times[rows], volts[rows])[-1]
        errors.append([end - positions[last], moved - ahead * speeds[first]])
    return np.abs(errors).mean(axis=(0, 2))
