"""Pictures of a printed board, anywhere under the simulated camera."""

from typing import NamedTuple

import cv2
import numpy as np

from gangue_sim.camera import Camera
from gangue_sim.rendering.belt import Belt
from gangue_sim.rendering.look import Look
from gangue_sim.rendering.sensor import Sensor

INK, PAPER = 25, 205
MARGIN = 2  # cells of paper around the pattern
TEXELS = 16  # along a cell
PIXEL_BLUR = 0.45  # px: a pixel's own area, before the lens's blur


class Placement(NamedTuple):
    """In the belt frame. The columns of `axes` are the print's right, its up, and out of it."""

    centre: np.ndarray
    axes: np.ndarray


class BoardRenderer:
    """`pattern` has a pixel for each cell, and is printed `length` by `width` metres."""

    def __init__(
        self, camera: Camera, look: Look, pattern: np.ndarray, length: float, width: float
    ) -> None:
        self._camera = camera
        self._belt = Belt(camera, look, width=1.0)
        self._sensor = Sensor(look, camera.width, camera.height)
        self._rays = _rays(camera)
        cells = np.pad(np.where(pattern, PAPER, INK), MARGIN, constant_values=PAPER)
        self._print = cells.repeat(TEXELS, 0).repeat(TEXELS, 1).astype(np.uint8)
        self._texel = np.array([length, -width]) / pattern.shape[::-1] / TEXELS

    def render(self, placement: Placement | None, travel: float) -> np.ndarray:
        """A grey frame."""
        scene = self._belt.view(travel)
        if placement:
            self._lay(scene, placement)
        return cv2.extractChannel(self._sensor.expose(cv2.merge([scene] * 4)), 1)

    def _lay(self, scene: np.ndarray, placement: Placement) -> None:
        camera = self._camera
        steps = placement.axes[:, :2] * self._texel
        last = np.array(self._print.shape[::-1]) - 1
        origin = placement.centre - steps @ last / 2
        outline = np.stack(np.meshgrid(*np.linspace(0, last, 5).T), axis=-1).reshape(-1, 2)
        pixels = camera.project(origin + outline @ steps.T)
        x0, y0 = np.maximum(pixels.min(axis=0) - 2, 0).astype(int)
        x1, y1 = np.clip(pixels.max(axis=0) + 3, 0, (camera.width, camera.height)).astype(int)
        if x1 <= x0 or y1 <= y0:
            return
        to_optical = camera.rotation.T @ np.column_stack([steps, origin - camera.position])
        texels = cv2.perspectiveTransform(self._rays[y0:y1, x0:x1], np.linalg.inv(to_optical))
        pixel = np.linalg.norm(placement.centre - camera.position) / camera.focal
        soft = cv2.GaussianBlur(self._print, (0, 0), PIXEL_BLUR * pixel / self._texel[0])
        window = scene[y0:y1, x0:x1].copy()
        cv2.remap(soft, texels, None, cv2.INTER_LINEAR, window, cv2.BORDER_TRANSPARENT)  # type: ignore[call-overload]
        scene[y0:y1, x0:x1] = window


def _rays(camera: Camera) -> np.ndarray:
    """Each pixel's x/z and y/z in the optical frame, from a table of the camera's projection."""
    ideal = np.linspace(0, 3, 6000)
    optical = np.column_stack([ideal, 0 * ideal, 1 + 0 * ideal])
    radii = camera.project(camera.position + optical @ camera.rotation.T)[:, 0]
    offsets = np.dstack(np.meshgrid(range(camera.width), range(camera.height)))
    offsets = offsets - camera.principal_point
    radius = np.maximum(np.hypot(offsets[..., :1], offsets[..., 1:]), 1e-9)
    return (offsets * np.interp(radius, radii - radii[0], ideal) / radius).astype(np.float32)
