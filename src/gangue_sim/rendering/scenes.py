"""Scenes for data sets. They range far beyond the reference cell, so that models carry over."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gangue_sim.camera import Camera, CameraSettings
from gangue_sim.lumps import Lump, LumpSettings, feed
from gangue_sim.rendering.look import DIM_EXPOSURE, Look, random_tint

Condition = Literal["all", "reference", "dim", "small", "stacked", "stained"]
SHORTEST_PX, LONGEST_PX = 25, 350  # in a 720p frame


@dataclass(frozen=True)
class Scene:
    camera: CameraSettings
    look: Look
    lumps: LumpSettings
    lumps_per_metre: float
    belt_width: float = 1.0
    odd_shapes: float = 0.0  # share of lumps that are blocks or splinters

    def scatter(self, rng: np.random.Generator, camera: Camera) -> list[Lump]:
        """A fresh load of lumps, across the view at zero travel."""
        first, last = camera.view
        reach = self.lumps.max_length
        arrivals = feed(
            self.lumps,
            self.lumps_per_metre,
            int(rng.integers(2**63)),
            belt_width=self.belt_width,
            start_x=last + reach,
        )
        lumps = itertools.takewhile(lambda lump: lump.x > first - reach, arrivals)
        # Now and then a stack would reach up towards a low camera.
        low = [lump for lump in lumps if lump.top_z < 0.4 * self.camera.elevation]
        return [_reshaped(lump, rng) if rng.random() < self.odd_shapes else lump for lump in low]


def draw_scene(rng: np.random.Generator, condition: Condition) -> Scene:
    if condition == "all":
        kind = rng.random()
        if kind < 0.52:
            return _specimens(rng) if kind < 0.17 else _elsewhere(rng)
    scene = Scene(
        CameraSettings(),
        Look.from_seed(int(rng.integers(2**31))),
        LumpSettings(),
        rng.uniform(4, 15),
    )
    if condition == "all":
        lumps = LumpSettings(gangue_share=rng.uniform(0.25, 0.6))
        scene = replace(scene, lumps=lumps, camera=_camera(rng, rng.uniform(0.9, 1.15)))
    if condition in ("all", "reference"):
        return _under(str(rng.choice(["", "small", "stacked"], p=[0.7, 0.15, 0.15])), scene, rng)
    return _under(condition, scene, rng)


def _under(condition: str, scene: Scene, rng: np.random.Generator) -> Scene:
    if condition == "dim":
        look = replace(scene.look, exposure=rng.uniform(*DIM_EXPOSURE), noise=rng.uniform(2, 4))
        return replace(scene, look=look)
    if condition == "stained":
        look = replace(scene.look, belt_stains=rng.uniform(0.6, 1), fines=rng.uniform(0, 1))
        return replace(scene, look=look, lumps_per_metre=max(rng.uniform(-4, 5), 0))
    changes = {
        "small": {"median_length": 0.065, "max_length": 0.08},
        "stacked": {"stacked_share": 0.5},
    }
    return replace(scene, lumps=scene.lumps.model_copy(update=changes.get(condition, {})))


def _camera(rng: np.random.Generator, zoom: float) -> CameraSettings:
    reference = CameraSettings()
    elevation = rng.uniform(1.3, 1.8)
    half_view = math.tan(reference.field_of_view / 2) * reference.elevation / zoom
    pitch, roll, yaw = rng.normal(0, (0.05, 0.03, 0.02))
    return CameraSettings(
        elevation=elevation,
        field_of_view=2 * math.atan(half_view / elevation),
        pitch=np.clip(pitch, -0.2, 0.2),
        roll=roll,
        yaw=yaw,
        k1=rng.uniform(-0.12, 0.02),
    )


def _zoomed(rng: np.random.Generator, look: Look, median_px: float, cover: float) -> Scene:
    """A belt that fills the view, with the share `cover` under lumps of about `median_px`."""
    settings = _camera(rng, max(median_px / 85, 0.9))
    metres_per_px = settings.elevation / Camera(settings).focal
    median = median_px * metres_per_px
    lumps = LumpSettings(
        gangue_share=rng.uniform(0.25, 0.75),
        median_length=median,
        min_length=max(SHORTEST_PX * metres_per_px, 0.01),
        max_length=min(LONGEST_PX * metres_per_px, 0.35),
    )
    width = 720 * metres_per_px * rng.uniform(0.9, 2)
    return Scene(settings, look, lumps, cover * width / (0.6 * median**2), width, odd_shapes=0.45)


def _elsewhere(rng: np.random.Generator) -> Scene:
    """Another plant or a laboratory: any surface, lamp, lens and load, from empty to crowded."""
    uniform = rng.uniform
    look = Look.from_seed(int(rng.integers(2**31)))
    level = uniform(0.25, 0.52)
    look = replace(
        look,
        belt_level=uniform(0.1, 0.45) if rng.random() < 0.8 else uniform(0.4, 0.85),
        belt_tint=random_tint(rng, rng.choice([0.03, 0.08, 0.25])),
        belt_wear=look.belt_wear * uniform(0, 1.3),
        light_slant=uniform(0, 1.25),
        light_unevenness=uniform(0.05, 0.35),
        shadow=uniform(0.05, 0.7),
        shadow_softness=uniform(2, 24),
        coal_level=level * uniform(0.35, 1.0),
        gangue_level=level,
        raggedness=uniform(0.7, 2.2),
        blur=max(uniform(-0.6, 1.5), 0),
        noise=uniform(0.3, 3.5),
        monochrome=rng.random() < 0.15,
    )
    median_px = math.exp(uniform(math.log(55), math.log(230)))
    cover = rng.choice([0, uniform(0.04, 0.25), uniform(0.3, 0.6)], p=[0.05, 0.7, 0.25])
    scene = _zoomed(rng, look, median_px, cover * min(median_px / 110, 1))
    stacked = {"stacked_share": max(uniform(-0.3, 0.35), 0)}
    return replace(scene, lumps=scene.lumps.model_copy(update=stacked))


def _specimens(rng: np.random.Generator) -> Scene:
    """Close-ups on a plain dark ground, evenly lit, where only the surface tells the class."""
    uniform = rng.uniform
    level = uniform(0.26, 0.46)
    look = Look(
        seed=int(rng.integers(2**31)),
        belt_level=uniform(0, 0.22),
        belt_wear=0,
        belt_stains=0,
        fines=0,
        light_azimuth=uniform(0, 2 * math.pi),
        light_slant=uniform(0.1, 0.9),
        light_unevenness=uniform(0, 0.05),
        shadow=0 if rng.random() < 0.7 else uniform(0, 0.3),
        coal_level=level,
        gangue_level=level,
        raggedness=uniform(0.7, 2.2),
        blur=max(uniform(-1.5, 1), 0),
        noise=max(uniform(-2, 2), 0),
        monochrome=rng.random() < 0.75,
    )
    return _zoomed(rng, look, uniform(120, 210), uniform(0.08, 0.35))


def _reshaped(lump: Lump, rng: np.random.Generator) -> Lump:
    """A block, a slab or a splinter, in about the same place. Only its picture is of use."""
    cos, sin = math.cos(lump.yaw), math.sin(lump.yaw)
    turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    shape = lump.shape @ turn.T
    half = np.abs(shape[:, :2]).max(axis=0)
    squared = np.sign(shape[:, :2]) * np.abs(shape[:, :2] / half) ** rng.uniform(0.3, 1)
    shape[:, :2] = 0.9 * half * squared
    shape[:, 1:] *= min(rng.uniform(0.25, 1.3), 1)
    return replace(lump, shape=shape @ turn)
