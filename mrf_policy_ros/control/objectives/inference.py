"""The objective that some demonstrations show."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.objectives.alignment import KNOTS, resampled, spreads, time_warps
from mrf_policy_ros.control.objectives.interpretation import DIRECT, Interpretation
from mrf_policy_ros.control.objectives.labelling import STEP
from mrf_policy_ros.control.objectives.motion import Cycle, Path, channels
from mrf_policy_ros.control.objectives.objective import JointDemonstration, Objective, Rest
from mrf_policy_ros.control.objectives.statics import Statics
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.errors import InputError

_APART = 1.5  # tolerances by which held poses may differ from their mean, and still be one
_UNLIKE = (
    0.35  # of a route's extent, by which it strays from the mean of ones that are not the same
)
_AT_THE_START = 0.1, 0.025  # rad, and of a travel, within which a path is taken to begin there
_HARMONICS = 5
_LEAST_SHARE = 0.05  # of the liveliest joint's weight in a cycle, for one that hardly moves


def infer_objective(
    task: Task, shown: Sequence[JointDemonstration], kind: str | None = None, field: bool = True
) -> Objective:
    """`kind` overrides the guess. `field` false turns the Markov fields off, for comparisons."""
    statics = Statics(task)
    readings = [Interpretation(task, each, statics, field) for each in shown]
    for each in readings:
        if not each.moves:
            raise InputError(f"nothing moves in the demonstration {each.shown.name}")
    objective = _BUILDERS[kind or _common_kind(readings)](readings)
    goal = np.where(statics.wheels, np.nan, objective.goal)
    return replace(objective, goal=goal, shown=tuple(each.thinned() for each in shown))


def _common_kind(readings: Sequence[Interpretation]) -> str:
    kinds, task = {each.kind for each in readings}, readings[0].task
    ends = np.array([each.pose for each in readings])
    same_end = (np.abs(task.difference(ends, ends[0])) < 2 * _APART * task.tolerance).all()
    if "path" in kinds and "cycle" not in kinds and same_end and len(readings) > 1:
        # Detours that they do not share were not meant.
        detours = [each.detour(each.route) for each in readings]
        shared = readings[0].detour(_aligned(readings)[1].mean(axis=0))
        if max(detours) < 1.5:  # none comes back to its start
            is_meant = shared > max(DIRECT, 0.65 * np.mean(detours))
            return "path" if is_meant else "pose"
    if len(kinds) > 1:
        listed = ", ".join(f"{each.shown.name} shows a {each.kind}" for each in readings)
        raise InputError(
            f"the demonstrations disagree: {listed}. Leave some out, or say which is meant, as in "
            f"'objective: {readings[0].kind}'"
        )
    return kinds.pop()


def _rest(readings: Sequence[Interpretation]) -> Rest:
    """A driven joint that was held at different places may end anywhere."""
    task, poses = readings[0].task, np.array([each.pose for each in readings])
    offsets = task.difference(poses, poses[0])
    differs = (np.abs(offsets - offsets.mean(axis=0)) > _APART * task.tolerance).any(axis=0)
    mean = 1 + task.difference(poses[0] + offsets.mean(axis=0), np.ones(1))  # 0 and pi stay so
    if differs[task.passive].any() or (
        differs.any() and task.near(np.where(differs, task.start, mean), task.start)
    ):
        joint = int(np.argmax(differs * (1 + task.passive)))
        places = (
            f"{pose[joint]:.3g} in {each.shown.name}"
            for pose, each in zip(poses, readings, strict=True)
        )
        raise InputError(
            f"the demonstrations disagree: {task.joints[joint]} is held at {', '.join(places)}"
        )
    return Rest(np.where(differs, np.nan, readings[0].statics.nearest_equilibrium(mean)))


def _path(readings: Sequence[Interpretation]) -> Path:
    first, task = readings[0], readings[0].task
    ends = [each.pose if each.kind == "path" else each.route[-1] for each in readings]
    goal = first.statics.nearest_equilibrium(np.mean(ends, axis=0))
    times, routes = _aligned(readings)
    examples = np.array([channels(task, route, _has_load(first)) for route in routes])
    if _has_load(first) and len(readings) > 1:
        # A hand steers the load. A joystick steers the motors, and the swing was not meant.
        steady_times, steady = _aligned(readings, hanging=goal)
        others = np.array([channels(task, route, True) for route in steady])
        if others[..., -3:].var(axis=0).sum() < examples[..., -3:].var(axis=0).sum():
            times, routes, examples = steady_times, steady, others
    if not _are_alike(
        [channels(task, each.route, False) for each in readings],
        routes.mean(axis=0) / task.tolerance,
    ):
        names = ", ".join(each.shown.name for each in readings)
        raise InputError(f"the demonstrations disagree: {names} do not follow one path")
    poses = routes.mean(axis=0)
    if task.near(poses[0], task.start, *_AT_THE_START):
        poses += np.outer(np.exp(-((8 * times / times[-1]) ** 2)), task.start - poses[0])
    return Path(goal, times=times, poses=poses, spreads=spreads(examples, first.field))


def _are_alike(routes: Sequence[Floats], mean: Floats) -> bool:
    strays = (np.linalg.norm(route[::5, None] - mean, axis=2).min(axis=1).max() for route in routes)
    return max(strays) < _UNLIKE * max(np.linalg.norm(np.ptp(route, axis=0)) for route in routes)


def _cycle(readings: Sequence[Interpretation]) -> Cycle:
    first, task = readings[0], readings[0].task
    for each in readings:
        if not each.rounds:
            raise InputError(f"nothing repeats in {each.shown.name}: show three rounds or more")
    periods, rounds = zip(*(each for reading in readings for each in reading.rounds), strict=True)
    ramp = np.linspace(0, 1, KNOTS)[:, None]
    turns = 2 * np.pi * task.wraps * np.round((rounds[0][-1] - rounds[0][0]) / (2 * np.pi))
    examples = np.array([_in_phase(task, each, rounds[0], turns) for each in rounds])
    harmonics = np.fft.rfft((examples.mean(axis=0) - ramp * turns)[:-1], axis=0)[: _HARMONICS + 1]
    poses = np.fft.irfft(harmonics, KNOTS - 1, axis=0)
    poses = np.vstack([poses, poses[0]]) + ramp * turns
    # Rounds differ as much in a joint that hardly moves, but it is the others that were meant.
    ranges = np.ptp(poses, axis=0) / task.tolerance
    leeway = spreads(examples / task.tolerance, first.field)
    leeway = np.maximum(
        leeway,
        np.median(leeway[:, ranges.argmax()]) / np.maximum(ranges / ranges.max(), _LEAST_SHARE) / 2,
    )
    centre = first.statics.nearest_equilibrium(np.where(turns, task.start, poses[:-1].mean(axis=0)))
    return Cycle(centre, times=np.mean(periods) * ramp[:, 0], poses=poses, spreads=leeway)


def _in_phase(task: Task, poses: Floats, template: Floats, turns: Floats) -> Floats:
    """One round, shifted in time and by whole turns to match another."""
    twice = np.vstack([poses[:-1], poses + turns])
    shifted = np.array([twice[shift : shift + KNOTS] for shift in range(KNOTS - 1)])
    gaps = task.difference(shifted, template)
    return template + gaps[np.square(gaps / task.tolerance).sum(axis=(1, 2)).argmin()]


def _aligned(
    readings: Sequence[Interpretation], hanging: Floats | None = None
) -> tuple[Floats, Floats]:
    """The mean times (KNOTS,) at which common knots are passed, and each one's poses there.

    With `hanging`, the joints with no motor are taken to have stayed as they are in that pose.
    """
    first, routes = readings[0], [each.route for each in readings]
    if hanging is not None:
        routes = [np.where(first.task.passive, hanging, route) for route in routes]
    has_load = _has_load(first)
    compared = [channels(first.task, route, has_load)[:, -3 * has_load :] for route in routes]
    warps = time_warps(compared, first.field)
    times = np.mean(warps * STEP * np.array([[len(route) - 1] for route in routes]), axis=0)
    times = np.append(0, np.maximum(np.diff(times), times[-1] / KNOTS / 4).cumsum())
    return times, np.array([*map(resampled, routes, warps)])


def _has_load(reading: Interpretation) -> bool:
    return bool(reading.task.passive[-1] and not reading.is_balanced)


_BUILDERS = {"pose": _rest, "path": _path, "cycle": _cycle}
