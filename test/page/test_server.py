import socket
from contextlib import closing
from http.client import HTTPConnection

import pytest

from gangue_base.errors import UserError
from gangue_base.settings import load_settings
from gangue_page.server import MAX_CONNECTIONS, PageServer
from gangue_page.settings import PageSettings


@pytest.fixture(scope="module")
def server():
    settings = PageSettings(port=0, allowed_hosts=["Cell-1.plant"])
    with closing(PageServer(settings, {})) as server:
        yield server


def ask(server, path="/", host="localhost", method="GET"):
    with closing(HTTPConnection(*server.server_address, timeout=30)) as connection:
        connection.request(method, path, headers={"Host": host})
        response = connection.getresponse()
        response.read()
        return response


def test_it_listens_on_loopback_and_loads_nothing_from_elsewhere(server):
    assert server.address.startswith("http://127.0.0.1:")
    assert ask(server).getheader("Content-Security-Policy").startswith("default-src 'self';")


@pytest.mark.parametrize("host", ["localhost:80", "192.0.2.7:8470", "[::1]:1", "cell-1.PLANT.:80"])
def test_addresses_and_allowed_names_are_answered(server, host):
    assert ask(server, host=host).status == 200


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.example", "127.0.0.1.example", "", "["]
)
def test_other_names_are_refused(server, host):
    assert ask(server, host=host).status == 403


def test_there_is_nothing_but_the_page(server):
    assert ask(server, "/../settings.py").status == 404
    assert ask(server, method="POST").status == 501


def test_connections_past_the_limit_are_refused():
    with closing(PageServer(PageSettings(port=0), {})) as server:
        idle = [socket.create_connection(server.server_address) for _ in range(MAX_CONNECTIONS)]
        with pytest.raises(ConnectionError):
            ask(server)
        for connection in idle:
            connection.close()


def test_a_port_in_use_is_named(server):
    port = server.server_address[1]
    with pytest.raises(UserError, match=f"port {port}: Address already in use"):
        PageServer(PageSettings(port=port), {})


def test_an_empty_host_does_not_mean_the_whole_network():
    with pytest.raises(UserError, match="for this machine alone"):
        load_settings(PageSettings, {"host": ""}, "page")
