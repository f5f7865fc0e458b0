"""Boxes from the real detector, run on rendered frames."""

from collections.abc import Sequence

from gangue_perception import Detector
from gangue_sim.camera import Camera
from gangue_sim.lumps import Lump
from gangue_sim.rendering import Look, Renderer
from gangue_sim.scenario import Scenario
from gangue_sorting.values import Detection


class RenderedDetector:
    def __init__(self, scenario: Scenario, seed: int, model: str | None = None) -> None:
        self._detector = Detector(model)
        self._renderer = Renderer(
            Camera(scenario.camera), Look.from_seed(seed), scenario.belt.width
        )

    def __call__(self, lumps: Sequence[Lump], travel: float) -> list[Detection]:
        if self._detector.info.channels == 4:
            found = self._detector.detect(*self._renderer.render_pair(lumps, travel))
        else:
            found = self._detector.detect(self._renderer.render(lumps, travel))
        return [
            Detection((x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0, ((class_name, score),))
            for class_name, score, (x0, y0, x1, y1) in found
        ]
