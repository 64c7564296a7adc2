"""Tasks that are shown by scripted demonstrations, with a measure of how well each is done."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import yaml
from scipy.spatial import KDTree

from mrf_policy_ros.control import Log, Task, fit
from mrf_policy_ros.robots.kinematics import link_poses
from mrf_policy_ros.robots.writer import urdf_text
from support.demonstrator import lift, polyline, sway, trace, write_csv
from support.driven_rigs import named_plant
from support.drives import Servo
from support.mujoco_plant import MujocoPlant, holds
from support.other_mechanisms import named_task


@dataclass
class Case:
    task: Task
    measure: Callable  # of an episode's times and positions, giving named figures
    drives: dict | None = None
    scripts: tuple = ()  # the times, the positions and perhaps the commands of each demonstration

    def plant(self, seed):
        return MujocoPlant(self.task, seed, drives=self.drives)


def shown(folder, told, scripts, **keys):
    """The task `told`, loaded from a file that has demonstrations in place of its goal."""
    (folder / "shown.urdf").write_text(urdf_text(told.robot))
    names = [write_csv(folder / f"{k}.csv", told, *script).name for k, script in enumerate(scripts)]
    saved = told.as_dict()
    limits = [[end if np.isfinite(end) else None for end in row] for row in saved["limits"]]
    speeds = [speed if np.isfinite(speed) else None for speed in saved["speed_limits"]]
    entries = {"urdf": "shown.urdf", "actuators": saved["actuators"], "demonstrations": names}
    for key, values in (("start", saved["start"]), ("limits", limits), ("speed_limits", speeds)):
        entries[key] = dict(zip(told.joints, values, strict=True))
    (folder / "shown.yaml").write_text(yaml.safe_dump(entries | keys, sort_keys=False))
    return Task.load(folder / "shown.yaml")


def learned(case, seed, episodes=2):
    """The policy, the plant, and the record of one more episode."""
    task, logs = case.task, []
    plant, policy = case.plant(seed), fit(task, logs, seed)
    for _ in range(episodes):
        plant.reset()
        logs.append(Log(*plant.run(policy.controller())))
        policy = fit(task, logs, seed, policy)
    plant.reset()
    return policy, plant, plant.run(policy.controller())


def pose(name, folder, seed):
    told, rng = named_task(name, folder), np.random.default_rng(seed)
    task = shown(folder, told, [lift(told, told.goal_pose, rng)])
    return Case(task, lambda times, positions: {"held": holds(told, times, positions)})


def swing(times, angles):
    """Its amplitude and its period."""
    angles = angles - (angles.max() + angles.min()) / 2
    crossings = times[1:][(angles[1:] > 0) & (angles[:-1] <= 0)]
    return angles.max(), np.diff(crossings).mean() if len(crossings) > 1 else np.inf


def swing_errors(task, joint, amplitude, period, times, positions):
    """Relative, over the part of the episode that is judged, or two rounds and a half."""
    late = times > min(task.hold_from, times[-1] - 2.5 * period)
    errors = np.abs(np.divide(swing(times[late], positions[late, joint]), (amplitude, period)) - 1)
    return dict(zip(("amplitude", "period"), errors, strict=True))


WEAK = {"pivot": 0.75}  # a quarter of what would lift the pendulum


def weak_swing(folder, seed):
    """The hand's period is about the URDF's own."""
    rng = np.random.default_rng(seed)
    told, period = named_task("weak_pendulum", folder), 1.69 * rng.uniform(0.97, 1.03)
    task = shown(folder, told, [sway(told, [0], [2.0], period, rng)], actuators=WEAK)
    return Case(task, partial(swing_errors, task, 0, 2.0, period))


def joystick_swing(folder, seed):
    """A scripted joystick pushes along the swing, harder the further its last was from 2 rad."""
    told, rng = named_task("weak_pendulum", folder), np.random.default_rng(seed)
    plant, rows, reached = MujocoPlant(told, seed), [], 0.0
    for step in range(1800):
        (angle,), (speed,) = plant.positions, plant.velocities
        reached = abs(angle) if abs(speed) < 0.15 else reached
        push = np.clip(0.03 + 0.4 * (2 - reached), -0.6, 0.6) + 0.05 * rng.normal()
        rows.append(
            (plant.time, plant.readings(), [np.copysign(1, speed + 0.02) * push * (step > 50)])
        )
        plant.step(np.array(rows[-1][2]))
    script = tuple(map(np.array, zip(*rows, strict=True)))
    task = shown(folder, told, [script], actuators=WEAK)
    amplitude, period = swing(script[0][1000:], script[1][1000:, 0])
    return Case(task, partial(swing_errors, task, 0, amplitude, period), scripts=(script,))


def upright_sway(folder, seed):
    told, rng = named_task("furuta", folder), np.random.default_rng(seed)
    amplitude, period = rng.uniform(0.3, 0.8), rng.uniform(1.2, 3)
    task = shown(folder, told, [sway(told, [0, np.pi + 0.05], [amplitude, 0], period, rng)])

    def measure(times, positions):
        if np.cos(positions[times > task.hold_from, 1]).max() > -0.9:
            return {"amplitude": np.inf, "period": np.inf}
        return swing_errors(task, 0, amplitude, period, times, positions)

    return Case(task, measure)


def tip(task, positions):
    link = task.robot.links[-1]
    return (link_poses(task.robot, positions)[link.name] @ np.append(link.inertial.centre, 1))[
        :, :3
    ]


def route_errors(task, route, times, positions):
    """In m: the furthest off the route, its part most widely missed, the last second's motion."""
    places = tip(task, positions)
    distances = np.linalg.norm(places[:, None] - tip(task, route), axis=2)
    motion = np.linalg.norm(np.ptp(places[times > times[-1] - 1], axis=0))
    return {
        "off": distances.min(axis=1).max(),
        "missed": distances.min(axis=0).max(),
        "motion": motion,
    }


def corner(told, rng):
    x, y = rng.uniform(0.2, 0.5), rng.uniform(0.1, 0.3)
    return np.array([told.start, [x, -0.3, 0, 0], [x, y, 0, 0]])


def crane_corner(folder, seed):
    """By hand, with the load hanging straight all the way, as no motor could carry it."""
    told, rng = named_task("crane", folder), np.random.default_rng(seed)
    corners = corner(told, rng)
    scripts = [trace(told, corners, rng.uniform(3, 6), rng, [0, 0.1, 0.05]) for _ in range(3)]
    task = shown(folder, told, scripts)
    return Case(task, partial(route_errors, task, polyline(corners)))


def joystick_crane(folder, seed):
    """A scripted joystick drives the trolley round the corner, and lets the load swing."""
    told, rng = named_task("crane", folder), np.random.default_rng(seed)
    corners, plant, scripts = corner(told, rng), MujocoPlant(told, seed), []
    for _ in range(3):
        times, wanted = trace(told, corners, rng.uniform(4, 7), rng, [0, 0.1, 0.05])
        plant.reset()
        rows = []
        for pose in wanted:
            push = told.effort_limits * (4 * (pose - plant.positions) - plant.velocities)[:2]
            rows.append((plant.readings(), push.clip(-told.effort_limits, told.effort_limits)))
            plant.step(rows[-1][1])
        scripts.append((times, *map(np.array, zip(*rows, strict=True))))
    task = shown(folder, told, scripts)
    return Case(task, partial(route_errors, task, polyline(corners)), scripts=tuple(scripts))


def servo_shape(folder, seed):
    """Drawn with the arm limp. Its servos sag by a tenth of a radian or more."""
    told, rng = named_plant("servo_arm", folder).task, np.random.default_rng(seed)
    corners = np.array([[0, 0], [0.9, 0.1], [1.1, 1.0], [0.2, 1.3], [0.4, 0.5]])
    corners[1:] += 0.15 * rng.normal(size=(4, 2))
    scripts = [trace(told, corners, seconds, rng, [0, *[0.05] * 4]) for seconds in (3, 4, 5.5)]
    task = shown(folder, told, scripts)
    slack = {
        name: Servo(rng.uniform(10, 16), most, backlash=0.01, rotor=3)
        for name, most in (("shoulder", 1.0), ("elbow", 0.6))
    }
    return Case(task, partial(route_errors, task, polyline(corners)), slack, tuple(scripts))


class Replay:
    """Sends a demonstration's positions as commands."""

    def __init__(self, case):
        self._times, self._positions = case.scripts[1]

    def step(self, time, _):
        return self._positions[min(self._times.searchsorted(time), len(self._times) - 1)]


class Clone:
    """Behaviour cloning: the mean command at the nearest states in the demonstrations."""

    def __init__(self, case):
        rows = [(self._states(times, positions), sent) for times, positions, sent in case.scripts]
        states, self._commands = map(np.vstack, zip(*rows, strict=True))
        # Idle rows, with no command, would teach it never to start.
        acting = np.abs(self._commands).max(axis=1) > 0
        self._units, self._commands = states.std(axis=0), self._commands[acting]
        self._tree, self._seen = KDTree(states[acting] / self._units), []

    def step(self, time, positions):
        self._seen = [*self._seen[-3:], (time, positions)]
        state = self._states(*map(np.array, zip(*self._seen, strict=True)))[-1]
        return self._commands[self._tree.query(state / self._units, 10)[1]].mean(axis=0)

    @staticmethod
    def _states(times, positions):
        earlier = np.maximum(np.arange(len(times)) - 3, 0)
        speeds = (positions - positions[earlier]) / (times - times[earlier] + 1e-9)[:, None]
        return np.hstack([positions, speeds])


POSED = "furuta", "pendubot", "acrobot", "two_poles_on_a_cart", "reaction_wheel"
MOTIONS = weak_swing, joystick_swing, upright_sway, servo_shape, crane_corner, joystick_crane
CASES = {f"{name}_pose": partial(pose, name) for name in POSED}
CASES |= {case.__name__: case for case in MOTIONS}
BASELINES = {"servo_shape": Replay, "joystick_swing": Clone, "joystick_crane": Clone}
