"""How clouds are read, and how large they may be."""

from dataclasses import KW_ONLY, dataclass

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.settings import Settings, setting

MAX_POINTS = 10_000_000
"""The largest cloud that is read. A larger one is refused."""
MAX_VOXELS = 200_000
"""The most 4 mm voxels, the table and walls apart, in a scene that is planned for."""
MAX_SURFACE_POINTS = 30_000
"""The most object points, about 1.2 m^2, that are planned for. The nearest objects come first."""


@dataclass(frozen=True)
class SceneSettings(Settings):
    """What part of a cloud counts, and where it was seen from. Lengths are metres, once scaled."""

    scale: float = setting(
        1.0, "metres per unit of the cloud: 0.001 for millimetres", low=1e-6, high=1e3
    )
    viewpoint: tuple[float, ...] = setting(
        (), "x, y, z of the sensor in the cloud's frame, in m; empty takes the cloud's own"
    )
    workspace: tuple[float, ...] = setting(
        (), "x, y, z minima, then maxima, of the box where grasps may lie; empty is everywhere"
    )
    max_range: float = setting(
        1.5, "points farther from the sensor are ignored, in m", low=0.1, high=10
    )
    _: KW_ONLY  # the released fields of subclasses keep their positions
    min_area: float = setting(
        0.0011, "the least that is seen of an object, in m^2; a small arm takes less", low=0, high=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.viewpoint) not in (0, 3):
            raise InputError(f"viewpoint is {self.viewpoint}, but must be x, y, z or empty")
        lows, highs = self.workspace[:3], self.workspace[3:]
        if len(self.workspace) not in (0, 6) or any(map(float.__ge__, lows, highs)):
            raise InputError(
                f"workspace is {self.workspace}, but must be empty, or x, y, z minima and then "
                "larger x, y, z maxima"
            )
