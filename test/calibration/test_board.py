"""The printed board, and its corners in a picture."""

import re

import cv2
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from gangue_base.errors import UserError
from gangue_calibration.board import PAPERS, parse_size
from gangue_calibration.corners import find_charuco
from gangue_calibration.printing import draw_sheet, write_board


@pytest.mark.parametrize("paper", PAPERS)
def test_the_print_is_at_true_size(paper):
    width, height, square = PAPERS[paper]
    sheet, per_mm = draw_sheet(paper), 100 / square
    sheet.set_dpi(25.4 * per_mm)
    canvas = FigureCanvasAgg(sheet)
    canvas.draw()
    grey = cv2.cvtColor(np.asarray(canvas.buffer_rgba()), cv2.COLOR_RGBA2GRAY)
    corners = find_charuco(grey)
    from_bottom_left = np.abs(corners.pixels + 0.5 - (0, len(grey))) / per_mm
    rows, columns = np.divmod(corners.ids, 6)
    true = np.column_stack([columns - 2.5, 1.5 - rows]) * square + (width / 2, height / 2)
    assert len(true) == 24
    assert from_bottom_left == pytest.approx(true, abs=0.002 * square)
    assert find_charuco(cv2.flip(grey, 1)) is None


def test_the_pdf_has_the_size_of_its_paper(tmp_path):
    assert write_board(tmp_path / "board.pdf", "a3") == (378, 270)
    box = re.search(rb"/MediaBox \[([^]]*)\]", (tmp_path / "board.pdf").read_bytes())[1].split()
    assert [float(side) * 25.4 / 72 for side in box] == pytest.approx([0, 0, 420, 297])


@pytest.mark.parametrize("text", ["378.5x270x3", " 270 X 378,5 x 3 mm", "378.5\u00d7270\u00d73.0"])
def test_sizes_as_people_type_them(text):
    assert [*parse_size(text).model_dump().values()] == pytest.approx([0.3785, 0.27, 0.003])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("378x270", "thickness"),
        ("0.378x0.27x0.003", "in millimetres"),
        ("37.8x27x0.3", "in millimetres"),
        ("378x297x3", "without the margin"),
        ("420x297x3", "paper"),
        ("297x210x3", "paper"),
    ],
)
def test_a_wrong_size_is_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_size(text)
