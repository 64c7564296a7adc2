import http.client
import socket

import pytest

pytest.importorskip("viser")
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.viewer import server as server_module
from mrf_policy_ros.viewer.server import PageServer
from mrf_policy_ros.viewer.settings import PageSettings
from support.browser import banner_says, open_tab, see

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
    "Sec-WebSocket-Version": "13",
}


def answer(server, path="/", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.get_port(), timeout=60)
    try:
        connection.request("GET", path, headers=headers)
        return connection.getresponse()
    finally:
        connection.close()


def test_only_its_own_page_may_connect(server):
    port = server.get_port()
    assert server.address == f"http://127.0.0.1:{port}"
    assert answer(server, Origin=server.address, **UPGRADE).status == 101
    tunnel = {"Host": "localhost:9", "Origin": "http://localhost:9"}  # as with ssh -L
    assert answer(server, **tunnel, **UPGRADE).status == 101
    for origin in ("http://other.example", f"http://127.0.0.1:{port + 1}", "null"):
        assert answer(server, Origin=origin, **UPGRADE).status == 403
    rebound = {"Host": f"other.example:{port}", "Origin": f"http://other.example:{port}"}
    assert answer(server, **rebound, **UPGRADE).status == 403
    assert "frame-ancestors 'none'" in answer(server).headers["Content-Security-Policy"]


def test_beyond_loopback_the_page_needs_its_token(monkeypatch, browser):
    assert not any(map(server_module._is_loopback, ["0.0.0.0", "::", "192.0.2.1"]))
    monkeypatch.setattr(server_module, "_is_loopback", lambda _: False)
    server = PageServer(PageSettings(view_port=0), "<b>test", pytest.fail)
    try:
        token = server.address.removeprefix(f"{server.origin}/?token=")
        for path in ("/", "/banner", "/?token=", f"/?token={token[:-1]}", "/?token=%ff"):
            assert answer(server, path).status == answer(server, path, **UPGRADE).status == 403
        assert answer(server, f"/?token={token}").status == 200
        server.gui.add_button("Through the cookie")
        tab = open_tab(browser, server.address)
        see(tab, "Through the cookie")
        banner_says(tab, "<b>test")
    finally:
        server.stop()
    banner_says(tab, "server has ended")


def test_a_port_in_use_is_named_and_another_is_taken():
    warnings = []
    with socket.create_server(("127.0.0.1", 0)) as rival:
        port = rival.getsockname()[1]
        server = PageServer(PageSettings(view_port=port), "test", warnings.append)
    try:
        assert warnings == [f"port {port} is in use, so the page takes {server.get_port()}"]
        assert answer(server).status == 200
    finally:
        server.stop()


def test_an_empty_host_does_not_mean_every_address():
    with pytest.raises(InputError, match="host is empty"):
        PageServer(PageSettings(view_host=""), "test", pytest.fail)
