"""How the simulated mechanism differs from its URDF."""

from dataclasses import dataclass

from mrf_policy_ros.settings import Settings, setting


@dataclass(frozen=True)
class Imperfections(Settings):
    model_error: float = setting(
        1.0,
        "at 1, masses are wrong by up to 1.5 times, inertias 2 times, and centres 20%",
        low=0,
        high=3,
    )
    motor_friction: float = setting(
        0.02, "dry friction of a driven joint, as a share of its largest effort", low=0, high=2
    )
    bearing_friction: float = setting(
        0.001, "of a passive joint, as a share of gravity's largest pull on it", low=0, high=2
    )
    delay: float = setting(0.01, "from a command to its effort, s", low=0, high=1)
    encoder_steps: int = setting(
        2048, "in a hinge's turn; a slider's step is 0.2 m over this. 0 is exact", low=0, high=2**30
    )
