"""viser's server, on the address that was asked for and closed to other web pages.

Left alone, viser listens on every address, takes any page's connection, changes its port silently
and offers a tunnel to the internet.
"""

import contextlib
import errno
import io
import ipaddress
import secrets
import socket
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qs, urlsplit

import numpy as np
import viser
from websockets.asyncio import server as websockets_server

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.viewer import banner
from mrf_policy_ros.viewer.settings import PageSettings
from mrf_policy_ros.viewer.widgets import printable

FRAME_PERIOD = 0.05  # s
_FIELD_OF_VIEW = np.radians(40)
_PANEL_WIDTH = 310  # px; two panels leave half of a laptop's screen to the scene
_MARGIN = 1.1
_PORTS_TRIED = 100
# No other page may frame this one, and no link can point it at another server. Nor may it fetch
# its built-in environment map, a data: address, which takes 15 s to filter without a GPU.
_CONTENT_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; connect-src 'self' blob:; "
    "frame-ancestors 'none'"
)


class PageServer(viser.ViserServer):
    """Serves one page, whose state every tab shares. A port in use goes to `warn`.

    Attributes:
        address: What opens the page. Beyond loopback, it holds a token, without which none does.
        origin: The address without the token.
    """

    def __init__(self, settings: PageSettings, title: str, warn: Callable[[str], object]) -> None:
        host = settings.view_host
        listener = _listen(host, settings.view_port, warn)
        bound, port = listener.getsockname()[:2]
        token = "" if _is_loopback(bound) else secrets.token_hex(24)
        gate = _Gate({"localhost", host.lower(), *_own_names()}, token, f"mrf_policy_{port}")
        self.banner = banner.Banner(title)
        with _serving_on(listener, gate, self.banner), contextlib.redirect_stdout(io.StringIO()):
            super().__init__("127.0.0.1", 0, printable(title), verbose=False)
        if self.get_port() != port:
            self.stop()
            raise InputError(f"viser {viser.__version__} is unguarded: pip install viser==1.1.1")
        shown = socket.gethostname() if ipaddress.ip_address(bound).is_unspecified else host
        self.origin = f"http://{f'[{shown}]' if ':' in shown else shown}:{port}"
        self.address = f"{self.origin}/?token={token}" if token else self.origin
        self.gui.configure_theme(show_logo=False, show_share_button=False)
        self.gui.main_panel.dock_right()
        self.gui.main_panel.set_width(_PANEL_WIDTH)
        self.scene.configure_default_lights(cast_shadow=False)
        self.scene.configure_environment_map(None)
        self.scene.add_light_hemisphere(
            "/sky", ground_color=(170, 170, 170), intensity=2, position=(0, 0, 1)
        )
        self.initial_camera.fov = _FIELD_OF_VIEW

    def request_share_url(self, verbose: bool = True) -> None:
        """Opens no tunnel, whoever asks."""

    def stop(self) -> None:
        self.banner.end("The page's server has ended, so nothing here changes any more.")
        with contextlib.redirect_stdout(io.StringIO()):
            super().stop()

    def add_side_panel(self, label: str, width: int = _PANEL_WIDTH) -> Any:
        """A container at the left edge, to fill in a `with`."""
        panel = self.gui.add_panel()
        tab = panel.add_tab(label)
        panel.dock_left()
        panel.set_width(width)
        return tab

    def frame(self, centre: Floats, radius: float, direction: Floats) -> None:
        """Has every tab, open now or later, look at this ball from this side."""
        distance = _MARGIN * radius / np.tan(_FIELD_OF_VIEW / 2)
        eye = centre + distance * direction / np.linalg.norm(direction)
        cameras: list[Any] = [each.camera for each in self.get_clients().values()]
        for camera in (self.initial_camera, *cameras):
            camera.position, camera.look_at = eye, centre


def _listen(host: str, port: int, warn: Callable[[str], object]) -> socket.socket:
    if not host:  # which would mean every address
        raise InputError("the page's host is empty, but must be an address such as 127.0.0.1")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for tried in [*range(port, min(port + _PORTS_TRIED, 65536)), 0]:
        try:
            listener = socket.create_server((host, tried), family=family)
        except (OSError, TypeError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                raise InputError(f"cannot serve the page on {host}:{tried}: {error}") from error
        else:
            if tried != port:
                warn(f"port {port} is in use, so the page takes {listener.getsockname()[1]}")
            return listener
    raise InputError(f"cannot serve the page on {host}: every port is in use")


def _is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback


def _own_names() -> set[str]:
    name = socket.gethostname().lower()
    return {name, f"{name}.local"}


@dataclass(frozen=True)
class _Gate:
    """Admits our own page, under one of the host's `names`, and with the `token` if there is one.

    viser drops the query from its websocket's address, so the token is passed on in a `cookie`.
    """

    names: set[str]
    token: str
    cookie: str

    def admits(self, request: Any) -> bool:
        try:
            return self._is_our_page(request.headers) and self._has_token(request)
        except ValueError:
            return False

    def _is_our_page(self, headers: Any) -> bool:
        """A stranger's domain may resolve to this computer, so the host is checked as well."""
        (host,) = headers.get_all("Host")
        if (name := urlsplit(f"//{host}").hostname) not in self.names:
            ipaddress.ip_address(name or "")
        return all(urlsplit(origin).netloc == host for origin in headers.get_all("Origin"))

    def _has_token(self, request: Any) -> bool:
        cookies = ";".join(request.headers.get_all("Cookie")).split(";")
        offered = parse_qs(urlsplit(request.path).query).get("token", [])
        offered += [each.strip().removeprefix(f"{self.cookie}=") for each in cookies]
        expected = self.token.encode()
        matches = (secrets.compare_digest(printable(each).encode(), expected) for each in offered)
        return not self.token or any(matches)


@contextlib.contextmanager
def _serving_on(listener: socket.socket, gate: _Gate, bar: banner.Banner) -> Iterator[None]:
    """viser takes no socket and no guard, so they are passed to the server that it starts."""
    serve = websockets_server.serve

    def guarded_serve(handler: Any, *_: Any, process_request: Any, **options: Any) -> Any:
        def respond(connection: Any, request: Any) -> Any:
            if not gate.admits(request):
                refusal = "Open this page by the whole address that was printed, with any token.\n"
                return connection.respond(HTTPStatus.FORBIDDEN, refusal)
            if "Accept-Encoding" in request.headers:  # the page is packed already
                del request.headers["Accept-Encoding"]
            if response := process_request(connection, request):
                _finish(response, gate, bar)
            return response

        async def handle(connection: Any) -> None:
            is_banner = urlsplit(connection.request.path).path == banner.PATH
            await (bar.serve if is_banner else handler)(connection)

        return serve(handle, sock=listener, process_request=respond, **options)

    websockets_server.serve = guarded_serve  # type: ignore[misc, assignment]
    try:
        yield
    finally:
        websockets_server.serve = serve  # type: ignore[misc]


def _finish(response: Any, gate: _Gate, bar: banner.Banner) -> None:
    response.body = bar.added_to(response.body)
    if "Content-Length" in response.headers:
        del response.headers["Content-Length"]
    response.headers["Content-Length"] = str(len(response.body))
    response.headers["Content-Security-Policy"] = _CONTENT_POLICY
    response.headers["Referrer-Policy"] = "same-origin"
    if gate.token:
        response.headers["Set-Cookie"] = f"{gate.cookie}={gate.token}; HttpOnly; SameSite=Strict"
