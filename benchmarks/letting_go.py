"""Judges a placing in MuJoCo: the object alone follows the last stretch, and is let go."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.manipulation.placing.frames import matrix_of, resampled
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.sim.tabletop.chores import Chore
from mrf_policy_ros.sim.tabletop.shapes import Solid

DEEPEST = 0.002  # m of overlap on the way that count as a collision
SECONDS = 2.0


def _model(held: Solid, fixed: list[Solid]) -> mujoco.MjModel:
    parts = [*held.parts, *(part for solid in fixed for part in solid.parts)]
    meshes = "".join(
        f'<mesh name="m{n}" vertex="{" ".join(f"{x:.5f}" for x in part.ravel())}"/>'
        for n, part in enumerate(parts)
    )
    geoms = [f'<geom type="mesh" mesh="m{n}"/>' for n in range(len(parts))]
    return mujoco.MjModel.from_xml_string(f"""<mujoco>
      <option timestep="0.002" integrator="implicitfast" cone="elliptic"/>
      <default><geom friction="0.6" solref="0.005 1" density="1500"/></default>
      <asset>{meshes}</asset>
      <worldbody><geom type="plane" size="2 2 0.1"/>{"".join(geoms[len(held.parts) :])}
        <body><freejoint/>{"".join(geoms[: len(held.parts)])}</body></worldbody></mujoco>""")


def outcome(chore: Chore, others: list[Solid], motions: np.ndarray) -> str:
    """'placed', 'collided' or 'fell'. `motions`, (k, 4, 4), move the object in the world."""
    model = _model(chore.item.solid, [chore.solids[1], *others])
    data = mujoco.MjData(model)
    for pose in resampled(motions @ chore.item_pose, 0.003):
        data.qpos = [*pose[:3, 3], *np.roll(Rotation.from_matrix(pose[:3, :3]).as_quat(), 1)]
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        if data.ncon and data.contact.dist.min() < -DEEPEST:
            return "collided"
    mujoco.mj_step(model, data, round(SECONDS / model.opt.timestep))
    rest = matrix_of(Pose(data.qpos[:3], np.roll(data.qpos[3:], -1)))
    return "placed" if chore.is_done(rest) else "fell"
