"""The recorder: a cell's inputs under their own names, and its results under /replay."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from gangue import msg
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node, NodeNameNonExistentError
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from vision_msgs.msg import Detection2DArray, LabelInfo

from gangue_bags.arrivals import MESSAGE_TYPES
from gangue_bags.writer import BagWriter, kept_from_arms
from gangue_ros import topics
from gangue_ros.inputs import MATCH_PERIOD, Input
from gangue_ros.running import Finished, every

_MAX_WAITING_BYTES = 500_000_000
_PATIENCE = 8.0
_IMAGES = (Image, CompressedImage)
_INPUTS = {topics.CAMERA_INFO: CameraInfo, topics.ENCODER: JointState}
_RESULTS = {
    topics.DETECTIONS: Detection2DArray,
    topics.LABEL_INFO: LabelInfo,
    topics.DETECTOR_INFO: msg.DetectorInfo,
    topics.CELL_STATUS: msg.CellStatus,
    topics.LUMPS: msg.LumpArray,
    topics.DIAGNOSTICS: DiagnosticArray,
}
_OF_ARMS = {
    "pick": msg.PickTarget,
    "pick_pose": PoseStamped,
    "result": msg.PickResult,
    "status": msg.ArmStatus,
}


class Tally:
    """Messages written, and messages lost on the way or to a slow disk, for each topic."""

    def __init__(self) -> None:
        self.written: Counter[str] = Counter()
        self.lost: Counter[str] = Counter()
        self.types: set[type] = set()

    def lacks(self) -> dict[str, str]:
        """What a replay would miss."""
        lacking = {}
        if self.types.isdisjoint(_IMAGES):
            lacking["camera"] = "No frame has been recorded. Check the camera, and --image-topic."
        if JointState not in self.types:
            lacking["encoder"] = "No encoder has been recorded. Check --encoder-topic."
        return lacking


class RecorderNode(Node):
    """A thread does the writing, so that a slow disk doesn't hold up the publishers."""

    def __init__(self, writer: BagWriter, tally: Tally, seconds: float | None) -> None:
        super().__init__("recorder")
        self._writer, self._tally = writer, tally
        self._inputs: dict[str, Input] = {}
        self._thread = ThreadPoolExecutor(1)
        self._queued_bytes = self._written_bytes = 0
        self._failure: BaseException | None = None
        self._seconds = math.inf if seconds is None else seconds
        self._started: float | None = None
        self._warns_at = time.monotonic() + _PATIENCE
        every(self, MATCH_PERIOD, self._look_after_inputs)

    def destroy_node(self) -> None:
        self._thread.shutdown()
        super().destroy_node()

    def _look_after_inputs(self) -> None:
        if self._failure:
            raise self._failure
        if time.monotonic() > self._warns_at:
            self._warns_at = math.inf
            for lack in self._tally.lacks().values():
                self.get_logger().warning(lack)
            if math.isfinite(self._seconds) and not self._started:
                raise Finished
        if self._started and time.monotonic() > self._started + self._seconds:
            raise Finished
        for topic, message_type in self._live_inputs().items():
            self._follow(topic, message_type, topic)
        for topic, message_type in self._live_results().items():
            self._follow(topic, message_type, kept_from_arms(topic))
        for subscription in self._inputs.values():
            subscription.match()

    def _live_inputs(self) -> dict[str, type]:
        """Those that the cell listens to, and those under the usual or the given names."""
        wanted = {self.resolve_topic_name(name): kind for name, kind in _INPUTS.items()}
        for name in (topics.IMAGE, topics.NIR_IMAGE):
            given = self.resolve_topic_name(name)
            raw = given.removesuffix(topics.COMPRESSED_SUFFIX)
            if raw == given and self.count_publishers(raw):
                wanted[raw] = Image
            else:
                wanted[raw + topics.COMPRESSED_SUFFIX] = CompressedImage
        is_chosen = self.resolve_topic_name(topics.IMAGE) != self._usual(topics.IMAGE)
        for topic, kind in self._heard_by_the_cell():
            if kind in _INPUTS.values() or (kind in _IMAGES and not is_chosen):
                wanted[topic] = kind
        return wanted

    def _usual(self, name: str) -> str:
        return self.resolve_topic_name(name, only_expand=True)

    def _heard_by_the_cell(self) -> Iterator[tuple[str, type | None]]:
        for node in ("perception", "sorting"):
            with suppress(NodeNameNonExistentError):
                heard = self.get_subscriber_names_and_types_by_node(node, self.get_namespace())
                yield from ((topic, MESSAGE_TYPES.get(types[0])) for topic, types in heard)

    def _live_results(self) -> dict[str, type]:
        wanted = {self.resolve_topic_name(name): kind for name, kind in _RESULTS.items()}
        arms = f"{self.resolve_topic_name('arms')}/"
        for topic, _ in self.get_topic_names_and_types():
            if topic.startswith(arms) and (kind := _OF_ARMS.get(topic.rpartition("/")[2])):
                wanted[topic] = kind
        return wanted

    def _follow(self, topic: str, message_type: type, name: str) -> None:
        if topic not in self._inputs and self.count_publishers(topic):
            keep = partial(self._keep, topic, message_type, name)
            depth = 10 if message_type is Image else 100
            latched = topic.endswith((*topics.LATCHED, "camera_info"))
            self._inputs[topic] = Input(
                self, message_type, topic, keep, depth, latched=latched, raw=True
            )
            self.get_logger().info(f"Recording {topic}.")

    def _keep(self, topic: str, message_type: type, name: str, data: bytes, info: Any) -> None:
        self._started = self._started or time.monotonic()
        self._tally.lost[name] += self._inputs[topic].missed_before(info)
        if self._queued_bytes - self._written_bytes > _MAX_WAITING_BYTES:
            self._tally.lost[name] += 1
            return
        self._queued_bytes += len(data)
        moment = self.get_clock().now().nanoseconds
        writing = self._thread.submit(self._write, name, message_type, moment, data)
        writing.add_done_callback(self._note_failure)

    def _write(self, name: str, message_type: type, nanoseconds: int, data: bytes) -> None:
        self._writer.write(name, message_type, nanoseconds, data)
        self._written_bytes += len(data)
        self._tally.written[name] += 1
        self._tally.types.add(message_type)

    def _note_failure(self, writing: Future[None]) -> None:
        self._failure = self._failure or writing.exception()
