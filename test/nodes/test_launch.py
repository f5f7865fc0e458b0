"""The launch file, under the real launch system."""

import os
import signal

import pytest
from gangue.msg import CellStatus, PickResult

launch_pytest = pytest.importorskip(
    "launch_pytest", reason="ROS's launch tools are not installed, and have no wheels"
)

from ament_index_python.packages import get_package_share_path  # noqa: E402
from launch import LaunchDescription, LaunchService  # noqa: E402
from launch.actions import IncludeLaunchDescription, RegisterEventHandler  # noqa: E402
from launch.event_handlers import OnProcessStart  # noqa: E402


def bringup(**arguments):
    path = get_package_share_path("gangue") / "launch" / "bringup.launch.py"
    return IncludeLaunchDescription(str(path), launch_arguments=arguments.items())


@pytest.fixture
def starts():
    return []


@launch_pytest.fixture
def simulated_cell(private_environment, starts):
    return LaunchDescription(
        [
            RegisterEventHandler(OnProcessStart(on_start=lambda event, _: starts.append(event))),
            bringup(sim="true", namespace="north", seed="7"),
            launch_pytest.actions.ReadyToTest(),
        ]
    )


@pytest.mark.launch(fixture=simulated_cell)
def test_the_simulated_cell_removes_gangue_and_survives_a_kill(graph, starts):
    results = graph.listen(PickResult, "/sim/north/arms/arm1/result")
    statuses = graph.listen(CellStatus, "/sim/north/cell_status")
    graph.until(lambda: any(result.outcome == PickResult.OUTCOME_SUCCEEDED for result in results))

    (perception,) = [event for event in starts if event.cmd[0].endswith("perception")]
    os.kill(perception.pid, signal.SIGKILL)
    graph.until(lambda: statuses[-1].state == CellStatus.STATE_FAULT)
    frames = statuses[-1].frames
    graph.until(lambda: statuses[-1].frames > frames)
    yield
    assert [event.action.return_code for event in starts] == [0, 0, 0, 0]


@pytest.mark.parametrize("arguments", [{"model": "absent.onnx"}, {"log_level": "loud"}])
def test_a_refusal_fails_the_launch(arguments):
    service = LaunchService()
    service.include_launch_description(LaunchDescription([bringup(**arguments)]))
    assert service.run() == 1
