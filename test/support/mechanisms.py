"""Small URDFs and task files, written on the spot."""

import numpy as np


def numbers(values):
    return " ".join(f"{value:.9g}" for value in np.ravel(values))


def link(name, mass=1.0, centre=(0, 0, 0), inertia=(0.01, 0.01, 0.01), rpy=(0, 0, 0)):
    xx, yy, zz = inertia
    return (
        f'<link name="{name}"><inertial><origin xyz="{numbers(centre)}" rpy="{numbers(rpy)}"/>'
        f'<mass value="{mass}"/><inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/>'
        "</inertial></link>"
    )


def joint(name, kind, parent, child, xyz=(0, 0, 0), axis=(0, 1, 0), rpy=(0, 0, 0), extra=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{numbers(xyz)}" rpy="{numbers(rpy)}"/><axis xyz="{numbers(axis)}"/>'
        f"{extra}</joint>"
    )


def limit(lower, upper, velocity=0):
    return f'<limit lower="{lower}" upper="{upper}" effort="0" velocity="{velocity}"/>'


def urdf(*parts):
    return "\n".join(['<robot name="rig">', '<link name="base"/>', *parts, "</robot>"])


def random_tree(rng, joints=6):
    """Hinges, sliders and fixed joints, with every frame turned."""
    parts, links = [], ["base"]
    kinds = [*rng.choice(["continuous", "continuous", "prismatic"], joints), "fixed", "fixed"]
    for number, kind in enumerate(rng.permutation(kinds)):
        place, centre, axis, turn, tilt = rng.normal(size=(5, 3))
        extra = limit(-9, 9) if kind == "prismatic" else ""
        parent, child = rng.choice(links[-2:]), f"link{number}"
        parts.append(joint(f"joint{number}", kind, parent, child, 0.2 * place, axis, turn, extra))
        parts.append(
            link(child, rng.uniform(0.3, 2), 0.1 * centre, rng.uniform(1, 2, 3) / 99, tilt)
        )
        links.append(child)
    return urdf(*parts)


def write_task(folder, description, task):
    (folder / "rig.urdf").write_text(description)
    (folder / "rig.yaml").write_text(f"urdf: rig.urdf\n{task}")
    return folder / "rig.yaml"
