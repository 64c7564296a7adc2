"""The kinds of command that a motor takes. A new kind is a new file, and an entry in KINDS."""

from dataclasses import dataclass, fields

from mrf_policy_ros.control.actuators.actuator import Actuator
from mrf_policy_ros.control.actuators.effort import Effort, Voltage
from mrf_policy_ros.control.actuators.position import Position
from mrf_policy_ros.control.actuators.velocity import Velocity
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.settings import Rule, Settings, converted, setting

KINDS: dict[str, type[Actuator]] = {
    kind.name: kind for kind in (Effort, Voltage, Velocity, Position)
}


@dataclass(frozen=True)
class ActuatorKeys(Settings):
    command: str = setting("effort", "what the motor takes", choices=tuple(KINDS))
    limit: float | None = setting(None, "the largest command", above=0)
    acceleration: float | None = setting(None, "of a velocity command", above=0)


def actuator_from(name: str, entry: object) -> Actuator:
    """From the task file's entry for the joint `name`, which is what `Actuator.entry` gives."""
    keys = converted(name, entry, float | ActuatorKeys, Rule(above=0))
    if isinstance(keys, float):
        return Effort(keys)
    kind = KINDS[keys.command]
    needed = [field.name for field in fields(kind) if field.init]
    for key, value in keys.as_dict().items():
        if key != "command" and (value is None) == (key in needed):
            fault = f"needs '{key}'" if value is None else f"takes no '{key}'"
            raise InputError(f"{name}: a {kind.name} command {fault}, as in {kind.example}")
    return kind(**{key: getattr(keys, key) for key in needed})
