"""A frame in, boxes out: the path that the node, `gangue detect` and `gangue eval` all run."""

from pathlib import Path

import cv2
import numpy as np

from gangue_base.errors import UserError
from gangue_perception.detections import Detections
from gangue_perception.model_file import read_model, resolve_model
from gangue_perception.postprocessing import select_detections
from gangue_perception.preprocessing import PAD_VALUE, Letterbox, resize, same_view
from gangue_perception.runtimes import start_runtime


class Detector:
    """Runs one model on one device. It reuses its buffers, so give each thread its own."""

    def __init__(
        self,
        model: str | Path | None = None,
        device: str = "cpu",
        score_threshold: float | None = None,
        threads: int | None = None,
    ) -> None:
        """`model` is a file or a shipped model's name. The default threshold is the model's."""
        if score_threshold is not None and not 0 < score_threshold <= 1:
            raise UserError(f"The score threshold is {score_threshold}. Give above 0, up to 1.")
        if threads is not None and threads < 1:
            raise UserError(f"The number of threads is {threads}. Give 1 or more.")
        self.path = resolve_model(model)
        self.device = device
        graph, self.info = read_model(self.path)
        self.score_threshold = score_threshold or self.info.score_threshold
        try:
            self._runtime = start_runtime(graph, device, threads)
            self._place(self.info.input_size)
            self._runtime.run()  # the first run is slow, and shows a graph that cannot run
        except UserError:
            raise
        except Exception as error:  # ONNX Runtime's errors have no closer common base
            cause = str(error).strip().splitlines()[-1]
            raise UserError(
                f"The device '{device}' cannot run {self.path} ({cause:.300}). "
                "Export the model again, or choose another device."
            ) from error

    def detect(self, bgr: np.ndarray, nir: np.ndarray | None = None) -> Detections:
        """Boxes in the pixels of `bgr`, a uint8 (height, width, 3) array, best first.

        A four-channel model also needs `nir`, a uint8 grey image of the same view.
        """
        boxes, scores, placement = self.candidates(bgr, nir)
        info = self.info
        return select_detections(
            boxes,
            scores,
            placement,
            info.class_names,
            self.score_threshold,
            info.nms_iou,
            info.nms_across_classes,
        )

    def candidates(
        self, bgr: np.ndarray, nir: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, Letterbox]:
        """The network's own boxes and scores, valid until the next call, and the frame's place."""
        _check_pixels("bgr", bgr, ((3,),))
        size = bgr.shape[1], bgr.shape[0]
        if self._placement.source_size != size:
            self._place(size)
        window, scaled = self._window, self._placement.scaled_size
        antialias = self.info.preprocessing == "letterbox"
        if self.info.channels == 3:
            resize(bgr, scaled, window, antialias)
        else:
            planes = [resize(bgr, scaled), resize(self._grey_partner(nir, size), scaled)]
            cv2.mixChannels(planes, [window], [0, 0, 1, 1, 2, 2, 3, 3])
        return *self._runtime.run(), self._placement

    def _place(self, size: tuple[int, int]) -> None:
        """Pads the input for frames of this size, so that each frame writes only itself."""
        self._placement = Letterbox.fit(size, self.info.input_size, self.info.input_step)
        width, height = self._placement.input_size
        canvas = self._runtime.new_input(height, width, self.info.channels)
        canvas[:] = PAD_VALUE
        self._window = self._placement.window(canvas)

    def _grey_partner(self, nir: np.ndarray | None, size: tuple[int, int]) -> np.ndarray:
        if nir is None:
            raise UserError(
                f"The model '{self.info.name}' needs a near-infrared image with each frame. "
                "Give one, or choose a three-channel model."
            )
        _check_pixels("nir", nir, ((), (1,), (3,)))
        if not same_view((nir.shape[1], nir.shape[0]), size):
            raise UserError(
                f"The near-infrared image is {nir.shape[1]}x{nir.shape[0]} and the colour image "
                f"{size[0]}x{size[1]}. They must show the same view."
            )
        return nir


def _check_pixels(name: str, image: np.ndarray, channels: tuple[tuple[int, ...], ...]) -> None:
    if not isinstance(image, np.ndarray):
        given = type(image).__name__
    elif image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in channels:
        given = f"{image.dtype} of shape {image.shape}"
    elif not image.size:
        given = "an empty one"
    else:
        return
    shape = ", ".join(["height", "width", *map(str, channels[0])])
    raise ValueError(f"`{name}` must be a uint8 array of shape ({shape}), not {given}.")
