"""The built-in cart-pole URDF, resized, and the sizes that a model of it implies."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from mrf_policy_ros.control.model.batched import BatchedModel
from mrf_policy_ros.robots.robot import Link, Robot
from mrf_policy_ros.robots.urdf import read_urdf
from mrf_policy_ros.tasks.mechanisms import task_path


class Sizes(NamedTuple):
    """A cart with a point mass on a rod. Any rigid pole is equivalent to one such."""

    cart_mass: float  # kg
    pole_mass: float  # kg
    pole_length: float  # m
    cart_damping: float = 0.0  # N s/m
    pole_damping: float = 0.0  # 1/s

    @classmethod
    def guessed(cls, max_force: float) -> "Sizes":
        """The URDF's, with masses that full force accelerates as it does the URDF's own."""
        urdf = _urdf()
        cart, pole = (link.inertial for link in urdf.links[1:])
        assert cart and pole
        scale = max_force / urdf.joints[0].effort_limit
        return cls(scale * cart.mass, scale * pole.mass, pole.centre[2].item())

    @classmethod
    def of(cls, model: BatchedModel) -> "Sizes":
        total, inertia = model.series[[0, 2], 0].tolist()
        moment = max(np.hypot(*model.series[1, 1:3]).item(), 1e-9)
        pole, (cart_damping, pole_damping, _) = moment**2 / inertia, model.losses.tolist()
        return cls(total - pole, pole, inertia / moment, cart_damping, pole_damping / inertia)


def cartpole_robot(joints: tuple[str, ...], sizes: Sizes, track_half_length: float) -> Robot:
    urdf, guess = _urdf(), Sizes.guessed(_urdf().joints[0].effort_limit)
    (track, cart, pole), (slider, hinge) = urdf.links, urdf.joints
    links = (
        _scaled(track, 1.0, track_half_length / slider.upper),
        _scaled(cart, sizes.cart_mass / guess.cart_mass, sizes.pole_length / guess.pole_length),
        _scaled(pole, sizes.pole_mass / guess.pole_mass, sizes.pole_length / guess.pole_length),
    )
    hinge_damping = sizes.pole_damping * sizes.pole_mass * sizes.pole_length**2
    slider = replace(slider, name=joints[0], damping=sizes.cart_damping)
    slider = replace(slider, lower=-track_half_length, upper=track_half_length)
    return Robot(urdf.name, links, (slider, replace(hinge, name=joints[1], damping=hinge_damping)))


@cache
def _urdf() -> Robot:
    return read_urdf(task_path("cartpole").with_suffix(".urdf"))


def _scaled(link: Link, mass: float, length: float) -> Link:
    stretch = np.ones((4, 4))
    stretch[:3, 3] = length
    visuals = (replace(v, origin=stretch * v.origin, size=length * v.size) for v in link.visuals)
    inertial = link.inertial and replace(
        link.inertial,
        mass=mass * link.inertial.mass,
        centre=length * link.inertial.centre,
        inertia=mass * length**2 * link.inertial.inertia,
    )
    return replace(link, inertial=inertial, visuals=tuple(visuals))
