"""Other people's detections, stamps, cameras and clocks: the right pick, or the cause."""

import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gangue_sorting.boxes import BoxReader
from gangue_sorting.settings import ClassSettings
from gangue_sorting.values import CameraInfo, CellState, Detection, Frame, ModelInfo, PickOutcome
from support.sorting import CALIBRATION, CAMERA, Rig, lump, relabelled

INFO = CameraInfo(1280, 720, CAMERA.K.ravel().tolist(), CAMERA.distortion.tolist())


@pytest.fixture(scope="module")
def clean():
    (pick,) = Rig().run(3.5).sent
    return pick


def assert_right(rig):
    (pick,) = rig.run(3.5).standing
    assert rig.error(pick) < 0.003


def assert_withheld(rig, code, words):
    assert not rig.run(4).sent and rig.status.state == CellState.FAULT
    assert words in rig.named[code] and words in rig.sorter.set_enabled(True, rig.now)


@pytest.mark.parametrize(
    ("hypotheses", "labels", "classes"),
    [
        ([("GANGUE", 0.8)], {}, {}),
        ([(" Gangue", 0.8)], {}, {}),
        ([("1", 0.8)], {0: "coal", 1: "Gangue"}, {}),
        ([("0", 0.8)], {}, {"gangue": [0], "coal": [1]}),
        ([("矸石", 0.8)], {}, {"gangue": ["矸石"]}),
        ([("coal", 0.3), ("gangue", 0.8), ("wood", math.nan)], {}, {}),
        ([("gangue", 0.8), ("coal", 0.3)], {}, {}),
    ],
)
def test_any_way_of_saying_gangue_gives_the_same_pick(clean, hypotheses, labels, classes):
    rig = Rig(classes=classes)
    rig.sorter.on_label_info(labels, rig.now)
    rig.edit_boxes = relabelled(*hypotheses)
    assert [replace(pick, confidence=clean.confidence) for pick in rig.run(3.5).sent] == [clean]


@pytest.mark.parametrize("name", ["1", "wood"])
def test_an_unmapped_class_is_never_picked_and_is_reported(name):
    rig = Rig(planning={"coal_loss_weight": 0.001})
    rig.edit_boxes = relabelled((name, 0.99))
    assert rig.run(10).fates == [("passed", "unknown_class")] and not rig.sent
    assert f"'{name}'" in rig.named["unknown_class"]


@pytest.mark.parametrize(("coal_score", "picks"), [(0.45, 1), (0.99, 0)])
def test_two_boxes_of_different_classes_are_one_lump_with_one_vote(clean, coal_score, picks):
    rig = Rig()
    rig.edit_boxes = lambda boxes: [
        *(replace(b, center_x=b.center_x + 3, hypotheses=[("coal", coal_score)]) for b in boxes),
        *boxes,
    ]
    assert len(rig.run(3.5).tracked) == 1 and rig.sent == [clean][:picks]


@pytest.mark.parametrize(
    "flaw",
    [
        {"center_x": math.nan},
        {"size_y": math.inf},
        {"size_x": -40},
        {"hypotheses": []},
        {"hypotheses": [("gangue", math.nan)]},
    ],
)
def test_a_detection_that_makes_no_sense_is_dropped_and_counted(clean, flaw):
    rig = Rig()
    bad = replace(Detection(600, 600, 40, 40, [("gangue", 0.9)]), **flaw)
    rig.edit_boxes = lambda boxes: [bad, *boxes]
    assert rig.run(3.5).sent == [clean]
    assert rig.named["bad_detections"].startswith("35 detections")


NUMBERS = st.floats() | st.floats(0, 1280)
HYPOTHESES = st.lists(st.tuples(st.text(max_size=3) | st.just("gangue"), NUMBERS), max_size=3)
DETECTIONS = st.lists(st.builds(Detection, *[NUMBERS] * 4, HYPOTHESES), max_size=5)


@given(DETECTIONS)
def test_any_detections_are_read_as_sound_boxes(detections):
    boxes = BoxReader(ClassSettings()).read(detections)
    assert len(boxes.edges) + boxes.dropped <= len(detections)
    assert (boxes.edges[:, :2] < boxes.edges[:, 2:]).all() and (abs(boxes.edges) < 1e6).all()
    assert ((boxes.scores > 0) & (boxes.scores <= 1)).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "box", [(-5000, -5000, 50, 50), (640, 360, 5e4, 5e4), (640, 360, 1, 1), (640, -900, 9, 1900)]
)
def test_a_wild_box_does_not_disturb_the_rest(box):
    rig = Rig(lump(y=-0.3))
    rig.edit_boxes = lambda boxes: [*boxes, Detection(*box, [("gangue", 0.5 + rig.travel / 9)])]
    assert_right(rig)


@pytest.mark.parametrize(
    ("stamp", "words"),
    [
        (lambda stamp: 0.0, "have no stamps"),
        (lambda stamp: math.nan, "have no stamps"),
        (lambda stamp: stamp + 0.5, "0.50 s in the future"),
        (lambda stamp: stamp + 37, "set camera.stamp_offset to -37.00"),
        (lambda stamp: stamp - 86400, "--clock and set use_sim_time"),
    ],
)
def test_unusable_stamps_give_no_picks_and_are_named(stamp, words):
    rig = Rig()
    rig.edit_frame = lambda frame: replace(frame, stamp=stamp(frame.stamp))
    assert_withheld(rig, "camera", words)


def test_a_stamp_that_never_changes_is_named_as_such():
    rig = Rig()
    rig.edit_frame = lambda frame, stamp=rig.now + 0.05: replace(frame, stamp=stamp)
    assert_withheld(rig, "camera", "stamps that repeat")


def test_a_configured_offset_cures_a_camera_on_tai():
    rig = Rig(camera={"stamp_offset": -37})
    rig.edit_frame = lambda frame: replace(frame, stamp=frame.stamp + 37)
    assert_right(rig)


@pytest.mark.parametrize("lag", [0.1, 0.25])
def test_frames_whose_stamps_repeat_or_go_back_are_left_out(lag):
    rig, late = Rig(), iter([0, 0, 1] * 20)
    rig.edit_frame = lambda frame: replace(frame, stamp=frame.stamp - 1.0001 * lag * next(late))
    assert_right(rig)


@pytest.mark.parametrize("step", [-0.4, -0.08, 0.08])
def test_a_small_step_of_the_cameras_clock_stops_picking_until_it_is_undone(step):
    rig = Rig(*(lump(-0.4 * index, 0.3 - 0.2 * (index % 4)) for index in range(18))).run(2)
    rig.edit_frame = lambda frame: replace(frame, stamp=frame.stamp + step)
    assert not rig.run(3).standing and f"{step:+.2f} s" in rig.named["camera_clock"]
    rig.edit_frame = lambda frame: frame
    pick = rig.grasp(PickOutcome.SUCCEEDED)
    assert min(rig.error(pick, index) for index in range(18)) < 0.003


def test_late_frames_are_placed_by_the_travel_at_their_exposure():
    rig, queue = Rig(), [None] * 4
    rig.edit_frame = lambda frame: queue.append(frame) or queue.pop(0)
    assert_right(rig)


def scaled(frame, factor, left=0, top=0, size=None):
    boxes = [
        Detection(
            *((box.center_x - left) * factor, (box.center_y - top) * factor),
            *(box.size_x * factor, box.size_y * factor, box.hypotheses),
        )
        for box in frame.detections
        if not left or left + 60 < box.center_x < 1200
    ]
    return Frame(frame.stamp, boxes, size)


@pytest.mark.parametrize(
    ("factor", "size", "words"), [(0.5, (640, 360), "640x360"), (3, None, "beyond the image")]
)
def test_a_size_that_contradicts_the_calibration_gives_no_picks(factor, size, words):
    rig = Rig(lump(), lump(-1.5), lump(-2.5)).run(1)
    rig.edit_frame = lambda frame: scaled(frame, factor, size=size)
    assert_withheld(rig, "image_size", words)


def test_picks_resume_once_the_size_is_right_again():
    rig = Rig(lump(-0.9))
    rig.edit_frame = lambda frame: scaled(frame, 0.5, size=(640, 360))
    rig.run(0.6).edit_frame = lambda frame: frame
    assert_right(rig)


@pytest.mark.parametrize("calibrated_as_streamed", [False, True])
def test_binning_and_a_region_of_interest_are_applied_once(calibrated_as_streamed):
    lens = CALIBRATION.intrinsics
    if calibrated_as_streamed:
        focal = {"fx": lens.fx / 2, "fy": lens.fy / 2}
        lens = lens.model_copy(update=dict(focal, width=600, height=330, cx=289.5, cy=159.5))
    rig = Rig(calibrated=CALIBRATION.model_copy(update={"intrinsics": lens}))
    for _ in range(2):
        rig.sorter.on_camera_info(replace(INFO, binning=(2, 2), roi=(60, 40, 1200, 660)), rig.now)
    rig.edit_frame = lambda frame: scaled(frame, 0.5, 60, 40, (600, 330))
    assert_right(rig)


def test_a_zero_k_is_refused_as_uncalibrated_and_the_calibration_stands(clean):
    rig = Rig()
    rig.sorter.on_camera_info(replace(INFO, k=[0.0] * 9), rig.now)
    assert rig.run(3.5).sent == [clean] and "K is zero" in rig.named["camera_uncalibrated"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"k": [1.1 * value for value in INFO.k]}, "focal length of 991 px"),
        ({"width": 1920, "height": 1080}, "1920x1080"),
        ({"binning": (5000, 5000)}, "0x0"),
    ],
)
def test_camera_info_of_another_camera_gives_no_picks(change, words):
    rig = Rig()
    rig.sorter.on_camera_info(replace(INFO, **change), rig.now)
    assert_withheld(rig, "camera_info", words)


def test_without_a_calibration_there_are_no_picks():
    assert_withheld(Rig(calibrated=None), "no_calibration", "Set 'calibration'")


def test_a_model_that_knows_only_simulation_must_be_allowed_by_name():
    refused, allowed = Rig(), Rig(allowed_simulation_models=["belt"])
    for rig in (refused, allowed):
        rig.sorter.on_model_info(ModelInfo("belt", simulation_only=True), rig.now)
    assert_withheld(refused, "simulation_model", "'belt'")
    assert_right(allowed)


def test_a_frame_with_too_many_detections_is_refused_unread():
    rig = Rig()
    rig.edit_boxes = lambda boxes: [None] * 5001
    assert_withheld(rig, "too_many_detections", "5001")


def test_too_many_lumps_stop_picking_and_are_dropped():
    lumps = [lump(-0.3 * column, y) for column in range(12) for y in (-0.3, 0.3)]
    rig = Rig(*lumps, tracking={"max_lumps": 4})
    assert_withheld(rig, "too_many_lumps", "(4)")
    assert not rig.tracked


@pytest.mark.parametrize("speed", [0.1, 0.6])
@pytest.mark.parametrize("count", [1, 3])
def test_a_frozen_camera_gives_no_picks_and_is_named_within_a_second(speed, count):
    rig, pictures = Rig(*(lump(0.85, 0.2 * row) for row in range(count))), []
    rig.speed = rig.target_speed = speed
    rig.edit_boxes = lambda boxes: pictures.append(boxes) or pictures[0]
    assert "frozen" in rig.run(1).named["camera_frozen"]
    assert not rig.run(2 / speed).sent


def test_the_same_picture_of_a_standing_belt_is_no_fault():
    rig = Rig(noise=0).run(1)
    rig.target_speed = 0
    rig.run(3).target_speed = 0.6
    assert_right(rig)
    assert not rig.named


@pytest.mark.parametrize("step", [-3600, -0.3, 0.8, 3600])
def test_a_step_of_the_clock_cancels_the_picks_and_reuses_no_id(step):
    rig = Rig(lump(), lump(-4.5))
    rig.until(lambda: rig.sent).now += step
    assert not rig.run(0.05).standing and "The clock went" in rig.named["clock_jump"]
    assert rig.sent[-1].stamp == rig.now
    if step < 0:
        assert not rig.tracked and rig.fates == [("missed", "track_lost")]
    rig.run(6.5).sorter.set_enabled(True, rig.now)
    pick = rig.grasp(PickOutcome.SUCCEEDED)
    assert rig.error(pick, 1) < 0.003 and pick.grasp_time == pytest.approx(rig.now, abs=0.06)
    assert pick.id != rig.sent[0].id and pick.lump_id != rig.sent[0].lump_id


def test_a_real_cell_starts_disabled():
    rig = Rig(lump(), lump(-5.5), start_enabled=False)
    assert rig.run(9.5).fates == [("missed", "disabled")] and not rig.sent
    assert rig.sorter.set_enabled(True, rig.now) == ""
    assert rig.error(rig.grasp(PickOutcome.SUCCEEDED), 1) < 0.003


@pytest.mark.parametrize(("seconds", "state"), [(4, CellState.PICKING), (6, CellState.DISABLED)])
def test_after_a_long_fault_the_cell_needs_enable(seconds, state):
    rig = Rig().run(0.5)
    rig.edit_frame = lambda frame: None
    rig.run(seconds).edit_frame = lambda frame: frame
    assert rig.run(1).status.state == state
    assert ("needs_enable" in rig.named) == (state == CellState.DISABLED)
