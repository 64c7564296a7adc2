"""Draws a hand's model over the meshes that it was measured from."""

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.robots.meshes import solid_shapes, triangles

_MESH, _MODEL = "#b9bec7", "#e8590c"


def plot_hand(arm: Arm) -> Figure:
    """A jaw, open and shut from the front, and from the side. Lengths are in mm."""
    hand, figure = arm.hand, Figure(figsize=(12, 5.5), layout="constrained")
    links = [
        each for each in arm.robot.links if arm.chain.movable[-1] in arm.robot.chain(each.name)
    ]
    meshes = [(it.name, *triangles(shape)) for it in links for shape in solid_shapes(it)]
    views = {"open": (0, 1), "shut": (hand.sweep_end, 1), "from the side": (0, 0)}
    panels = figure.subplots(1, 3)
    for axes, (title, (joint, across)) in zip(panels, views.items(), strict=True):
        poses = arm.link_poses(arm.home, arm.gripper.positions(joint))
        for name, vertices, faces in meshes:
            pose = np.linalg.solve(arm.hand_pose(arm.home), poses[name])
            flat = 1000 * (vertices @ pose[:3, :3].T + pose[:3, 3])[:, [across, 2]]
            axes.add_collection(PolyCollection(flat[faces], color=_MESH, linewidth=0.3))
        (reach, tips), shift = hand.finger_profile(joint)[-1], hand.fixed_finger * joint * across
        middles = [shift - reach, shift + reach] if across else [0]
        half = hand.finger_radius if across else hand.finger_width / 2
        boxes = [(at - half, hand.palm_height, 2 * half, tips - hand.palm_height) for at in middles]
        boxes.append((-hand.palm_radius, 0, 2 * hand.palm_radius, hand.palm_height))
        for x, z, width, height in 1000 * np.array(boxes):
            axes.add_patch(Rectangle((x, z), width, height, fill=False, color=_MODEL, linewidth=2))
        axes.plot(1000 * shift, 1000 * hand.standoff, "+", color=_MODEL, markersize=12)
        axes.set(title=title, xlabel=f"{'xy'[across]} (mm)", aspect="equal")
        axes.autoscale()
    panels[0].set_ylabel("z, the approach (mm)")
    figure.suptitle("The hand's model and its grasp point (orange) over the URDF's shapes (grey)")
    return figure
