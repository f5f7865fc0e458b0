"""An arm's base, from the parked board and four touches."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from gangue_base.errors import UserError
from gangue_calibration.arm import fit_arm, parked_marks
from gangue_calibration.touches import read_touches
from gangue_sorting.calibration import MeasuredEncoder
from support.boards import BOARD, DELAY, SCALE, Rig

TO_THE_ARM = [(2, 0), (3, 1), (100, 0)]  # 2.52 m
MARKS = np.array([[-189, 135, 0], [189, 135, 0], [189, -135, 0], [-189, -81, 0]]) / 1000
PARKED = Rotation.from_euler("z", 0.4).apply(MARKS) + np.array([2.52, 0.1, 0.01])


def ride(seconds=9, phases=TO_THE_ARM, offset=-DELAY, **options):
    rig = Rig()
    recording = rig.record(phases, seconds, lambda _, x: rig.see((x, 0.1, 0.01), 0.4), **options)
    measured = {"encoder": MeasuredEncoder(scale=SCALE), "stamp_offset": offset}
    return recording, rig.truth.model_copy(update=measured)


@pytest.mark.parametrize(
    "options", [{}, {"offset": None, "delay": 37.0}, {"count": lambda x: x / SCALE % 5000}]
)
def test_the_board_is_followed_out_of_sight(options):
    assert parked_marks(*ride(**options), BOARD) == pytest.approx(PARKED, abs=0.0005)


def test_a_tape_stands_in_for_the_encoder():
    recording, calibration = ride(seconds=1.5)
    recording.readings = {}
    with pytest.raises(UserError, match="--travel"):
        parked_marks(recording, calibration, BOARD)
    assert parked_marks(recording, calibration, BOARD, 2.52) == pytest.approx(PARKED, abs=0.0005)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"seconds": 5.5}, "still runs"),
        ({"phases": TO_THE_ARM[1:], "offset": None}, "never seen at rest"),
        ({"count": lambda x: 1.05 * x / SCALE}, "from where the calibration has it"),
    ],
)
def test_a_doubtful_ride_is_refused(options, cause):
    with pytest.raises(UserError, match=cause):
        parked_marks(*ride(**options), BOARD)


@given(
    angles=st.tuples(st.floats(-3.2, 3.2), st.floats(-1.4, 1.4), st.floats(-3.2, 3.2)),
    position=st.tuples(*[st.floats(-3, 3)] * 3),
    unit=st.sampled_from([1, 1000]),
)
def test_any_base_is_found_from_metres_or_millimetres(angles, position, unit):
    rotation = Rotation.from_euler("xyz", angles)
    base = fit_arm(PARKED, rotation.inv().apply(PARKED - position) * unit, "base").base
    assert base.position == pytest.approx(position, abs=1e-6)
    assert (base.rotation.inv() * rotation).magnitude() < 1e-6


def test_every_wrong_order_of_touches_is_refused():
    for order in list(itertools.permutations(range(4)))[1:]:
        with pytest.raises(UserError, match="Check their order"):
            fit_arm(PARKED, PARKED[list(order)], "base")


def test_inches_are_refused():
    with pytest.raises(UserError, match="metres or in millimetres"):
        fit_arm(PARKED, PARKED / 0.0254, "base")


@pytest.mark.parametrize(
    "text",
    [
        "A 1 2 3\nB 4 5 6\nC 7 8 9\nD 1.5 -2 3e-1",
        "\ufeffmark,x,y,z\r\na,1,2,3\r\nb,4,5,6\r\n\r\nc,7,8,9,\r\nd,1.5,-2,.3\r\n",
        "# arm 1\n1; 2; 3\n4\t5\t6\n(7, 8, 9)\nD: 1.5 \u22122 0.3  # the last\n",
    ],
)
def test_touches_as_people_save_them(tmp_path, text):
    (tmp_path / "touches").write_bytes(text.encode())
    touches = read_touches(tmp_path / "touches")
    assert touches.tolist() == [[1, 2, 3], [4, 5, 6], [7, 8, 9], [1.5, -2, 0.3]]


@pytest.mark.parametrize("line", ["B 0,4 0,5 0,6", "C 4 5 6", "4 5", "4 5 nan", "0,4 5", "4 (5) 6"])
def test_a_bad_touch_names_its_line(tmp_path, line):
    (tmp_path / "touches").write_text(f"1 2 3\n{line}\n7 8 9\n1 2 3\n")
    with pytest.raises(UserError, match=r"line 2: .* mark B"):
        read_touches(tmp_path / "touches")


def test_columns_in_another_order_are_refused(tmp_path):
    (tmp_path / "touches").write_text("Y,X,Z\n" + "1,2,3\n" * 4)
    with pytest.raises(UserError, match="x, y, z order"):
        read_touches(tmp_path / "touches")
