"""Runs perception and sorting over a bag, on the bag's clock and with no ROS graph."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from rclpy.serialization import serialize_message

from gangue_bags.arrivals import Arrival
from gangue_bags.writer import BagWriter, kept_from_arms
from gangue_base.errors import UserError
from gangue_perception.frame_log import FrameLog
from gangue_perception.messages import DetectionMessages
from gangue_perception.pipeline import Pipeline
from gangue_perception.settings import PerceptionSettings
from gangue_ros import topics
from gangue_sorting import messages
from gangue_sorting.settings import SortingSettings
from gangue_sorting.values import Action, CellState, CellStatus, PickTarget
from gangue_sorting.wiring import STEP_PERIOD, Wiring

_RUN_ID = "replay"
_LONGEST_PAUSE = 60.0  # s in the bag that are stepped through. A longer one is a jump of the clock.


@dataclass
class Replayed:
    frames: int = 0
    detections: int = 0
    seconds: float = 0.0
    was_picking: bool = False
    still_planned: int = 0  # lumps whose picks were not yet due when the bag ended
    picks: dict[str, PickTarget] = field(default_factory=dict)  # not cancelled, as last revised
    problems: dict[str, str] = field(default_factory=dict)


def offline_pipeline(settings: PerceptionSettings, log: FrameLog) -> Pipeline:
    """On every core, since there is no cell to share them with."""
    if "threads" not in settings.model_fields_set:
        settings = settings.model_copy(update={"threads": None})
    return Pipeline(settings, log)


def inputs_for(pipeline: Pipeline, found: dict[str, str]) -> dict[str, str]:
    """Those of a bag's inputs that the model and the sorter use."""
    colour = {topic: name for topic, name in found.items() if not name.startswith(topics.NIR_IMAGE)}
    if pipeline.needs_nir and colour == found:
        raise UserError(
            f"The model '{pipeline.detector.info.name}' needs near-infrared frames, and the bag "
            "has none beside the camera's. Set nir_topic, or choose a three-channel model."
        )
    return found if pipeline.needs_nir else colour


def detected(arrivals: Iterable[Arrival], pipeline: Pipeline) -> Iterator[Arrival]:
    """Puts what the perception node would publish in the place of the frames."""
    boxes = DetectionMessages()
    for arrival in arrivals:
        now, topic, message = arrival
        if topic not in (topics.IMAGE, topics.NIR_IMAGE):
            yield arrival
        elif sight := pipeline.add(message, now, is_nir=topic == topics.NIR_IMAGE):
            if sight.resized:
                yield Arrival(now, topics.LABEL_INFO, pipeline.label_info(sight.header))
                yield Arrival(now, topics.DETECTOR_INFO, pipeline.detector_info(sight.header))
            yield Arrival(now, topics.DETECTIONS, boxes.fill(sight.detections, sight.header))


class Replay:
    """Run it once."""

    def __init__(self, settings: SortingSettings) -> None:
        self._writer: BagWriter | None = None
        self._wiring = Wiring(settings, _RUN_ID)
        self._sorter = self._wiring.sorter
        self._result = Replayed()

    def run(self, arrivals: Iterable[Arrival], writer: BagWriter | None = None) -> Replayed:
        """`writer` gets the results and the sorter's inputs, so its bag can be replayed in turn."""
        self._writer = writer
        start = due = now = math.inf
        for arrival in arrivals:
            now = arrival.seconds
            if abs(now - due) > _LONGEST_PAUSE:
                start, due = min(start, now), now + STEP_PERIOD
            while due <= now:
                self._beat(due)
                due += STEP_PERIOD
            self._take(arrival)
        if math.isfinite(start):
            self._result.seconds = now - start
            lumps = self._sorter.lumps(now).lumps
            self._result.still_planned = sum(lump.reason == "planned" for lump in lumps)
            if not self._result.was_picking:
                self._note_problems(self._sorter.status(now))
        return self._result

    def _take(self, arrival: Arrival) -> None:
        now, topic, message = arrival
        self._write(now, topic, message)
        if route := self._wiring.inputs.get(topic):
            route.take(message, now)
        if topic == topics.DETECTIONS:
            self._result.frames += 1
            self._result.detections += len(message.detections)
            self._step(now)

    def _step(self, now: float) -> None:
        step = self._sorter.step(now)
        for pick in step.picks:
            if pick.action == Action.PICK:
                self._result.picks[pick.id] = pick
            else:
                self._result.picks.pop(pick.id, None)
        if self._writer:
            for topic, message in self._wiring.orders(step):
                self._write(now, topic, message)

    def _beat(self, now: float) -> None:
        self._step(now)
        status = self._sorter.status(now)
        # At the start every input is missing, and that is no news.
        self._result.was_picking |= status.state == CellState.PICKING
        if self._result.was_picking:
            self._note_problems(status)
        if self._writer:
            self._write(now, topics.CELL_STATUS, messages.to_cell_status(status))

    def _note_problems(self, status: CellStatus) -> None:
        for finding in (*status.faults, *status.warnings):
            self._result.problems.setdefault(finding.code, finding.message)

    def _write(self, now: float, topic: str, message: Any) -> None:
        if self._writer:
            data = serialize_message(message)
            self._writer.write(kept_from_arms(topic), type(message), round(now * 1e9), data)
