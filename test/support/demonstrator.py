"""A scripted demonstrator. It moves joints as a hand would: unevenly, with tremor and idle time.

Each script returns times and positions, and shares no code with what interprets them.
"""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

DT = 0.01
SCRIPTED = "furuta", "pendubot", "cartpole", "crane", "two_link_arm", "weak_pendulum"


def eased(count, rng):
    """From 0 to 1, starting and ending at rest, at an uneven pace."""
    t = np.linspace(0, 1, count)
    speeds = (t * (1 - t)) ** rng.uniform(0.7, 2) * np.exp(
        0.25 * drift(count, 1, rng, count / 8)[:, 0]
    )
    return np.cumsum(speeds) / speeds.sum()


def drift(count, columns, rng, width):
    noise = gaussian_filter1d(rng.normal(size=(count, columns)), width, axis=0, mode="wrap")
    return (noise - noise.mean(axis=0)) / noise.std(axis=0)


def finished(task, rng, *parts, tremor=0.04):
    """With idle time at both ends. `tremor` is a share of the task's tolerance."""
    before, after = (round(rng.uniform(0.3, 2.0) / DT) for _ in range(2))
    moving = np.vstack(parts)
    positions = np.vstack(
        [np.tile(moving[0], (before, 1)), moving, np.tile(moving[-1], (after, 1))]
    )
    times, shape = DT * np.arange(len(positions)), positions.shape
    shake = np.sin(np.outer(times, rng.uniform(40, 65, shape[1]))) + 0.7 * drift(*shape, rng, 40)
    return times, positions + tremor * task.tolerance * shake


def line(start, end, seconds, rng, wander=0.04):
    shares = eased(round(seconds / DT), rng)[:, None]
    bulge = (
        wander * np.abs(end - start).max() * rng.normal(size=len(start)) * np.sin(np.pi * shares)
    )
    return start + shares * (end - start) + bulge * (end != start)


def lift(task, pose, rng, off=0.05, ending=None):
    """To a pose, `off` rad from it in each passive joint. Then it may be lowered or dropped."""
    pose = np.array(pose, float) + off * task.passive * rng.choice([-1, 1], len(pose))
    parts = [
        line(task.start, pose, rng.uniform(1.2, 3), rng),
        np.tile(pose, (rng.integers(200, 300), 1)),
    ]
    if ending == "lowered":
        parts.append(line(pose, task.start, rng.uniform(1.2, 3), rng))
    if ending == "dropped":
        t = DT * np.arange(600)[:, None]
        parts.append(task.start + (pose - task.start) * np.exp(-0.5 * t) * np.cos(5 * t))
    return finished(task, rng, *parts)


def sway(task, centre, amplitudes, period, rng, rounds=5, phases=0.0):
    """About a centre, to which it is first lifted. Each round differs by a few percent."""
    count = round((rounds + 2) * period / DT)
    width = period / DT
    angles = np.cumsum(2 * np.pi * DT / period * (1 + 0.03 * drift(count, 1, rng, width)), axis=0)
    t = DT * np.arange(count)[:, None] / period
    sizes = np.clip(np.minimum(t, rounds + 2 - t), 0, 1) * (1 + 0.025 * drift(count, 1, rng, width))
    centre = np.array(centre, float)
    swings = centre + sizes * np.array(amplitudes) * np.sin(angles + phases)
    way_there = [line(task.start, centre, 2, rng)] if (centre != task.start).any() else []
    return finished(task, rng, *way_there, swings)


def trace(task, corners, seconds, rng, scatter=0.05, rounding=0.03):
    """Through poses in order. `scatter` is in tolerances: one for all, or one for each pose."""
    corners = np.array(corners, float)
    corners = (
        corners
        + np.reshape(scatter, (-1, 1))
        * task.tolerance
        * rng.normal(size=corners.shape)
        * ~task.passive
    )
    route = polyline(corners, rounding)
    shares = eased(round(seconds / DT), rng)
    return finished(task, rng, CubicSpline(np.linspace(0, 1, len(route)), route)(shares))


def polyline(corners, rounding=0.03, count=400):
    """Evenly spaced, with its corners rounded over a share of its length."""
    lengths = np.append(0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum())
    along = np.linspace(0, lengths[-1], count)
    route = np.column_stack([np.interp(along, lengths, column) for column in corners.T])
    padded = np.pad(route, ((count - 1, count - 1), (0, 0)), "reflect", reflect_type="odd")
    return gaussian_filter1d(padded, rounding * count, axis=0)[count - 1 : 2 * count - 1]


def write_csv(path, task, times, positions, commands=None):
    names = ["time", *(f"{joint}_position" for joint in task.joints)]
    columns = [times, positions]
    if commands is not None:
        names += [f"{joint}_command" for joint in task.actuators]
        columns.append(commands)
    np.savetxt(path, np.column_stack(columns), "%.6f", ",", header=",".join(names), comments="")
    return path


def random_demonstration(tasks, kind, rng):
    """One of `tasks`, which are those of SCRIPTED by name, and a script for it."""
    names = {"pose": list(tasks), "path": ["crane", "two_link_arm"], "cycle": list(tasks)}[kind]
    task = tasks[name := str(rng.choice(names))]
    reach = np.minimum(task.travel / 3, 1.5) * ~task.passive
    if kind == "pose":
        pose = np.where(np.isnan(task.goal), rng.uniform(-0.3, 0.3), task.goal)
        if name in ("crane", "two_link_arm"):
            pose = rng.choice([-1, 1], len(pose)) * rng.uniform(0.5, 1, len(pose)) * reach
            pose = np.where(np.abs(pose - task.start) < 2 * task.tolerance, -pose, pose)
        endings = [None, None, "lowered"] + ["dropped"] * (name != "crane")
        return task, lift(
            task, pose, rng, 0.05 * (name != "crane"), endings[rng.integers(len(endings))]
        )
    if kind == "path":
        angles = rng.uniform(0, 7) + np.linspace(0, 2 * np.pi, rng.integers(4, 7))
        corners = np.zeros((len(angles), len(reach)))
        corners[:, :2] = (
            rng.uniform(0.4, 0.9) * reach[:2] * np.column_stack([np.cos(angles), np.sin(angles)])
        )
        return task, trace(
            task, corners[: rng.integers(3, len(corners) + 1)], rng.uniform(3, 8), rng
        )
    centre, amplitudes = task.start, rng.uniform(0.25, 0.6, len(reach)) * reach
    if name in ("furuta", "cartpole") and rng.random() < 0.6:
        centre = task.goal_pose
    elif name in ("furuta", "cartpole", "weak_pendulum"):
        amplitudes = np.append(0.1 * amplitudes[:-1], rng.uniform(0.6, 2.2))
    phases = rng.uniform(0, 7, len(reach))
    return task, sway(
        task, centre, amplitudes, rng.uniform(0.9, 3), rng, rng.integers(3, 8), phases
    )
