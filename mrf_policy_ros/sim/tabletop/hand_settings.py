"""The hand simulator's settings."""

from dataclasses import dataclass

from mrf_policy_ros.settings import Settings, setting


@dataclass(frozen=True)
class TabletopSettings(Settings):
    """What the hand's simulator and the arm's share."""

    object: str = setting(
        "handled",
        "a built-in kind, a mesh file with z up, 'handled' for each kind with a handle in turn, "
        "or 'all' to mix in those with none",
    )
    mesh_scale: float = setting(
        1.0, "metres per unit of the mesh file: 0.001 for millimetres", low=1e-6, high=1e3
    )
    object_mass: float = setting(0.2, "each object's mass, in kg", low=0.01, high=10)
    speed: float = setting(1.0, "the real-time factor; 0 is as fast as it can", low=0)
    seed: int = setting(0, "seeds the objects, the views and the camera's noise", low=0)
    gui: bool = setting(False, "open pybullet's window")
    out: str = setting("", "the folder for results; empty is a new one under runs/")
    cloud_topic: str = setting("camera/points", "where the camera's clouds go")


@dataclass(frozen=True)
class HandSimSettings(TabletopSettings):
    """What the simulator shows the hand, and how fast."""

    episodes: int = setting(0, "exit after this many objects; 0 runs until stopped", low=0)
    plan_timeout: float = setting(
        5.0, "seconds to wait for an answer before sending the cloud again", low=0.1
    )
