"""The built-in arms. Each is an arm file, as a user writes it."""

from dataclasses import replace
from pathlib import Path

from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.arm_file import read_arm_file
from mrf_policy_ros.manipulation.arm.home import camera_stand
from mrf_policy_ros.manipulation.placing.frames import UP

DATA = Path(__file__).parent / "data"
BUILT_IN = tuple(sorted(path.stem for path in DATA.glob("*.yaml")))
SERVOS = {"hobby": {"sag": 0.12, "backlash": 0.015}}
"""The simulator's settings for a built-in arm whose joints are not stiff."""


def read_arm(name: str, is_real: bool = False) -> Arm:
    """`name` is that of a built-in arm, or of an arm file."""
    return read_arm_file(arm_path(name), is_real)


def simulated_arm(name: str) -> Arm:
    """At a level table, and with a camera on a stand if it has none."""
    arm = replace(read_arm(name), table_normal=UP)
    return arm if arm.has_camera else replace(arm, camera=camera_stand(arm))


def arm_path(name: str) -> Path:
    """The arm file that `name` means: a built-in arm's, or else the file of that name."""
    if name in BUILT_IN:
        return DATA / f"{name}.yaml"
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if path.suffix:
        raise InputError(f"there is no arm file {path}")
    raise InputError(f"{unknown_name('arm', name, BUILT_IN)}, or an arm file")
