"""The cell across a bad network, and what it sends when it should send nothing."""

import json
import os
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from gangue_bringup.transport import dds_profile
from support.bags import SIMULATED_CELL
from support.graph import GANGUE
from support.hosts import Hosts, needs_hosts
from support.painted_frames import write_painted_frames

pytestmark = needs_hosts


@pytest.fixture
def stock_environment(private_environment, tmp_path):
    """ROS's and the libraries' own defaults, for namespaces from which there is nowhere to go."""
    ours = ("FAST", "ROS_AUTOMATIC", "OPENVINO", "ORT_", "CI")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return kept | {"HOME": str(tmp_path)}


def test_picks_are_right_or_withheld_through_loss_and_partitions(graph, stock_environment):
    def start(host, *command):
        where = {"env": stock_environment, "cwd": Path(__file__).parents[1]}
        return graph.start(*hosts.command(host), *command, **where)

    def score():
        lines = [line for line in arms.log.split("\n")[:-1] if line.startswith("{")]
        return json.loads(lines[-1]) if lines else {"picks": 0, "orders": 0}

    def sort_some():
        wanted = score()["picks"] + 3
        graph.until(lambda: score()["picks"] >= wanted)

    with closing(Hosts("camera", "cell", "arms")) as hosts:
        plant, start_time = [sys.executable, "-m", "support.remote_plant"], time.time() - 10
        start("camera", *plant, "camera", start_time)
        arms = start("arms", *plant, "arms", start_time)
        calibration = f"calibration:={SIMULATED_CELL.with_name('calibration.yaml')}"
        profile = [f"{name}={value}" for name, value in dds_profile("network").items()]
        ros_arguments = ["--ros-args", "--params-file", SIMULATED_CELL, "-p", calibration]
        start("cell", "env", *profile, *GANGUE, "node", "sorting", *ros_arguments)
        graph.until(lambda: score()["orders"])
        for host in ("camera", "cell", "arms"):
            hosts.lose(host, 0.05)
        sort_some()
        for host in ("arms", "camera"):
            hosts.plug(host, False)
            graph.spin(1.5)
            hosts.plug(host, True)
            sort_some()
        assert score()["wrong_picks"] == score()["double_picks"] == 0


def test_the_demo_training_and_export_send_nothing_off_the_machine(stock_environment, tmp_path):
    pytest.importorskip("torch", reason="the train extra is not installed")
    data, run = write_painted_frames(tmp_path / "data"), tmp_path / "run"
    model = ["--out", tmp_path / "model.onnx", "--max-loss", 1]
    with closing(Hosts("cell")) as hosts:
        for arguments in (
            ["demo", "--seconds", 1],
            ["train", "--data", data, "--out", run, "--size", 64, "--epochs", 1],
            ["export", run, "--data", data, *model],
        ):
            hosts.run("cell", *GANGUE, *arguments, env=stock_environment)
        assert hosts.packets_sent("cell") == 0

        leak = "import socket as s; s.socket(type=s.SOCK_DGRAM).sendto(b'', ('192.0.2.9', 9))"
        hosts.run("cell", sys.executable, "-c", leak)
        assert hosts.packets_sent("cell") > 0
