"""Translates the simulated cart-pole's parameters into a robot and its disturbances."""

from dataclasses import replace

import numpy as np

from mrf_policy_ros.robots.robot import Shape
from mrf_policy_ros.sim.plants.settings import Imperfections, Plant
from mrf_policy_ros.sim.plants.world import Disturbances, PlantWorld
from mrf_policy_ros.tasks.cartpole.robot import Sizes, cartpole_robot
from mrf_policy_ros.tasks.cartpole.settings import CartPole

_ROUGH = np.array([0.8, 0.2, 0.2, 1])


def cartpole_world(plant: Plant, gui: bool = False) -> PlantWorld:
    end = plant.track_half_length
    task = CartPole(track_half_length=end).task()
    robot = cartpole_robot(task.joints, Sizes(*(getattr(plant, n) for n in Sizes._fields)), end)
    (track, *moving), (low, high) = (
        robot.links,
        np.clip([plant.friction_start, plant.friction_end], -end, end),
    )
    if plant.friction and high > low:
        place = np.eye(4)
        place[0, 3] = (low + high) / 2
        zone = Shape("box", place, np.array([high - low, 0.04 * end, 0.04 * end]), color=_ROUGH)
        robot = replace(robot, links=(replace(track, visuals=(*track.visuals, zone)), *moving))
    exact = Imperfections(0, 0, 0, delay=plant.delay, encoder_steps=0)
    noise = Disturbances(
        plant.force_noise, plant.start_noise, plant.sensor_noise, plant.friction_at
    )
    return PlantWorld(replace(task, robot=robot), exact, np.random.default_rng(0), gui, noise)
