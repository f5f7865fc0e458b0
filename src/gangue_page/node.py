"""The page node. It subscribes only while a browser looks, and publishes nothing to the cell."""

import math
import os
import time
from functools import cached_property, partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from gangue.msg import CellStatus, LumpArray
from pydantic_core import to_json
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage

from gangue_doctor.problems import reported
from gangue_page import view
from gangue_page.server import PageServer
from gangue_page.settings import PageSettings
from gangue_ros import topics
from gangue_ros.parameters import declare_settings
from gangue_ros.running import every

_TYPES = {topics.CELL_STATUS: CellStatus, topics.LUMPS: LumpArray, topics.PREVIEW: CompressedImage}
_LINGER = 3.0  # s after the last request, so that a reload keeps the subscriptions
_CHECK_PERIOD = 0.5
_REPORT_LIFE = 3.0  # nodes report once a second


def _best_effort(depth: int) -> QoSProfile:
    """No publisher ever waits for, or sends again to, such a subscription."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


class _Heard:
    """A message that is deserialised only if a browser asks before the next one comes."""

    def __init__(self, serialized: bytes, message_type: type) -> None:
        self.time = time.monotonic()
        self._serialized, self._message_type = serialized, message_type

    @cached_property
    def message(self) -> Any:
        return deserialize_message(self._serialized, self._message_type)


class PageNode(Node):
    """The server's threads only read what the executor's thread replaces whole."""

    def __init__(self) -> None:
        os.nice(10)  # before any thread starts, since each keeps the priority that it began with
        super().__init__("page", automatically_declare_parameters_from_overrides=True)
        settings = declare_settings(self, PageSettings)
        self._namespace = self.get_namespace()
        self._asked_at = -math.inf
        self._listening_since = math.inf
        self._feeds: list[Any] = []
        self._heard: dict[str, _Heard] = {}
        self._reports: dict[str, tuple[float, DiagnosticStatus]] = {}
        live = {
            "/state": ("application/json", self._state),
            "/picture": ("image/jpeg", self._picture),
        }
        self._server = PageServer(settings, live)
        every(self, _CHECK_PERIOD, self._follow_browsers)
        self.get_logger().info(f"The operator's page is at {self._server.address}")

    def destroy_node(self) -> None:
        self._server.close()
        super().destroy_node()

    def _follow_browsers(self) -> None:
        watched = time.monotonic() - self._asked_at < _LINGER
        if watched and not self._feeds:
            self._listening_since = time.monotonic()
            self._feeds = [
                self.create_subscription(
                    message_type, topic, partial(self._on_message, topic), _best_effort(1), raw=True
                )
                for topic, message_type in _TYPES.items()
            ]
            self._feeds.append(
                self.create_subscription(
                    DiagnosticArray, topics.DIAGNOSTICS, self._on_diagnostics, _best_effort(10)
                )
            )
        elif self._feeds and not watched:
            while self._feeds:
                self.destroy_subscription(self._feeds.pop())
            self._listening_since, self._heard, self._reports = math.inf, {}, {}

    def _on_message(self, topic: str, serialized: bytes) -> None:
        self._heard = self._heard | {topic: _Heard(serialized, _TYPES[topic])}

    def _on_diagnostics(self, array: DiagnosticArray) -> None:
        self._reports = self._reports | {
            entry.name: (time.monotonic(), entry)
            for entry in array.status
            if entry.hardware_id == self._namespace
        }

    def _state(self) -> bytes:
        heard = self._heard
        self._asked_at = now = time.monotonic()
        status, lumps = heard.get(topics.CELL_STATUS), heard.get(topics.LUMPS)
        entries = [entry for at, entry in self._reports.values() if now - at < _REPORT_LIFE]
        current = status.message if status and now - status.time < _REPORT_LIFE else None
        state = {
            "cell": view.cell(self._namespace),
            "listening": max(now - self._listening_since, 0),
            "ages": {
                name: now - heard[topic].time if topic in heard else None
                for name, topic in zip(("status", "lumps", "picture"), _TYPES, strict=True)
            },
            "status": status and view.status(status.message),
            "lumps": view.lumps(lumps.message) if lumps else [],
            "problems": [problem._asdict() for problem in reported(current, entries)],
        }
        return to_json(state, inf_nan_mode="null")

    def _picture(self) -> bytes:
        picture = self._heard.get(topics.PREVIEW)
        return picture.message.data.tobytes() if picture else b""
