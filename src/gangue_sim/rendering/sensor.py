"""From the scene to the picture: uneven light, dust in the air, blur and noise."""

from functools import cache

import cv2
import numpy as np

from gangue_sim.rendering.look import Look
from gangue_sim.rendering.noise import cloud

UNIT_GAIN = 100  # light is stored in bytes, with room above full exposure
NOISE_SIGMA = 24
NOISE_OFFSETS = 1_000_003


class Sensor:
    """Works on four channels: blue, green, red and near-infrared."""

    def __init__(self, look: Look, width: int, height: int) -> None:
        self._look = look
        self._rng = rng = np.random.default_rng([look.seed, 3])
        self._noise = _white_noise(width * height * 4 + NOISE_OFFSETS)
        self._offset = 0
        coarse = (45, 80)
        y, x = np.indices(coarse) / np.reshape(coarse, (2, 1, 1)) - rng.uniform(0.3, 0.7, (2, 1, 1))
        pools = cv2.GaussianBlur(cloud(rng, coarse, (30, 50)), (0, 0), 2)
        falloff = np.exp(look.light_unevenness * (pools - pools.mean() + 0.4 - 4 * (x**2 + y**2)))
        # The near-infrared camera has lamps of its own, so it dims less.
        exposure = np.array([look.exposure] * 3 + [look.exposure**0.4]) * look.light_tint
        gain = np.clip(UNIT_GAIN * falloff[..., None] * exposure, 0, 255).round().astype(np.uint8)
        self._gain = cv2.resize(gain, (width, height))

    def expose(self, scene: np.ndarray) -> np.ndarray:
        """Overwrites `scene`."""
        look = self._look
        cv2.multiply(scene, self._gain, scene, (1 - 0.15 * look.dust) / UNIT_GAIN)
        along = float(np.hypot(look.blur, look.motion_blur))
        if along > 0.3:
            size = [2 * round(1.7 * sigma) + 1 for sigma in (along, look.blur)]
            scene = cv2.GaussianBlur(scene, size, along, sigmaY=max(look.blur, 0.1))
        self._offset = (self._offset + int(self._rng.integers(1, NOISE_OFFSETS))) % NOISE_OFFSETS
        noise = self._noise[self._offset : self._offset + scene.size].reshape(scene.shape)
        weight, veil = look.noise / NOISE_SIGMA, 16 * look.dust * look.exposure
        return cv2.addWeighted(scene, 1, noise, weight, veil - 128 * weight, scene)


@cache
def _white_noise(count: int) -> np.ndarray:
    values = np.random.default_rng(4).standard_normal(count, np.float32)
    return cv2.convertScaleAbs(values[None], alpha=NOISE_SIGMA, beta=128).ravel()
