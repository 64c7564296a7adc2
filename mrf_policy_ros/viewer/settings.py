"""Where the page is served. A launch file reads this too, so it does not import viser."""

from dataclasses import dataclass
from importlib.util import find_spec

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.settings import Settings, setting


@dataclass(frozen=True)
class PageSettings(Settings):
    view_port: int = setting(8080, "the page's port; 0 is any free one", low=0, high=65535)
    view_host: str = setting(
        "127.0.0.1", "the address that it listens on; 0.0.0.0 opens it to the whole network"
    )


def require_viser() -> None:
    if find_spec("viser") is None:
        raise InputError("the page needs one more package: pip install viser, or our extra 'view'")
