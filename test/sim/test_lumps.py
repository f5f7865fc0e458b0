import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from gangue_base.errors import UserError
from gangue_base.settings import load_settings
from gangue_sim.lumps import LumpSettings, feed, random_lump

seeds = st.integers(0, 10_000)


def first(count, lumps_per_metre=10, seed=0, **changes):
    return list(itertools.islice(feed(LumpSettings(**changes), lumps_per_metre, seed), count))


def shared_mm2(one, other):
    a, b = (((lump.footprint - one.centre) * 1000).astype(np.float32) for lump in (one, other))
    return cv2.intersectConvexConvex(a, b)[0]


@given(seeds)
def test_a_lump_is_what_its_fields_say(seed):
    lump = random_lump(LumpSettings(), np.random.default_rng(seed))
    cos, sin = np.cos(lump.yaw), np.sin(lump.yaw)
    extents = np.ptp(lump.vertices @ [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]], axis=0)
    assert extents == pytest.approx([lump.length, lump.width, lump.height])
    assert lump.vertices[:, 2].min() == 0
    density = 2400 if lump.is_gangue else 1400
    assert lump.mass == pytest.approx(density * ConvexHull(lump.vertices).volume)

    corner, following = lump.footprint, np.roll(lump.footprint, -1, axis=0)
    areas = (corner[:, 0] * following[:, 1] - corner[:, 1] * following[:, 0]) / 2
    assert areas.sum() == pytest.approx(ConvexHull(lump.vertices[:, :2]).volume)
    assert areas @ (corner + following) / 3 / areas.sum() == pytest.approx(lump.centre, abs=1e-6)


def test_the_feed_has_the_reference_cells_statistics():
    lumps = first(3000)
    lengths = np.array([lump.length for lump in lumps])
    assert np.mean([lump.is_gangue for lump in lumps]) == pytest.approx(0.25, abs=0.03)
    assert np.median(lengths) == pytest.approx(0.13, rel=0.03)
    assert np.log(lengths).std() == pytest.approx(0.35, abs=0.03)
    assert 0.05 <= lengths.min() < lengths.max() <= 0.3
    assert len(lumps) / -lumps[-1].x == pytest.approx(10, rel=0.06)


@settings(max_examples=15)
@given(seeds, st.floats(4, 200))
def test_one_layer_arrives_in_order_on_the_belt_without_overlaps(seed, lumps_per_metre):
    lumps = first(40, lumps_per_metre, seed)
    assert all(a.x >= b.x for a, b in itertools.pairwise(lumps))
    assert all(np.abs(lump.footprint[:, 1]).max() <= 0.5 and lump.base_z == 0 for lump in lumps)
    assert max(shared_mm2(*pair) for pair in itertools.combinations(lumps, 2)) < 0.01


def test_a_stacked_lump_rests_on_a_lower_one():
    lumps = first(200, stacked_share=0.5)
    stacked = [lump for lump in lumps if lump.base_z > 0]
    assert len(stacked) > 40
    assert all(a.x >= b.x for a, b in itertools.pairwise(lumps))
    for lump in stacked:
        assert any(
            under.base_z < lump.base_z < under.top_z and shared_mm2(lump, under) > 0
            for under in lumps[: lump.id]
        )


def test_a_seed_gives_the_same_lumps():
    masses = [[lump.mass for lump in first(5, seed=seed)] for seed in (1, 1, 2)]
    assert masses[0] == masses[1] != masses[2]


def test_an_empty_belt_feeds_nothing():
    assert first(5, lumps_per_metre=0) == []


def test_a_median_outside_the_range_is_refused():
    with pytest.raises(UserError, match="median_length"):
        load_settings(LumpSettings, {"max_length": 0.1}, "scenario")
