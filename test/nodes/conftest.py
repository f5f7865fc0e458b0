import pytest

from gangue_bringup.transport import private_domain
from support.graph import Graph


@pytest.fixture(autouse=True)
def private_environment(monkeypatch, tmp_path):
    """Every ROS process of a test keeps to loopback, in a domain and a home of its own."""
    with private_domain() as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros"))
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
        yield


@pytest.fixture
def graph(private_environment, tmp_path):
    graph = Graph(tmp_path)
    yield graph
    graph.close()
