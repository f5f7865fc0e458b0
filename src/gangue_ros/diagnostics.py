"""One node's entry in /diagnostics. The log gets each problem once."""

import time
from collections.abc import Callable, Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from gangue_ros import topics
from gangue_ros.stamps import now, to_header

_PERIOD = 1.0
_REPEAT_AFTER = 10.0  # so that a problem that flickers does not fill the log


class Diagnostics:
    """Problems map a stable code to a sentence for people."""

    def __init__(self, node: Node, values: Callable[[], Mapping[str, object]]) -> None:
        self._node, self._values = node, values
        self._publisher = node.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, 10)
        self._codes: set[str] = set()
        self._last_seen: dict[str, float] = {}
        self._published_at = -_PERIOD

    def update(self, healthy: str, errors: Mapping[str, str], warnings: Mapping[str, str]) -> None:
        """Publishes once a second, and at once when the problems change."""
        moment = time.monotonic()
        problems = {**errors, **warnings}
        for code, message in problems.items():
            if moment - self._last_seen.get(code, -_REPEAT_AFTER) >= _REPEAT_AFTER:
                self._node.get_logger().warning(message)
            self._last_seen[code] = moment
        if problems.keys() == self._codes and moment - self._published_at < _PERIOD:
            return
        self._codes, self._published_at = set(problems), moment
        level = DiagnosticStatus.WARN if warnings else DiagnosticStatus.OK
        values = dict(self._values())
        values |= {f"error.{code}": message for code, message in errors.items()}
        values |= {f"warning.{code}": message for code, message in warnings.items()}
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if errors else level,
            name=self._node.get_fully_qualified_name(),
            hardware_id=self._node.get_namespace(),
            message=" ".join(problems.values()) or healthy,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        self._publisher.publish(DiagnosticArray(header=to_header(now(self._node)), status=[status]))
