"""What coal and gangue look like.

They overlap in brightness. Coal is finely fractured all over, banded, and glints. Gangue is matte,
with flat flakes and pale scuffs. Each borrows a little from the other: coal has dull stone bands,
and gangue has rough, coaly patches.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from gangue_sim.rendering import noise
from gangue_sim.rendering.look import Look
from gangue_sim.rendering.noise import ramp

# Fracture has detail at every scale. From further away, coarser cells take the place of fine ones.
FINEST_CELL_PX = {100: 3.3, 180: 2.0}  # by the lump's length in pixels


@dataclass(frozen=True)
class Surface:
    """What the camera sees of one lump, pixel by pixel."""

    coordinates: np.ndarray  # (h, w, 2) fixed to the rock, in lump lengths from its middle
    lit: np.ndarray  # the cosine between the face and the lamp
    edges: np.ndarray  # 1 on a sharp edge, 0 on a flat face
    mask: np.ndarray
    length_px: float


def paint(surface: Surface, is_gangue: bool, look: Look, rng: np.random.Generator) -> np.ndarray:
    """The surface's brightness, where 1 is white."""

    def draw(coal: tuple[float, float], gangue: tuple[float, float]) -> float:
        return rng.uniform(*(gangue if is_gangue else coal))

    at, bedding = surface.coordinates, rng.uniform(0, math.pi)
    stretch = max(draw((-0.3, 2.8), (-0.5, 2.2)), 1)
    finest = np.interp(surface.length_px, list(FINEST_CELL_PX), list(FINEST_CELL_PX.values()))
    cells = min(rng.uniform(40, 130), surface.length_px / (finest * stretch**0.3))
    detail = min(surface.length_px / 160, 1)  # how much of the finest marks is resolved
    # Standardised on the lump, so that a patch of the other material never covers most of it.
    clouds = noise.sample(noise.clouds(), at, noise.cut(rng, rng.uniform(35, 70), bedding, stretch))
    tone, patches, wander, worn = (_standardised(field, surface.mask) for field in clouds)
    at = at + rng.uniform(0.004, 0.016) * cv2.merge([worn, wander])  # no layer runs straight
    fracture, glints, grain, specks = noise.sample(
        noise.grains(), at, noise.cut(rng, cells * noise.CELL, bedding, stretch)
    )
    flakes = min(draw((70, 170), (35, 110)), 1.3 * surface.length_px)
    slope_x, slope_y, cracks, ripples = noise.sample(
        noise.facets(), at, noise.cut(rng, flakes, bedding, rng.uniform(1, 2.2))
    )
    across = at[..., 1] * math.cos(bedding) - at[..., 0] * math.sin(bedding)

    breadth = min(4.5 * float(cv2.meanStdDev(across, mask=surface.mask)[1][0, 0]), 1)

    # Where the surface is fractured rather than dull.
    if is_gangue:
        start = rng.uniform(0.3, 2.2) + 0.8 * (1 - detail)
        rough = ramp(0.7 * patches + rng.uniform(0, 3) * across, start, start + 0.6)
    else:
        start = rng.uniform(0.5, 2.5)
        rough = 1 - 0.6 * ramp(patches, start, start + 0.6)
        if rng.random() < 0.45:
            half_width = rng.uniform(0.02, 0.11) * (0.4 + 0.6 * detail) * breadth
            from_band = np.abs(across - rng.uniform(-0.3, 0.3))
            rough *= 0.2 + 0.8 * ramp(
                from_band, half_width, half_width + rng.uniform(0.01, 0.05) * breadth + 1e-3
            )

    clean = 1 - 0.3 * look.dust
    contrast = math.exp(draw((-1.8, -0.9), (-2.1, -1.2)))
    # Few pixels average the fracture away, yet a small lump of coal still sparkles.
    contrast = clean * max(contrast, 0 if is_gangue else 0.38 - 0.24 * detail)
    texture = rough * (contrast * fracture - draw((0, 0.35), (0, 0.45)))
    texture += draw((0.03, 0.14), (0.02, 0.1)) * tone
    texture += draw((0.03, 0.08), (0.025, 0.085)) * detail * grain
    texture += draw((0.02, 0.09), (0.0, 0.07)) * (0.6 + look.light_slant) * detail * ripples
    texture -= draw((0, 0.7), (0, 0.8)) * detail * cracks
    ledges = _ledges(across + 0.02 * patches + 0.2 * worn * rng.random() ** 3, surface, look, rng)
    texture += draw((0, 0.4), (0.1, 0.7)) * detail * ledges * ramp(tone, -0.8, 0.6)
    if stretch > 1.5:
        layers = np.interp(across, np.linspace(-1, 1, 90), rng.normal(size=90)).astype(np.float32)
        texture += draw((0.03, 0.18), (0, 0.05)) * layers * (rough if not is_gangue else 1)

    lit = surface.lit + draw((0.02, 0.1), (0.01, 0.12)) * (slope_x + 0.5 * slope_y)
    directness = min(rng.uniform(0.35, 0.75) + 0.5 * look.shadow, 0.9)
    shade = 1 + directness * (np.maximum(lit, 0) - 0.9 * max(math.cos(look.light_slant), 0.7))
    level = (look.gangue_level if is_gangue else look.coal_level) * math.exp(
        rng.uniform(-0.35, 0.35)
    )
    level *= 1 - 0.25 * look.wetness
    picture = level * shade * cv2.exp(texture - float(texture.mean()))

    start = draw((0.8, 1.8), (1.3, 2.6)) + 0.5 * detail - 0.5 * look.wetness
    shine = draw((0.1, 0.4), (0, 0.25)) * clean + 0.15 * look.wetness
    picture += shine * rough * ramp(glints + 0.35 * tone + lit - 0.7, start, start + 1.2)

    start = draw((2.2, 4), (0.8, 2.3)) + 0.6 * (1 - detail)
    scuffs = ramp(
        0.7 * specks + 0.3 * grain + 0.45 * worn + rng.uniform(0.2, 1.6) * surface.edges,
        start,
        start + 1,
    )
    picture += (
        rng.uniform(0.1, 0.34)
        * (0.2 + 0.8 * detail)
        * (scuffs + 0.5 * np.maximum(ledges, 0) * ramp(specks, 0, 1))
    )
    if rng.random() < 0.15:  # a crust of pale mineral
        crust = ramp(wander + 0.3 * specks, 1.2, 1.7) * detail
        picture += rng.uniform(0.08, 0.28) * crust * (1 + 0.3 * grain)
    if look.wetness:
        picture += 0.2 * look.wetness * ramp(lit + 0.05 * ripples + 0.05 * worn, 0.95, 1.15)
    return picture / (1 + 0.6 * np.maximum(picture - 0.5, 0))  # highlights roll off


def _standardised(field: np.ndarray, mask: np.ndarray) -> np.ndarray:
    mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(field, mask=mask))
    return (field - mean) / (deviation + 0.1)


def _ledges(
    depth: np.ndarray, surface: Surface, look: Look, rng: np.random.Generator
) -> np.ndarray:
    """Steps where layers broke off: 1 on those that face the lamp, -1 on those in shadow."""
    layer = np.floor(depth * rng.uniform(1, 5) + rng.random())
    reach = max(surface.length_px * rng.uniform(0.006, 0.02), 1)
    x, y = np.round(reach * np.array([-math.sin(look.light_azimuth), math.cos(look.light_azimuth)]))
    return np.clip(layer - np.roll(layer, (int(x), int(y)), axis=(0, 1)), -1, 0.5)


def tint(is_gangue: bool, rng: np.random.Generator) -> np.ndarray:
    """Blue, green, red and near-infrared gains. Coal stays dark in the near infrared."""
    warmth = rng.normal(0.012, 0.02) if is_gangue else rng.normal(0.0, 0.015)
    if rng.random() < (0.12 if is_gangue else 0.02):  # clay or rust
        warmth += rng.uniform(0.03, 0.14)
    infrared = rng.lognormal(0.15 if is_gangue else -0.2, 0.15)
    return np.array([1 - 1.3 * warmth, 1, 1 + 0.7 * warmth, infrared])
