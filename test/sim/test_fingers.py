import math

import cv2
import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from gangue_sim.fingers import fingers_clear, has_room
from gangue_sim.lumps import LumpSettings, random_lump
from gangue_sorting.settings import ArmSettings

ARM = ArmSettings(zone_start_x=2, zone_end_x=3)


def square(side, x=0.0, y=0.0):
    return np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * side / 2 + (x, y)


@given(st.integers(0, 2**32 - 1))
def test_clearance_agrees_with_opencvs_intersection_of_polygons(seed):
    rng = np.random.default_rng(seed)
    footprint = random_lump(LumpSettings(), rng).outline + rng.uniform(-0.12, 0.12, 2)
    angle, opening = rng.uniform(-4, 4), rng.uniform(0.05, 0.32)
    offset = np.array([math.cos(angle), math.sin(angle)]) * (opening * 500 + 10)
    fingers = [cv2.boxPoints((side * offset, (20, 60), math.degrees(angle))) for side in (1, -1)]
    overlap = sum(cv2.intersectConvexConvex(f, np.float32(footprint * 1000))[0] for f in fingers)
    assume(not 0 < overlap < 0.01)
    assert fingers_clear(ARM, angle, opening, [footprint]) == (overlap == 0)


def test_room_needs_one_free_direction_and_a_wide_enough_opening():
    around = [square(0.1, x, y) for x, y in [(0.11, 0), (-0.11, 0), (0, 0.11), (0, -0.11)]]
    assert has_room(ARM, square(0.1), around[:2])
    assert not has_room(ARM, square(0.1), around)
    assert has_room(ARM, square(0.31), [])
    assert not has_room(ARM, square(0.33), [])
