"""ROS is imported only by the fixtures that need it, so that the cores are tested without it."""

import signal
import sys

import pytest
from hypothesis import settings

from gangue_cli.main import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")
# A background job ignores SIGINT, and would pass that on to the processes that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def gangue(monkeypatch, capsys, tmp_path):
    """Runs the command in `tmp_path`. Returns its exit status or message, stdout and stderr."""

    def run(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["gangue", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def private_environment(monkeypatch, tmp_path):
    """Every ROS process of a test keeps to loopback, in a domain and a home of its own."""
    from gangue_bringup.transport import private_domain

    with private_domain() as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros"))
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
        yield


@pytest.fixture
def graph(private_environment, tmp_path):
    from support.graph import Graph

    graph = Graph(tmp_path)
    yield graph
    graph.close()
