"""Everything about a picture that is not geometry: belt, light, dirt and sensor."""

import math
from dataclasses import dataclass

import numpy as np

# Gains for blue, green, red and near-infrared.
Tint = tuple[float, float, float, float]
NEUTRAL: Tint = (1.0, 1.0, 1.0, 1.0)
DIM_EXPOSURE = (0.35, 0.55)


@dataclass(frozen=True)
class Look:
    """Levels are shares of white in the finished picture. The defaults are a clean, lit belt."""

    seed: int = 0
    belt_level: float = 0.2
    belt_tint: Tint = NEUTRAL
    belt_wear: float = 0.5  # streaks, scratches and grain
    belt_stains: float = 0.5
    fines: float = 0.3  # crumbs too small to pick, which get no label
    exposure: float = 1.0
    light_tint: Tint = NEUTRAL
    light_azimuth: float = 1.0
    light_slant: float = 0.5  # from the vertical
    light_unevenness: float = 0.1
    shadow: float = 0.4  # share of the light that a shadow takes away
    shadow_softness: float = 5.0  # px at 720p
    coal_level: float = 0.29
    gangue_level: float = 0.35
    raggedness: float = 1.0  # how far outlines stray from the convex shape
    dust: float = 0.0  # dulls the lumps and veils the view
    wetness: float = 0.0
    blur: float = 0.0  # Gaussian sigma, px
    motion_blur: float = 0.0  # the same, along the flow only
    noise: float = 1.5  # sigma, in grey levels of 255
    monochrome: bool = False

    @classmethod
    def from_seed(cls, seed: int) -> "Look":
        """A plant's belt on some day. One in six is dim."""
        rng = np.random.default_rng([seed, 1])
        uniform = rng.uniform
        is_dim, is_rubber = rng.random() < 1 / 6, rng.random() < 0.85
        return cls(
            seed=seed,
            belt_level=uniform(0.08, 0.34) if is_rubber else uniform(0.3, 0.65),
            belt_tint=random_tint(rng, 0.04 if is_rubber else 0.16),
            belt_wear=uniform(0.1, 1),
            belt_stains=uniform(0, 1),
            fines=uniform(0, 1) ** 2,
            exposure=uniform(*DIM_EXPOSURE) if is_dim else uniform(0.7, 1.4),
            light_tint=random_tint(rng, 0.035),
            light_azimuth=uniform(0, 2 * math.pi),
            light_slant=uniform(0.1, 0.9),
            light_unevenness=uniform(0.03, 0.2),
            shadow=uniform(0.15, 0.6),
            shadow_softness=uniform(2, 10),
            coal_level=uniform(0.18, 0.3),
            gangue_level=uniform(0.31, 0.41),
            dust=max(uniform(-1, 1), 0),
            wetness=max(uniform(-2, 1), 0),
            blur=max(uniform(-0.5, 0.9), 0),
            motion_blur=max(uniform(-0.6, 1.1), 0),
            noise=uniform(2, 4) if is_dim else uniform(1, 3.5),
        )

    @property
    def light(self) -> np.ndarray:
        """The unit vector towards the lamp, in the belt frame."""
        lean = math.sin(self.light_slant)
        x, y = lean * math.cos(self.light_azimuth), lean * math.sin(self.light_azimuth)
        return np.array([x, y, math.cos(self.light_slant)])


def random_tint(rng: np.random.Generator, strength: float) -> Tint:
    warmth, green, infrared = rng.normal(0, strength, 3)
    return math.exp(-warmth), math.exp(0.6 * green), math.exp(warmth), math.exp(infrared)
