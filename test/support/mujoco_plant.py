"""Any task's mechanism in MuJoCo, unlike its URDF: a plant that no learner was written against."""

import re
from collections import deque
from copy import copy

import mujoco
import numpy as np

from mrf_policy_ros.robots.inertia import with_guessed_inertias
from mrf_policy_ros.robots.kinematics import gravity_efforts
from mrf_policy_ros.robots.writer import urdf_text

# A good one's dry friction where the URDF gives none, as a share of the most that gravity asks.
BEARING = 0.002
MOTOR = 0.01  # a motor's, as a share of its largest effort
SLIDER_STEP = 1e-4  # m


def mujoco_model(robot):
    """With its springs, and a stiff equality for each mimic joint."""
    spec = mujoco.MjSpec.from_string(re.sub("<mimic.*?/>", "", urdf_text(robot)))
    for each in robot.followers:
        equality = spec.add_equality(
            type=mujoco.mjtEq.mjEQ_JOINT,
            name1=each.name,
            name2=each.mimic.joint,
            solref=[0.002, 1],
            solimp=[0.999, 0.999, 0.001, 0.5, 2],
        )
        equality.data[:2] = each.mimic.offset, each.mimic.multiplier
    model = spec.compile()
    for each in (*robot.movable, *robot.followers):
        index = model.joint(each.name).id
        model.jnt_stiffness[index], model.qpos_spring[index] = each.stiffness, each.spring_rest
        model.jnt_limited[index] &= not each.mimic
    return model


class MujocoPlant:
    """Masses are wrong by 0.6 to 1.5 times, centres by 20% and inertias by 0.5 to 2 times.

    Nothing stops a joint at its limit, unless `end_stops`; `passed_limit` tells if one did pass.
    `drives` maps joints to those of drives.py; the others take an effort, times `gain`.
    `disturbance(positions, velocities)` adds efforts. Coordinates are the task's, with no wiring.
    """

    def __init__(
        self,
        task,
        seed,
        delay=0.01,
        encoder_steps=2048,
        end_stops=False,
        disturbance=None,
        motor=MOTOR,
        gain=1.0,
        drives=None,
    ):
        self.task, self.delay, self.disturbance, self.gain = task, delay, disturbance, gain
        self.resolution = np.where(task.sliders, SLIDER_STEP, 2 * np.pi / encoder_steps)
        robot = with_guessed_inertias(task.robot)
        self.model = model = mujoco_model(robot)
        self.data = mujoco.MjData(model)
        self.order = order = np.array([model.joint(name).id for name in task.joints])
        model.opt.timestep = 0.001
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
        model.jnt_limited[order] = end_stops & np.isfinite(task.limits).all(axis=1)
        model.jnt_range[order] = np.nan_to_num(task.limits)

        rng = np.random.default_rng(seed)
        bodies = model.nbody
        model.body_mass *= rng.uniform(0.6, 1.5, bodies)
        model.body_ipos *= rng.uniform(0.8, 1.2, (bodies, 1))
        model.body_inertia *= 2 ** rng.uniform(-1, 1, (bodies, 1))
        poses = rng.uniform(-np.pi, np.pi, (50, len(order)))
        friction = BEARING * np.abs(gravity_efforts(robot, poses)).max(axis=0)
        stated = np.array([joint.friction for joint in robot.movable])
        friction = np.where(stated > 0, stated, friction)
        self.drives = {
            task.joints.index(name): copy(drive) for name, drive in (drives or {}).items()
        }
        self._limits = task.command_bounds[:, 1]
        ratings = [
            self.drives[j].rating if j in self.drives else limit
            for j, limit in zip(task.driven, self._limits, strict=True)
        ]
        friction[task.driven] = motor * np.array(ratings) * min(gain, 1)
        model.dof_frictionloss[order] = friction * rng.uniform(0.5, 1.5, len(order))
        model.dof_damping[order] = friction * rng.uniform(0.1, 0.5, len(order))
        mujoco.mj_setConst(model, self.data)
        for joint, drive in self.drives.items():
            model.dof_armature[order[joint]] = drive.fit_to(1 / model.dof_invweight0[order[joint]])
        mujoco.mj_setConst(model, self.data)
        self.reset()

    def reset(self):
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[self.order] = self.task.start
        for each in self.task.robot.followers:
            leader = self.data.joint(each.mimic.joint).qpos
            self.data.joint(each.name).qpos = each.mimic.multiplier * leader + each.mimic.offset
        self.passed_limit = False
        for joint, drive in self.drives.items():
            drive.reset(self.task.start[joint])
        self._in_flight = deque()

    @property
    def time(self):
        return self.data.time

    @property
    def positions(self):
        return self.data.qpos[self.order]

    @property
    def velocities(self):
        return self.data.qvel[self.order]

    @property
    def lost_steps(self):
        return any(drive.lost_steps for drive in self.drives.values())

    def readings(self):
        return np.round(self.positions / self.resolution) * self.resolution

    def knock(self, joint, speed):
        self.data.qvel[self.order[joint]] += speed

    def step(self, commands, dt=None):
        """Sends the commands, and lets `dt` pass, by default a control period."""
        task, tick = self.task, self.model.opt.timestep
        applied = np.zeros(len(self.order))
        applied[task.driven] = self.gain * np.clip(commands, -self._limits, self._limits)
        now = round(self.time / tick)
        end = now + round((dt or task.control_period) / tick)
        self._in_flight.append((now + round(self.delay / tick), applied))
        while now < end:
            while len(self._in_flight) > 1 and self._in_flight[1][0] <= now:
                self._in_flight.popleft()
            until = min([end, *(due for due, _ in self._in_flight if due > now)])
            acting = self._in_flight[0][1] * (self._in_flight[0][0] <= now)
            for joint, drive in self.drives.items():
                if self._in_flight[0][0] <= now:
                    drive.command = acting[joint]
                place = self.order[joint]
                until, acting[joint] = (
                    now + 1,
                    drive.effort(self.data.qpos[place], self.data.qvel[place]),
                )
            if self.disturbance:
                until, acting = now + 1, acting + self.disturbance(self.positions, self.velocities)
            self.data.qfrc_applied[self.order] = acting
            mujoco.mj_step(self.model, self.data, until - now)
            now = until
        low, high = task.limits.T
        outside = (self.positions < low) | (self.positions > high)
        self.passed_limit |= bool((outside | (np.abs(self.velocities) > task.speed_limits)).any())

    def run(self, controller, duration=None):
        """Controls it from where it is. Returns the times, readings and efforts, a row a step."""
        rows = []
        for _ in range(round((duration or self.task.episode_duration) / self.task.control_period)):
            time, readings = self.time, self.readings()
            rows.append((time, readings, controller.step(time, readings)))
            self.step(rows[-1][2])
        return tuple(map(np.array, zip(*rows, strict=True)))


def holds(task, times, positions):
    """Whether it is at the goal for as long as the end of an episode asks."""
    late = times >= times[-1] - (task.episode_duration - task.hold_from)
    return bool(task.at_goal(positions[late]).all())


def cogging(positions, _):
    """For the Furuta pendulum: 8% of its motor's limit, twelve times a turn."""
    return np.array([0.0024 * np.sin(12 * positions[0]), 0.0])


def friction_zone(positions, velocities):
    """For the Furuta pendulum: 15% of its motor's limit, where the arm rubs."""
    return np.array([-0.0045 * (0.2 < positions[0] < 0.7) * np.tanh(velocities[0] / 0.1), 0.0])


FLAWS = {"cogging": cogging, "friction zone": friction_zone}
