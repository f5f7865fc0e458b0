"""Puts the lumps on the belt, and says where they are in the picture."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from gangue_sim.camera import Camera
from gangue_sim.lumps import Lump
from gangue_sim.rendering.belt import Belt
from gangue_sim.rendering.look import Look
from gangue_sim.rendering.sensor import Sensor
from gangue_sim.rendering.sprite import Sprite, draw_sprite

# A lump is drawn afresh each time it moves by this share of the camera's height. In between, its
# picture is stretched to the true projected box, so that position and parallax are always exact.
REDRAW_SPACING = 0.2
SHADOW_STEP = 4  # px to one cell of the shadow map


@dataclass(frozen=True)
class TrueBox:
    """`box` is x0, y0, x1, y1 around the lump's outline within the image, hidden parts included."""

    lump: Lump
    box: tuple[int, int, int, int]
    visible_share: float


@dataclass(frozen=True)
class _Placed:
    lump: Lump
    sprite: Sprite
    matrix: np.ndarray  # from the sprite to the window
    window: tuple[slice, slice]
    size: tuple[int, int]

    def warp(self, image: np.ndarray, outside: int = 0) -> np.ndarray:
        return cv2.warpAffine(image, self.matrix, self.size, borderValue=(outside,) * 4)


class Renderer:
    """Pictures of the belt. Lumps are in surface coordinates; those out of view cost little."""

    def __init__(self, camera: Camera, look: Look, belt_width: float = 1.0) -> None:
        self.camera, self.look = camera, look
        self._belt = Belt(camera, look, belt_width)
        colours = np.outer(np.arange(256), look.belt_tint).round().clip(0, 255)
        self._belt_colours = colours.astype(np.uint8).view(np.int32)
        self._sensor = Sensor(look, camera.width, camera.height)
        self._sprites: dict[tuple[Lump, int], Sprite] = {}

    def render(self, lumps: Iterable[Lump], travel: float) -> np.ndarray:
        """A BGR frame."""
        return self._visible_light(self._frame(lumps, travel))

    def render_pair(self, lumps: Iterable[Lump], travel: float) -> tuple[np.ndarray, np.ndarray]:
        """A BGR frame, and the mono near-infrared frame that matches it pixel for pixel."""
        frame = self._frame(lumps, travel)
        return self._visible_light(frame), cv2.extractChannel(frame, 3)

    def boxes(self, lumps: Iterable[Lump], travel: float) -> list[TrueBox]:
        """Every lump that reaches into the image, nearest first."""
        covered = np.zeros((self.camera.height, self.camera.width), np.uint8)
        boxes = []
        for placed in reversed(self._place(self._near_view(lumps, travel), travel)):
            mask = placed.warp(placed.sprite.mask)
            x, y, width, height = cv2.boundingRect(mask)
            if width == 0:
                continue
            whole = np.count_nonzero(placed.sprite.mask) * placed.matrix[0, 0] * placed.matrix[1, 1]
            share = np.count_nonzero(mask > covered[placed.window]) / whole
            covered[placed.window] |= mask
            x, y = x + placed.window[1].start, y + placed.window[0].start
            boxes.append(TrueBox(placed.lump, (x, y, x + width, y + height), min(share, 1.0)))
        return boxes

    def _frame(self, lumps: Iterable[Lump], travel: float) -> np.ndarray:
        near = self._near_view(lumps, travel)
        belt = self._belt.view(travel)
        if near and self.look.shadow:
            cv2.multiply(belt, self._unshadowed(near, travel), belt, 1 / 255)
        # One 32-bit look-up fills all four channels, several times faster than merging them.
        scene = cv2.LUT(belt, self._belt_colours).view(np.uint8).reshape(*belt.shape, 4)
        for placed in self._place(near, travel):
            behind = placed.warp(placed.sprite.behind, outside=255)
            behind = cv2.multiply(scene[placed.window], behind, scale=1 / 255)
            scene[placed.window] = cv2.add(behind, placed.warp(placed.sprite.colour))
        return self._sensor.expose(scene)

    def _visible_light(self, frame: np.ndarray) -> np.ndarray:
        if self.look.monochrome:
            return cv2.cvtColor(cv2.extractChannel(frame, 1), cv2.COLOR_GRAY2BGR)
        return cv2.cvtColor(frame, cv2.COLOR_BGRA2BGR)

    def _near_view(self, lumps: Iterable[Lump], travel: float) -> list[Lump]:
        """In drawing order: lower layers first, and within one the furthest from the camera."""
        first, last = self.camera.view
        near = [
            lump for lump in lumps if first - lump.length < lump.x + travel < last + lump.length
        ]
        return sorted(near, key=lambda lump: (lump.base_z, -((lump.x + travel) ** 2) - lump.y**2))

    def _place(self, lumps: list[Lump], travel: float) -> list[_Placed]:
        camera, spacing = self.camera, REDRAW_SPACING * self.camera.position[2]
        image_size = (camera.width, camera.height)
        placed, sprites = [], {}
        outlines = self._project([lump.vertices for lump in lumps], travel)
        for lump, pixels in zip(lumps, outlines, strict=True):
            low, high = pixels.min(axis=0), pixels.max(axis=0)
            if (high < 0).any() or (low > image_size).any():
                continue
            station = round((lump.x + travel) / spacing)
            sprite = self._sprites.get((lump, station)) or draw_sprite(
                lump, station * spacing - lump.x, camera, self.look
            )
            sprites[lump, station] = sprite
            scale = (high - low) / (sprite.box[2:] - sprite.box[:2])
            origin = low - scale * sprite.box[:2]
            x0, y0 = np.maximum(origin, 0).astype(int).tolist()
            far = np.minimum(origin + scale * sprite.mask.shape[::-1], image_size)
            x1, y1 = far.astype(int).tolist()
            if x1 > x0 and y1 > y0:
                matrix = np.array([[scale[0], 0, origin[0] - x0], [0, scale[1], origin[1] - y0]])
                window = (slice(y0, y1), slice(x0, x1))
                placed.append(_Placed(lump, sprite, matrix, window, (x1 - x0, y1 - y0)))
        self._sprites = sprites
        return placed

    def _project(self, groups: list[np.ndarray], travel: float) -> list[np.ndarray]:
        if not groups:
            return []
        pixels = self.camera.project(np.concatenate(groups) + np.array([travel, 0, 0]))
        return np.split(pixels, np.cumsum([len(group) for group in groups[:-1]], dtype=int))

    def _unshadowed(self, lumps: list[Lump], travel: float) -> np.ndarray:
        """The share of light that reaches the belt past the lumps, where 255 is all of it."""
        camera, look = self.camera, self.look
        ray = look.light / look.light[2]
        cast = [lump.vertices - lump.vertices[:, 2:] * ray for lump in lumps]
        light = np.full((camera.height // SHADOW_STEP, camera.width // SHADOW_STEP), 255, np.uint8)
        for pixels in self._project(cast, travel):
            outline = cv2.convexHull((pixels * (16 / SHADOW_STEP)).astype(np.int32))
            cv2.fillConvexPoly(light, outline, (255 * (1 - look.shadow),), shift=4)
        sigma = look.shadow_softness * camera.height / 720 / SHADOW_STEP
        return cv2.resize(cv2.GaussianBlur(light, (0, 0), sigma), (camera.width, camera.height))
