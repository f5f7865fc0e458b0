"""Where the sorter thinks that a lump is, and how it would take it."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gangue_sim.camera import Camera as TrueCamera
from gangue_sim.commissioning import calibration
from gangue_sim.scenario import changed
from gangue_sorting.camera import Camera
from gangue_sorting.values import Detection, PickOutcome
from support.sorting import NOMINAL, Rig, lump, relabelled


@settings(max_examples=15)
@given(st.floats(-0.25, 0.25), st.floats(-3.1, 3.1), st.floats(-0.15, 0.15), st.floats(0.8, 3))
def test_pixels_go_back_to_where_the_true_camera_took_them_from(pitch, yaw, k1, elevation):
    pose = {"pitch": pitch, "yaw": yaw, "k1": k1, "elevation": elevation}
    scenario = changed(NOMINAL, {"camera": pose})
    points = np.random.default_rng(0).uniform(-0.2, 0.2, (20, 3)) * (elevation, elevation, 0)
    points[:, 2] = 0.1
    camera = Camera(calibration(scenario))
    found = camera.lift(camera.on_belt(TrueCamera(scenario.camera).project(points) + 0.5), 0.1)
    assert np.abs(found - points[:, 0] - 1j * points[:, 1]).max() < 1e-4


@settings(max_examples=8)
@given(st.floats(-0.35, 0.35), st.floats(0.08, 0.25), st.floats(0.6, 1), st.floats(0.4, 0.8))
def test_a_pick_has_the_lumps_centre_size_and_mass(y, length, width_share, height_share):
    true = lump(-1.0, y, (length, length * width_share, length * height_share))
    rig = Rig(true).run(5)
    (pick,) = rig.standing
    assert rig.error(pick) < 0.005
    assert max(pick.size[:2]) == pytest.approx(length, rel=0.1)
    assert pick.size[2] == pytest.approx(true.height, rel=0.3)
    assert 0.3 * true.height < pick.z < 0.7 * true.height
    assert pick.mass == pytest.approx(true.mass, rel=0.3)
    assert true.width < pick.gripper_opening < min(true.length + 0.06, 0.3201)


def test_height_comes_from_parallax_and_at_first_from_size():
    rig = Rig(lump(-1.0, 0.2, (0.2, 0.2, 0.05)), lump(-1.0, -0.2, (0.2, 0.2, 0.17)))
    rig.until(lambda: rig.tracked)
    assert [each.size[2] for each in rig.tracked] == pytest.approx([0.125] * 2, abs=0.04)
    flat, tall = (each.size[2] for each in rig.run(3).tracked)
    assert flat < 0.085 and tall > 0.16


def test_without_the_height_correction_a_tall_lump_seems_further_out():
    tall = lump(y=0.35, size=(0.2, 0.18, 0.16))
    corrected, plain = (Rig(tall, tracking={"height_correction": on}).run(4) for on in (1, 0))
    assert corrected.error(corrected.standing[0]) < 0.004
    assert plain.standing[0].y - tall.y > 0.015


@pytest.mark.parametrize(("size", "yaw"), [((0.2, 0.1, 0.08), 0), ((0.1, 0.2, 0.08), math.pi / 2)])
def test_the_jaws_close_on_the_narrow_side(size, yaw):
    (pick,) = Rig(lump(size=size)).run(4).standing
    assert abs(math.remainder(pick.yaw - yaw, math.pi)) < 0.15
    assert 0.1 < pick.gripper_opening < 0.15


def coal_at(*places):
    return [lump(-0.5 + x, y, (0.1, 0.1, 0.06), gangue=False) for x, y in places]


def test_the_jaws_turn_away_from_touching_neighbours():
    rig = Rig(lump(y=0, size=(0.12, 0.1, 0.06)), *coal_at((0, 0.1), (0, -0.1))).run(4)
    (pick,) = rig.standing
    assert len(rig.tracked) == 3 and abs(math.sin(pick.yaw)) > 0.9


def test_a_lump_that_is_boxed_in_gets_no_pick():
    ring = [
        (0.104 * math.cos(k * math.pi / 3), 0.104 * math.sin(k * math.pi / 3)) for k in range(6)
    ]
    rig = Rig(lump(y=0, size=(0.1, 0.1, 0.06)), *coal_at(*ring)).run(10)
    assert not rig.sent
    assert sorted(rig.fates) == [("missed", "blocked")] + [("passed", "coal")] * 6


@pytest.mark.parametrize(
    ("size", "reason"), [((0.45, 0.4, 0.12), "too_large"), ((0.4, 0.3, 0.28), "too_heavy")]
)
def test_a_lump_that_no_arm_can_take_is_reported_at_once(size, reason):
    rig = Rig(lump(y=0, size=size)).run(1)
    assert reason.replace("_", " ") in rig.named["oversize"]
    assert rig.run(9).fates == [("missed", reason)] and not rig.sent


def halved(boxes):
    return [
        replace(box, center_x=box.center_x + side * box.size_x / 4, size_x=box.size_x / 2)
        for box in boxes
        for side in (-1, 1)
    ]


def joined(boxes):
    edges = [(b.center_y - b.size_y / 2, b.center_y + b.size_y / 2) for b in boxes]
    top, bottom = np.min(edges), np.max(edges)
    return [replace(boxes[0], center_y=(top + bottom) / 2, size_y=bottom - top)]


@pytest.mark.parametrize("mistake", [lambda boxes: [], halved, joined])
def test_touching_lumps_keep_their_identities_through_bad_frames(mistake):
    rig = Rig(lump(-0.8, 0.1), lump(-0.8, 0.2, gangue=False)).run(0.9)
    (first_id,) = [each.id for each in rig.tracked if each.class_name == "gangue"]
    for _ in range(4):
        rig.edit_boxes = mistake
        rig.run(0.1).edit_boxes = list
        rig.run(0.3)
    pick = rig.grasp(PickOutcome.SUCCEEDED)
    assert pick.lump_id == first_id and rig.error(pick) < 0.005 and len(rig.standing) == 1


def test_a_second_box_that_shares_a_picked_lump_gets_no_pick():
    rig = Rig(lump(y=0.1, size=(0.1, 0.1, 0.06)), lump(y=0.145, size=(0.1, 0.1, 0.06)))
    rig.grasp(PickOutcome.SUCCEEDED)
    assert len(rig.run(6).standing) == 1


def test_a_lump_keeps_its_identity_while_the_belt_stands_for_ten_minutes():
    rig = Rig(noise=2).run(1)
    (before,) = rig.tracked
    rig.target_speed = 0
    rig.run(2).stand(600).target_speed = 0.6
    pick = rig.grasp(PickOutcome.SUCCEEDED)
    assert pick.lump_id == before.id and rig.error(pick) < 0.005
    assert rig.run(6).fates == [("removed", "picked")] and not rig.named


def test_a_lump_that_is_taken_off_under_the_camera_gets_no_pick():
    rig = Rig(lump(-0.8)).run(1.2)
    rig.lumps.clear()
    assert rig.run(9).fates == [("missed", "poorly_seen")] and not rig.sent


@pytest.mark.parametrize("speed", [0.05, 0.15])
@pytest.mark.parametrize("column", [640, 1190])
def test_a_stain_on_the_lens_is_no_lump(speed, column):
    rig = Rig(lump(0, -0.3, gangue=False), arms={"arm1": {"zone_start_x": 1.4}})
    rig.speed = rig.target_speed = speed
    rig.edit_boxes = lambda boxes: [*boxes, Detection(column, 200, 60, 60, [("gangue", 0.9)])]
    rig.run(5)
    assert "planned" not in {each.reason for each in rig.tracked} and not rig.sent


@pytest.mark.parametrize(("score", "fate"), [(0.5, "poorly_seen"), (0.6, "no_result")])
def test_a_box_that_is_weak_in_every_frame_sends_no_arm(score, fate):
    rig = Rig()
    rig.edit_boxes = lambda boxes: [replace(b, hypotheses=[("gangue", score)]) for b in boxes]
    assert [reason for _, reason in rig.run(12).fates] == [fate]


@pytest.mark.parametrize(("weight", "fate"), [(0.3, "no_result"), (10, "unsure_class")])
def test_one_setting_trades_coal_against_gangue(weight, fate):
    rig = Rig(planning={"coal_loss_weight": weight})
    for _ in range(12):
        rig.edit_boxes = relabelled(("gangue", 0.8))
        rig.run(0.2).edit_boxes = relabelled(("coal", 0.8))
        rig.run(0.1)
    assert rig.run(7).fates[0][1] == fate
