"""The intrinsics, and the files that hold them."""

import numpy as np
import pytest

from gangue_base.errors import UserError
from gangue_calibration.corners import target
from gangue_calibration.lens import fit_lens
from gangue_calibration.lens_file import read_lens, write_lens
from support.boards import Rig

ROS_FILE = """\
image_width: 640
image_height: 480
camera_name: narrow_stereo
camera_matrix:
  rows: 3
  cols: 3
  data: [ 510.25,    0.  ,  321.5 ,
            0.  ,  511.  ,  2.4e+02,
            0.  ,    0.  ,    1.  ]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.21, 0.05, 1e-3, -0.000400, 0.000000]
"""


def fitted(rig, tilt=0.5, reach=1.0, stretch=1.0, count=30):
    uniform = rig.rng.uniform
    views = [
        rig.see(
            (*reach * uniform(-1, 1, 2) * (0.5, 0.26), 0.7),
            uniform(-1, 1),
            uniform(-tilt, tilt, 2),
            stretch,
        )
        for _ in range(count)
    ]
    return fit_lens([*filter(None, views)], target()[1], (1280, 720))


def test_the_lens_is_found_though_the_print_is_stretched():
    rig = Rig()
    found, true = fitted(rig, stretch=1.008).lens, rig.lens
    for name in ("fx", "fy", "cx", "cy"):
        assert getattr(found, name) == pytest.approx(getattr(true, name), abs=1.5)
    assert found.distortion == pytest.approx(true.distortion, abs=0.003)


@pytest.mark.parametrize(
    ("noise", "options", "cause"),
    [
        (0.06, {"count": 6}, "10 are needed"),
        (0.06, {"tilt": 0.05}, "Tilt it"),
        (0.06, {"reach": 0.1}, "every corner"),
        (1.5, {}, "flat, stiff board"),
    ],
)
def test_a_poor_set_of_views_is_refused(noise, options, cause):
    with pytest.raises(UserError, match=cause):
        fitted(Rig(noise), **options)


def test_a_board_that_is_held_still_counts_once():
    rig = Rig()
    views = [rig.see((0, 0, 0.7), tilt=(0.4, 0)) for _ in range(60)]
    with pytest.raises(UserError, match="1 different views"):
        fit_lens(views, target()[1], (1280, 720))


def test_a_plain_chessboard_is_found():
    find, points = target("9x6")
    squares = (np.indices((7, 10)).sum(axis=0) % 2 * 255).astype(np.uint8)
    corners = find(np.pad(squares, 2, constant_values=255).repeat(30, 0).repeat(30, 1))
    assert len(corners.ids) == len(points) == 54
    assert corners.pixels.min(axis=0) == pytest.approx([89.5, 89.5], abs=0.05)


@pytest.mark.parametrize("text", [ROS_FILE, "\ufeff" + ROS_FILE.replace("\n", "\r\n")])
def test_the_file_of_ros_is_read_and_written(tmp_path, text):
    (tmp_path / "ost.yaml").write_bytes(text.encode())
    lens = read_lens(tmp_path / "ost.yaml")
    assert (lens.width, lens.fx, lens.fy, lens.cx, lens.cy) == (640, 510.25, 511, 321.5, 240)
    assert lens.distortion == [-0.21, 0.05, 0.001, -0.0004, 0]
    write_lens(lens, tmp_path / "again.yaml")
    assert read_lens(tmp_path / "again.yaml") == lens


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("510.25", "0", "holds no calibration"),
        ("-0.21", "-0,21", "decimal points"),
        ("camera_matrix", "K", "no 'camera_matrix'"),
        ("plumb_bob", "rational_polynomial", "8 distortion coefficients"),
    ],
)
def test_a_bad_lens_file_is_named(tmp_path, old, new, cause):
    (tmp_path / "ost.yaml").write_text(ROS_FILE.replace(old, new))
    with pytest.raises(UserError, match=cause):
        read_lens(tmp_path / "ost.yaml")
