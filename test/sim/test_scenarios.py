import numpy as np
import pytest

from gangue_base.errors import UserError
from gangue_base.files import share_directory
from gangue_sim.boxes import DetectionSettings, SyntheticDetector
from gangue_sim.cell import SimulatedCell
from gangue_sim.commissioning import calibration, sorting_settings
from gangue_sim.motion import sustained_rate
from gangue_sim.scenario import changed, load_scenario, shipped_scenarios
from gangue_sorting.calibration import load_calibration

LOADS = {"full-load": 1, "overload": 1.5, "nominal": 0.6, "stop-and-go": 0.6}
LOADS |= {"arm-failure": 0.6, "fast-belt": 0.6}
ARM = "arms: {a: {zone_start_x: 2, zone_end_x: 3}}"


def test_the_scenarios_bring_their_share_of_what_the_reference_arms_sustain():
    capacity = sustained_rate(load_scenario("nominal"))
    loads = {name: load_scenario(name).gangue_per_second / capacity for name in shipped_scenarios()}
    assert loads == pytest.approx(LOADS, rel=0.005)


def test_the_sustained_rate_is_near_that_for_a_lump_on_the_centre_line():
    cycle = 2 * (0.7 / 2.5 + 2.5 / 10) + 0.25 + 0.15
    assert sustained_rate(load_scenario("nominal")) == pytest.approx(2 / cycle, rel=0.02)


def test_what_nominal_spells_out_are_the_defaults_that_the_others_use():
    full_load = load_scenario("full-load")
    changes = {"gangue_per_second": full_load.gangue_per_second, "sorter": None}
    assert load_scenario("nominal").model_copy(update=changes) == full_load.model_copy(
        update=changes
    )


def test_the_belt_brings_what_the_scenario_says():
    cell = SimulatedCell(load_scenario("overload"), seed=1)
    cell.advance_to(410)
    lumps = cell.score()["lumps"]
    assert lumps["gangue"]["count"] == pytest.approx(400 * 2.055, rel=0.1)
    assert lumps["coal"]["count"] == pytest.approx(3 * 400 * 2.055, rel=0.1)


def test_the_shipped_calibration_is_the_reference_camera():
    shipped = load_calibration(share_directory() / "config" / "sim" / "calibration.yaml")
    true = calibration(load_scenario("nominal"))
    assert shipped.camera_pose.model_dump() == pytest.approx(true.camera_pose.model_dump())
    assert shipped.intrinsics.distortion == true.intrinsics.distortion
    lenses = [each.intrinsics.model_dump(exclude={"distortion"}) for each in (shipped, true)]
    assert lenses[0] == pytest.approx(lenses[1])


def test_the_sorter_is_told_the_cell_and_the_scenarios_changes():
    changes = {"encoder": {"wrap": 64}, "sorter": {"arms": {"arm2": {"speed": 2}}}}
    settings = sorting_settings(changed(load_scenario("arm-failure"), changes))
    assert settings.start_enabled and settings.encoder.wraps and settings.encoder.wrap_period == 64
    assert [(arm.zone_start_x, arm.speed) for arm in settings.arms.values()] == [(2, 2.5), (3.6, 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"gangue_per_second: 1\n{ARM}", "not a scenario"),
        ("format_version: 2\nnovelty: 1", "format_version 2"),
        (f"format_version: 1\ngangue_per_secnd: 1\n{ARM}", "'gangue_per_second'"),
        (f"format_version: 1\ngangue_per_second: 1\nbelt: {{width: 1200}}\n{ARM}", "write 1.2"),
        ("format_version: 1\ngangue_per_second: 1\narms: {}", "1 to 32 arms"),
        (f"format_version: 1\ngangue_per_second: 50\n{ARM}", "one layer"),
    ],
)
def test_a_bad_scenario_names_the_cause(tmp_path, text, message):
    (tmp_path / "plant.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_scenario(tmp_path / "plant.yaml")


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(UserError, match="full-load"):
        load_scenario("fullload")


@pytest.fixture(scope="module")
def cell():
    cell = SimulatedCell(load_scenario("overload"), seed=2)
    cell.advance_to(20)
    return cell


def corners(box):
    centre, size = np.array([box.center_x, box.center_y]), np.array([box.size_x, box.size_y])
    return np.concatenate([centre - size / 2, centre + size / 2])


def test_synthetic_boxes_have_the_stated_noise_and_mistakes(cell):
    lump = min(cell.lumps_in_view(), key=lambda lump: abs(lump.x + cell.travel))
    pixels = cell.camera.project(lump.vertices + np.array([cell.travel, 0, 0])) + 0.5
    detector = SyntheticDetector(DetectionSettings(), cell.camera, seed=0)
    boxes = detector([lump] * 5000, cell.travel)
    errors = np.array([corners(box) for box in boxes]) - [*pixels.min(axis=0), *pixels.max(axis=0)]
    assert errors.mean(axis=0) == pytest.approx([0] * 4, abs=0.1)
    assert errors.std(axis=0) == pytest.approx([2] * 4, abs=0.1)
    assert len(boxes) / 5000 == pytest.approx(0.95, abs=0.01)
    wrong = [(box.hypotheses[0][0] == "gangue") != lump.is_gangue for box in boxes]
    assert np.mean(wrong) == pytest.approx(0.05, abs=0.01)


def test_boxes_stay_in_the_image_and_can_be_split_and_merged(cell):
    def boxes(**mistakes):
        detector = SyntheticDetector(
            DetectionSettings(noise=0, missed=0, **mistakes), cell.camera, 0
        )
        return np.array([corners(box) for box in detector(cell.lumps_in_view(), cell.travel)])

    def area(boxes):
        return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1).sum()

    whole, halves, merged = boxes(), boxes(split=1), boxes(merged=1)
    assert whole.min() >= -1e-9 and (whole[:, 2:] <= (1280.001, 720.001)).all()
    assert len(halves) == 2 * len(whole) and area(halves) == pytest.approx(area(whole))
    assert len(merged) < len(whole)
    for box in whole:
        assert ((merged[:, :2] <= box[:2] + 1e-9) & (merged[:, 2:] >= box[2:] - 1e-9)).all(1).any()
