"""The built-in arms. Each is an arm file, as a user writes it."""

from pathlib import Path

from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.arm_file import read_arm_file

DATA = Path(__file__).parent / "data"
BUILT_IN = tuple(sorted(path.stem for path in DATA.glob("*.yaml")))


def read_arm(name: str, is_real: bool = False) -> Arm:
    """`name` is that of a built-in arm, or of an arm file."""
    return read_arm_file(arm_path(name), is_real)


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
