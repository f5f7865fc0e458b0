"""Writes simulated frames and their true boxes as a YOLO data set."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from gangue_base.errors import UserError
from gangue_base.files import write_yaml
from gangue_sim.camera import Camera
from gangue_sim.rendering import Renderer, TrueBox
from gangue_sim.rendering.scenes import Condition, draw_scene

CLASS_NAMES = ("coal", "gangue")
SPLITS = ("train", "val")
RENDERED_HEIGHT = 720  # at least; smaller frames are scaled down, as a detector does
JPEG_QUALITY = 95
MIN_VISIBLE_SHARE = 0.2
MIN_SIDE = 6 / 720  # of the image's height


@dataclass(frozen=True)
class Sample:
    colour: np.ndarray
    near_infrared: np.ndarray
    labels: list[tuple[int, float, float, float, float]]  # class, centre and size, 0 to 1


def render_sample(rng: np.random.Generator, condition: Condition, size: tuple[int, int]) -> Sample:
    scene = draw_scene(rng, condition)
    height = max(size[1], RENDERED_HEIGHT)
    width = round(size[0] * height / size[1])
    camera = Camera(scene.camera.model_copy(update={"width": width, "height": height}))
    renderer = Renderer(camera, scene.look, scene.belt_width)
    lumps = scene.scatter(rng, camera)
    colour, near_infrared = renderer.render_pair(lumps, 0.0)
    if condition == "all":
        colour = _as_a_camera_saves_it(colour, rng)
    labels = []
    for true in renderer.boxes(lumps, 0.0):
        if _is_labelled(true, height):
            x0, y0, x1, y1 = np.divide(true.box, (width, height) * 2).tolist()
            labels.append(
                (int(true.lump.is_gangue), (x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0)
            )
    return Sample(
        cv2.resize(colour, size, interpolation=cv2.INTER_AREA),
        cv2.resize(near_infrared, size, interpolation=cv2.INTER_AREA),
        labels,
    )


def write_dataset(
    folder: Path,
    frames: dict[str, int],
    seed: int,
    *,
    condition: Condition = "all",
    size: tuple[int, int] = (1280, 720),
    near_infrared: bool = False,
    on_frame: Callable[[], None] = lambda: None,
) -> dict[str, int]:
    """Renders `frames` for each split, each from a scene of its own. Returns boxes by class."""
    width, height = size
    if not (64 <= min(size) <= max(size) <= 4096 and 0.5 <= width / height <= 2.5):
        raise UserError(
            f"Cannot render {width}x{height}. Each side must be 64 to 4096 pixels, and the width "
            "0.5 to 2.5 times the height."
        )
    boxes = dict.fromkeys(CLASS_NAMES, 0)
    try:
        if folder.exists() and any(folder.iterdir()):
            raise UserError(f"{folder} is not empty. Name a new folder, so that nothing is lost.")
        for split, count in frames.items():
            for index in range(count):
                rng = np.random.default_rng([seed, SPLITS.index(split), index])
                sample = render_sample(rng, condition, size)
                _save(sample, folder, Path(split, f"{split}-{seed}-{index:06}"), near_infrared)
                for label in sample.labels:
                    boxes[CLASS_NAMES[label[0]]] += 1
                on_frame()
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}.") from error
    # Written last, so that an interrupted run is not taken for a whole data set.
    splits = {split: f"images/{split}" for split, count in frames.items() if count}
    write_yaml(folder / "data.yaml", {**splits, "names": list(CLASS_NAMES), "simulated": True})
    return boxes


def _is_labelled(true: TrueBox, image_height: int) -> bool:
    x0, y0, x1, y1 = true.box
    is_sliver = min(x1 - x0, y1 - y0) < MIN_SIDE * image_height
    return true.visible_share >= MIN_VISIBLE_SHARE and not is_sliver


def _as_a_camera_saves_it(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Some cameras sharpen, and some compress."""
    if rng.random() < 0.12:
        amount = rng.uniform(0.3, 1.0)
        soft = cv2.GaussianBlur(image, (0, 0), rng.uniform(1, 2.5))
        image = cv2.addWeighted(image, 1 + amount, soft, -amount, 0)
    if rng.random() < 0.25:
        decoded = cv2.imdecode(_jpeg(image, int(rng.integers(35, 90))), cv2.IMREAD_COLOR)
        assert decoded is not None
        return decoded
    return image


def _jpeg(image: np.ndarray, quality: int) -> np.ndarray:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]


def _save(sample: Sample, folder: Path, name: Path, near_infrared: bool) -> None:
    rows = "".join("{} {:.6f} {:.6f} {:.6f} {:.6f}\n".format(*label) for label in sample.labels)
    files = {
        f"labels/{name}.txt": rows.encode(),
        f"images/{name}.jpg": _jpeg(sample.colour, JPEG_QUALITY).tobytes(),
    }
    if near_infrared:
        files[f"nir/{name}.jpg"] = _jpeg(sample.near_infrared, JPEG_QUALITY).tobytes()
    for relative, content in files.items():
        (folder / relative).parent.mkdir(parents=True, exist_ok=True)
        (folder / relative).write_bytes(content)
