"""Finds the cells on the live graph, and listens to them. It subscribes to no image."""

import os
import time
from functools import partial
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from gangue.msg import CellStatus, DetectorInfo
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import parameter_value_to_python
from rclpy.parameter_client import AsyncParameterClient
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions

from gangue_base.settings import load_settings, nest
from gangue_bringup.transport import listener_environment
from gangue_doctor.cell import Cell
from gangue_doctor.graph import Endpoint, Graph
from gangue_ros import topics
from gangue_ros.inputs import LATCHED
from gangue_sorting.settings import SortingSettings

_LOOK_PERIOD = 0.5
_REPLY_TIME = 3.0
_SETTING_GROUPS = ["arms", "camera", "planning", "tracking"]


def listen(namespace: str, seconds: float) -> tuple[Graph, list[Cell]]:
    """For `seconds`, counted again from each node that turns up during the first `seconds`."""
    os.environ.update(listener_environment(namespace))
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    listener = _Listener()
    try:
        return listener.listen(seconds)
    finally:
        listener.node.destroy_node()
        rclpy.try_shutdown()


class _Listener:
    def __init__(self) -> None:
        self.node = rclpy.create_node(
            f"_doctor_{os.getpid()}", enable_rosout=False, start_parameter_services=False
        )
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._cells: dict[str, Cell] = {}
        self._parameters: dict[str, AsyncParameterClient] = {}
        self._subscribe(DiagnosticArray, topics.DIAGNOSTICS, self._on_diagnostics)

    def listen(self, seconds: float) -> tuple[Graph, list[Cell]]:
        end = first_end = time.monotonic() + seconds
        while time.monotonic() < end:
            if self._find_nodes(Graph(self.node)):
                end = min(time.monotonic(), first_end) + seconds
            pause = time.monotonic() + _LOOK_PERIOD
            while time.monotonic() < pause:
                self._executor.spin_once(0.1)
        for namespace, client in self._parameters.items():
            self._cells[namespace].settings = self._read_settings(client)
        return Graph(self.node), [self._cells[namespace] for namespace in sorted(self._cells)]

    def _find_nodes(self, graph: Graph) -> bool:
        """Ours are known by what they publish. Returns whether any is new."""
        found = False
        for status in graph.publishers(kind="gangue/CellStatus"):
            if (cell := self._cell_of(status)) and not cell.sorting:
                cell.sorting, found = status.node, True
                self._subscribe(CellStatus, status.topic, partial(_on_status, cell))
                self._parameters[cell.namespace] = AsyncParameterClient(self.node, status.node)
        for info in graph.publishers(kind="gangue/DetectorInfo"):
            if (cell := self._cell_of(info)) and not cell.perception:
                cell.perception, found = info.node, True
                self._subscribe(DetectorInfo, info.topic, partial(_on_detector, cell), LATCHED)
        return found

    def _cell_of(self, publisher: Endpoint) -> Cell | None:
        if not publisher.namespace.startswith("/"):  # its node has yet to be discovered
            return None
        return self._cells.setdefault(publisher.namespace, Cell(publisher.namespace))

    def _subscribe(
        self, kind: type, topic: str, callback: Any, qos: Any = qos_profile_sensor_data
    ) -> None:
        self.node.create_subscription(kind, topic, callback, qos)

    def _on_diagnostics(self, array: DiagnosticArray) -> None:
        for cell in self._cells.values():
            cell.reports += [report for report in array.status if report.name in cell.nodes]

    def _read_settings(self, client: AsyncParameterClient) -> SortingSettings | None:
        listed = self._reply(client.list_parameters(_SETTING_GROUPS))
        got = listed and self._reply(client.get_parameters(listed.result.names))
        if not got:
            return None
        values = zip(listed.result.names, map(parameter_value_to_python, got.values), strict=True)
        return load_settings(SortingSettings, nest(dict(values)), "The sorter's parameters")

    def _reply(self, future: Any) -> Any:
        self._executor.spin_until_future_complete(future, _REPLY_TIME)
        return future.result()


def _on_status(cell: Cell, status: CellStatus) -> None:
    cell.statuses.append(status)


def _on_detector(cell: Cell, info: DetectorInfo) -> None:
    cell.detector = info
