"""What the sorter takes from the file, and what outlives a new calibration."""

import pytest
from tf2_msgs.msg import TFMessage

from gangue_base.errors import UserError
from gangue_base.files import share_directory
from gangue_calibration.comparison import compare
from gangue_calibration.storing import carry_over
from gangue_ros.inputs import LATCHED
from gangue_sorting.calibration import ArmBase, MeasuredEncoder, load_calibration, save_calibration
from gangue_sorting.settings import SortingSettings
from gangue_sorting.sorter import Sorter
from support.boards import Rig

BARE = Rig().truth
BASE = ArmBase(x=2.5, y=0.8, z=-0.1, yaw=1.0, frame="arm1_base")
ENCODER = MeasuredEncoder(joint="drum", scale=-0.25)
WHOLE = BARE.model_copy(update={"encoder": ENCODER, "stamp_offset": -0.02, "arms": {"arm1": BASE}})


def test_the_file_keeps_everything(tmp_path):
    for calibration in (BARE, WHOLE):
        save_calibration(calibration, tmp_path / "calibration.yaml")
        assert load_calibration(tmp_path / "calibration.yaml") == calibration


def test_the_sorter_runs_on_what_was_measured():
    given = SortingSettings(encoder={"timeout": 0.3, "scale": -0.25})
    settings = WHOLE.applied_to(given)
    assert (settings.camera.stamp_offset, settings.encoder.timeout) == (-0.02, 0.3)
    assert BARE.applied_to(given) == given

    sorter = Sorter(SortingSettings(), WHOLE, "run")
    for tick in range(50):
        sorter.on_encoder_joints(1 + tick / 100, ["drum"], [-tick / 50], 1 + tick / 100)
    assert sorter.status(1.5).belt_speed == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("group", "key", "value"),
    [("encoder", "scale", 1.0), ("encoder", "joint", "belt"), ("camera", "stamp_offset", 0.0)],
)
def test_a_parameter_that_contradicts_the_file_is_refused(group, key, value):
    with pytest.raises(UserError, match=f"{group}.{key} is {value}"):
        Sorter(SortingSettings(**{group: {key: value}}), WHOLE, "run")


def test_scale_and_delay_outlive_a_new_pose_and_arms_do_not():
    merged, notes = carry_over(BARE, WHOLE)
    assert (merged.encoder, merged.stamp_offset, merged.arms) == (ENCODER, -0.02, {})
    assert "arm1" in notes[-1]


def test_a_shift_of_the_whole_frame_moves_no_pick():
    shifted = {
        "camera_pose": WHOLE.camera_pose.model_copy(update={"y": 0.01}),
        "arms": {"arm1": BASE.model_copy(update={"y": 0.81})},
    }
    apart = compare(WHOLE.model_copy(update=shifted), WHOLE, 1.0)
    assert (apart["belt_mm"], apart["arms_mm"]["arm1"]) == pytest.approx((10, 0), abs=1e-6)


def test_the_sorting_node_publishes_the_bases(graph, tmp_path):
    save_calibration(WHOLE, tmp_path / "calibration.yaml")
    graph.node("sorting", calibration=tmp_path / "calibration.yaml")
    graph.until(lambda: graph.probe.count_publishers("/cell_status"))
    graph.spin(0.5)
    heard = graph.listen(TFMessage, "/tf_static", LATCHED)
    (base,) = graph.until(lambda: heard)[0].transforms
    shift, turn = base.transform.translation, base.transform.rotation
    assert (base.header.frame_id, base.child_frame_id) == ("belt", "arm1_base")
    assert (shift.x, shift.y, shift.z) == (2.5, 0.8, -0.1)
    assert (turn.x, turn.y, turn.z, turn.w) == pytest.approx((0, 0, 0.479426, 0.877583), abs=1e-6)


def test_a_pose_that_has_lost_a_line_is_refused(tmp_path):
    whole = (share_directory() / "config" / "sim" / "calibration.yaml").read_text()
    (tmp_path / "cut.yaml").write_text(whole.replace("  pitch: -0.05\n", ""))
    with pytest.raises(UserError, match=r"camera_pose\.pitch' is missing"):
        load_calibration(tmp_path / "cut.yaml")
