"""How a simulated mechanism differs from its URDF, and the simulated cart-pole's parameters."""

from dataclasses import dataclass

from mrf_policy_ros.errors import InputError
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
    dead_band: float = setting(
        0.05, "of a voltage command, as a share of its limit", low=0, high=0.5
    )
    backlash: float = setting(
        0.005,
        "a servo's play, in rad, or as a share of a quarter of a slider's travel",
        low=0,
        high=0.2,
    )
    delay: float = setting(0.01, "from a command to its effort, s", low=0, high=1)
    encoder_steps: int = setting(
        2048, "in a hinge's turn; a slider's step is 0.2 m over this. 0 is exact", low=0, high=2**30
    )


@dataclass(frozen=True)
class Plant(Settings):
    """The defaults are the paper's cart-pole."""

    cart_mass: float = setting(6.0, "kg", low=0.01, high=1000)
    pole_mass: float = setting(1.0, "kg, at the pole's tip", low=0.001, high=1000)
    pole_length: float = setting(0.5, "m", low=0.02, high=10)
    track_half_length: float = setting(1.0, "from mid-track to either end, m", low=0.05, high=100)
    cart_damping: float = setting(0.0, "viscous friction of the cart, N s/m", low=0, high=1000)
    pole_damping: float = setting(0.0, "viscous friction of the pole, 1/s", low=0, high=100)
    friction: float = setting(30.0, "Coulomb friction inside the zone, N", low=0, high=1e4)
    friction_start: float = setting(0.0, "where the zone begins, m", low=-100, high=100)
    friction_end: float = setting(100.0, "where the zone ends, m", low=-100, high=100)
    friction_blend: float = setting(0.0, "width of the zone's soft edges, m", low=0, high=10)
    delay: float = setting(0.0, "from a command to its force, s", low=0, high=1)
    force_noise: float = setting(1.0, "spread of the noise on each command, N", low=0, high=1000)
    start_noise: float = setting(0.05, "spread of each coordinate at the start", low=0, high=1)
    sensor_noise: tuple[float, ...] = setting(
        (0.002, 0.02, 0.005, 0.05), "spread of the readings of x, v, theta, omega", low=0, high=10
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.sensor_noise) != 4:
            raise InputError(f"sensor_noise is {self.sensor_noise}, but must be 4 numbers")
        if self.friction_end < self.friction_start:
            raise InputError(
                f"friction_end is {self.friction_end:g}, but must be at least friction_start, "
                f"{self.friction_start:g}"
            )

    def friction_at(self, x: float) -> float:
        """N"""
        depth = min(x - self.friction_start, self.friction_end - x)
        if not self.friction_blend:
            return self.friction * (depth > 0)
        share = min(max(depth / self.friction_blend + 0.5, 0.0), 1.0)
        return self.friction * share * share * (3 - 2 * share)
