"""Image messages in, detections out: what the node and offline replay both run."""

import math
from typing import NamedTuple

import numpy as np
from gangue.msg import DetectorInfo
from std_msgs.msg import Header
from vision_msgs.msg import LabelInfo, VisionClass

from gangue_base.errors import UserError
from gangue_perception.decoding import BadFrame, ScaleWatch
from gangue_perception.detections import Detections
from gangue_perception.detector import Detector
from gangue_perception.frame_log import FrameLog
from gangue_perception.messages import ImageMessage, from_image
from gangue_perception.pairing import FramePairer
from gangue_perception.settings import PerceptionSettings
from gangue_perception.view_watch import is_dark
from gangue_ros.stamps import to_seconds

_NO_PARTNER = (
    "Dropping frames that have no partner: the stamps of the colour and near-infrared images must "
    "agree within pair_tolerance. Trigger both cameras together."
)


class Sight(NamedTuple):
    header: Header
    images: list[np.ndarray]  # BGR, then near-infrared if the model takes it
    detections: Detections
    resized: bool  # it is the first frame, or the first of a new size


class Pipeline:
    """A frame that is dropped gives None, and is counted in `log`."""

    def __init__(self, settings: PerceptionSettings, log: FrameLog) -> None:
        self.detector = Detector(
            settings.model, settings.device, settings.score_threshold, settings.threads
        )
        self.needs_nir = self.detector.info.channels == 4
        self._bit_depth, self._log = settings.bit_depth, log
        self._pairer = FramePairer[ImageMessage](settings.pair_tolerance)
        self._scale_watches = ScaleWatch(), ScaleWatch()
        self._image_size = (0, 0)

    def add(self, frame: ImageMessage, now: float, *, is_nir: bool = False) -> Sight | None:
        if not self.needs_nir:
            return self._detect([frame], now)
        pairer, unpaired = self._pairer, self._pairer.unpaired
        add = pairer.add_nir if is_nir else pairer.add_colour
        partner = add(to_seconds(frame.header.stamp), frame)
        self._log.add_drop(now, "no_partner", _NO_PARTNER, pairer.unpaired - unpaired)
        if partner is None:
            return None
        return self._detect([partner, frame] if is_nir else [frame, partner], now)

    def warnings(self, since: float = -math.inf) -> dict[str, str]:
        scale = max(watch.problem for watch in self._scale_watches)
        return self._log.problems(since) | ({"bit_depth": scale} if scale else {})

    def label_info(self, header: Header) -> LabelInfo:
        names, threshold = self.detector.info.class_names, float(self.detector.score_threshold)
        classes = [VisionClass(class_id=index, class_name=n) for index, n in enumerate(names)]
        return LabelInfo(header=header, class_map=classes, threshold=threshold)

    def detector_info(self, header: Header) -> DetectorInfo:
        model = self.detector.info
        return DetectorInfo(
            header=header,
            model=model.name,
            architecture=model.architecture,
            training_source=model.training_source,
            simulation_only=model.simulation_only,
            image_width=self._image_size[0],
            image_height=self._image_size[1],
        )

    def _detect(self, frames: list[ImageMessage], now: float) -> Sight | None:
        try:
            images = [
                from_image(frame, self._bit_depth, watch)
                for frame, watch in zip(frames, self._scale_watches, strict=False)
            ]
            detections = self.detector.detect(*images)
        except (BadFrame, UserError) as error:
            cause = error.cause if isinstance(error, BadFrame) else "mismatched_pair"
            self._log.add_drop(now, cause, f"Dropping frames: {error}")
            return None
        if is_dark(images[0]):
            detections = detections[:0]  # unlit coal looks like gangue
        size_before, self._image_size = self._image_size, (images[0].shape[1], images[0].shape[0])
        return Sight(frames[0].header, images, detections, self._image_size != size_before)
