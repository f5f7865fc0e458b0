"""The sorting node: the sorter, wired to topics."""

import secrets
import time
from functools import partial
from typing import Any

from gangue.msg import CellStatus, LumpArray
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from std_srvs.srv import SetBool
from visualization_msgs.msg import MarkerArray

from gangue_ros import topics
from gangue_ros.diagnostics import Diagnostics
from gangue_ros.inputs import MATCH_PERIOD, Input
from gangue_ros.parameters import declare_settings
from gangue_ros.running import every
from gangue_ros.stamps import now
from gangue_sorting import messages, values
from gangue_sorting.ledger import Ledger
from gangue_sorting.markers import to_markers
from gangue_sorting.node_settings import SortingNodeSettings
from gangue_sorting.transforms import publish_arm_bases
from gangue_sorting.wiring import PICK_QUEUE, STEP_PERIOD, Wiring

_VIEW_PERIOD = 0.1
_DISCOVERY_TIME = 3.0


class SortingNode(Node):
    def __init__(self) -> None:
        super().__init__("sorting", automatically_declare_parameters_from_overrides=True)
        self._settings = settings = declare_settings(self, SortingNodeSettings)
        # Of two sorters, the one whose id sorts later gives way.
        run_id = f"{time.time_ns() // 1_000_000:011x}{secrets.token_hex(3)}"
        self._wiring = Wiring(settings, run_id)
        self._sorter = self._wiring.sorter
        self._ledger = Ledger(settings.ledger, self.get_namespace(), run_id, list(settings.arms))
        self._ticks = 0

        self._orders: dict[str, Publisher[Any]] = {
            topic: self.create_publisher(message_type, topic, PICK_QUEUE)
            for topic, message_type in self._wiring.outputs.items()
        }
        self._cell_status = self.create_publisher(CellStatus, topics.CELL_STATUS, 1)
        self._lumps = self.create_publisher(LumpArray, topics.LUMPS, 1)
        self._markers = self.create_publisher(MarkerArray, topics.MARKERS, 1)
        if self._wiring.calibration:
            publish_arm_bases(self, self._wiring.calibration)
        self._diagnostics = Diagnostics(self, self._figures)
        self.create_service(SetBool, topics.ENABLE, self._on_enable)

        self._inputs = [
            Input(self, kind, topic, partial(self._on_input, topic), depth, latched=latched)
            for topic, (kind, _, depth, latched) in self._wiring.inputs.items()
        ]
        self._match_inputs()
        every(self, MATCH_PERIOD, self._match_inputs)
        every(self, STEP_PERIOD, self._on_heartbeat_due)
        every(self, _VIEW_PERIOD, self._publish_views)

    def destroy_node(self) -> None:
        self._send(self._sorter.close(now(self)))
        self._cell_status.publish(messages.to_cell_status(self._sorter.status(now(self))))
        for publisher in self._orders.values():
            publisher.wait_for_all_acked(Duration(seconds=0.1))
        self._ledger.close()
        super().destroy_node()

    def _match_inputs(self) -> None:
        for subscription in self._inputs:
            subscription.match()

    def _on_input(self, topic: str, message: object) -> None:
        self._wiring.inputs[topic].take(message, now(self))
        if topic == topics.DETECTIONS:
            self._send(self._sorter.step(now(self)))

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        refusal = self._sorter.set_enabled(request.data, now(self))
        self._send(self._sorter.step(now(self)))
        response.success = not refusal
        response.message = refusal or f"Picking is {'enabled' if request.data else 'disabled'}."
        self.get_logger().info(response.message)
        return response

    def _send(self, step: values.Step) -> None:
        for topic, message in self._wiring.orders(step):
            self._orders[topic].publish(message)
        self._ledger.record(step.ended)

    def _on_heartbeat_due(self) -> None:
        moment = now(self)
        self._send(self._sorter.step(moment))
        status = self._sorter.status(moment)
        self._cell_status.publish(messages.to_cell_status(status))
        self._ticks += 1
        # While the other nodes start, every input is missing, and that is no news.
        if self._ticks * STEP_PERIOD > _DISCOVERY_TIME:
            self._diagnose(status)

    def _diagnose(self, status: values.CellStatus) -> None:
        faults = {fault.code: fault.message for fault in status.faults}
        if status.stamp == 0:
            faults = {"no_clock": "No picks: use_sim_time is on, but nobody publishes the clock."}
        warnings = {warning.code: warning.message for warning in status.warnings}
        if self._ledger.problem:
            warnings["ledger"] = self._ledger.problem
        if status.state == values.CellState.DISABLED and not faults:
            service = self.resolve_service_name(topics.ENABLE)
            warnings["disabled"] = f"Picking is disabled. Call {service}, or run 'gangue enable'."
        self._diagnostics.update("Picking.", faults, warnings)

    def _figures(self) -> dict[str, object]:
        status = self._sorter.status(now(self))
        return {
            "state": status.state.name.lower(),
            "belt_speed": round(status.belt_speed, 3),
            "frames": status.frames,
            "picks": status.picks,
            "cancels": status.cancels,
        } | {f"arms.{arm.name}": arm.reason or "available" for arm in status.arms}

    def _publish_views(self) -> None:
        wants_lumps = self._lumps.get_subscription_count()
        wants_markers = self._markers.get_subscription_count()
        if wants_lumps or wants_markers:
            lumps = self._sorter.lumps(now(self))
            if wants_lumps:
                self._lumps.publish(messages.to_lumps(lumps))
            if wants_markers:
                self._markers.publish(to_markers(lumps, self._settings.arms))
