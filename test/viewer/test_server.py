import http.client
import socket

import pytest

pytest.importorskip("viser")
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.viewer.server import PageServer
from mrf_policy_ros.viewer.settings import PageSettings

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
    "Sec-WebSocket-Version": "13",
}


def answer(server, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.get_port(), timeout=60)
    try:
        connection.request("GET", "/", headers=headers)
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
