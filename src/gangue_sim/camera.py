"""The simulated camera: a pinhole with plumb_bob distortion, above x = 0 of the belt frame."""

import math
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from gangue_base.settings import Settings, setting


class CameraSettings(Settings):
    """The defaults are the reference cell's. Lumps flow from the image's left to its right."""

    width: int = setting(1280, "Image width, along the flow.", unit="px", within=(64, 4096))
    height: int = setting(720, "Image height, across the belt.", unit="px", within=(64, 4096))
    rate: float = setting(30.0, "Frame rate.", unit="Hz", within=(1, 240))
    elevation: float = setting(1.5, "Height above the belt.", unit="m", within=(0.5, 5))
    field_of_view: float = setting(
        0.76, "Angle that the image's height spans, before distortion.", unit="rad", within=(0.1, 1)
    )
    pitch: float = setting(0.05, "Tilt downstream.", unit="rad", within=(-0.3, 0.3))
    roll: float = setting(0.015, "Tilt towards +y.", unit="rad", within=(-0.3, 0.3))
    yaw: float = setting(0.01, "Turn about the vertical.", unit="rad", within=(-3.15, 3.15))
    k1: float = setting(-0.1, "Radial distortion; negative is barrel.", within=(-0.15, 0.15))
    k2: float = setting(0.02, "Radial distortion of the fourth order.", within=(0.01, 0.1))


class Camera:
    """`rotation` and `position` are the pose of the optical frame in the belt frame."""

    def __init__(self, settings: CameraSettings | None = None) -> None:
        self.settings = settings = settings or CameraSettings()
        self.width, self.height = settings.width, settings.height
        self.focal = self.height / 2 / math.tan(settings.field_of_view / 2)
        self.principal_point = np.array([self.width - 1, self.height - 1]) / 2
        self.K = np.diag([self.focal, self.focal, 1.0])
        self.K[:2, 2] = self.principal_point
        self.distortion = np.array([settings.k1, settings.k2, 0.0, 0.0, 0.0])
        self.position = np.array([0.0, 0.0, settings.elevation])
        angles = [math.pi + settings.roll, -settings.pitch, settings.yaw]
        self.rotation = Rotation.from_euler("xyz", angles).as_matrix()

    def project(self, points: np.ndarray) -> np.ndarray:
        """Pixels (..., 2) of belt-frame points (..., 3). Pixel centres are whole numbers."""
        optical = (points - self.position) @ self.rotation
        depth = np.maximum(optical[..., 2], 1e-3)
        x, y = optical[..., 0] / depth, optical[..., 1] / depth
        r2 = x * x + y * y
        scale = self.focal * (1 + r2 * (self.settings.k1 + r2 * self.settings.k2))
        pixels = np.empty((*depth.shape, 2))
        pixels[..., 0] = x * scale + self.principal_point[0]
        pixels[..., 1] = y * scale + self.principal_point[1]
        return pixels

    def on_belt(self, pixels: np.ndarray) -> np.ndarray:
        """The belt-frame x and y (n, 2) of the belt's surface behind pixels (n, 2)."""
        ideal = cv2.undistortPoints(pixels.astype(float)[:, None], self.K, self.distortion)[:, 0]
        rays = np.column_stack([ideal, np.ones(len(ideal))]) @ self.rotation.T
        # A ray above the horizon, in a very wide image, is taken to meet the belt far away.
        return rays[:, :2] * self.position[2] / np.maximum(-rays[:, 2:], 0.1)

    @cached_property
    def view(self) -> tuple[float, float]:
        """The least and greatest belt x at which the belt's surface is in the image."""
        corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * (self.width - 1, self.height - 1)
        along = self.on_belt(corners)[:, 0]
        return float(along.min()), float(along.max())
