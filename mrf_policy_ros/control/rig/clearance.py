"""Refuses a task in which a rig could strike itself. Neither the plan nor the brake knows links."""

import logging
from pathlib import Path

import numpy as np

from mrf_policy_ros.control.task import Task
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.robots.robot import Robot
from mrf_policy_ros.robots.self_collision import Hull, Pair, SelfCollisions

_log = logging.getLogger(__name__)


def check_clearance(task: Task) -> None:
    """The driven joints go anywhere within their limits; the others are at the start or the goal.

    A contact that needs a passive joint to be elsewhere is only warned of.
    """
    search = SelfCollisions(task.robot, _hulls(task.robot))
    ignored = set(map(frozenset, task.ignored_collisions))
    reach = task.start[:, None] + np.outer(task.travel / 2, [-1, 1])
    low, high = np.where(np.isfinite(task.limits), task.limits, reach).T
    rests = np.unique([task.start, np.where(np.isnan(task.goal), task.start, task.goal)], axis=0)
    boxes = [[np.where(task.passive, rest, end) for end in (low, high)] for rest in rests]
    contacts: dict[Pair, str] = {}
    for pair in (pair for pair in search.pairs(task.start) if frozenset(pair) not in ignored):
        poses = (search.contact(pair, *box) for box in boxes)
        if (pose := next((each for each in poses if each is not None), None)) is not None:
            at = ", ".join(f"{name} {q:.2f}" for name, q in zip(task.joints, pose, strict=True))
            contacts[pair] = f"{pair[0]} and {pair[1]} (at {at})"
        elif task.passive.any() and search.contact(pair, low, high) is not None:
            _log.warning(f"warning: the links {pair[0]} and {pair[1]} can swing into each other")
    if contacts:
        listed = ", ".join(f"[{a}, {b}]" for a, b in (*task.ignored_collisions, *contacts))
        raise InputError(
            f"within the limits, these links can collide: {'; '.join(contacts.values())}. Narrow "
            f"the task's limits or, if they cannot really meet, set `ignore_collisions: [{listed}]`"
        )


def _hulls(robot: Robot) -> dict[str, list[Hull]]:
    hulls: dict[str, list[Hull]] = {}
    for link in robot.links:
        for shape in link.collisions:
            if shape.kind == "mesh" and not Path(shape.mesh).is_file():
                _log.warning(f"warning: {link.name} is not checked for collisions: no {shape.mesh}")
            elif shape.size.all():
                hulls.setdefault(link.name, []).append(Hull.of(shape))
    return hulls
