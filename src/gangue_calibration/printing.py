"""The board as a PDF, at true size."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline

from gangue_base.errors import UserError
from gangue_base.files import replacing
from gangue_calibration.board import CELLS, COLUMNS, MARKS, PAPERS, ROWS, pattern

_INCH = 25.4


def write_board(path: Path, paper: str) -> tuple[int, int]:
    """Returns the pattern's length and width in millimetres."""
    if path.suffix.lower() != ".pdf":
        raise UserError(f"{path} must end in .pdf, which keeps the board's true size.")
    if (name := paper.capitalize()) not in PAPERS:
        raise UserError(f"There is no paper '{paper}'. Choose one of: {', '.join(PAPERS)}.")
    with replacing(path) as draft:
        draw_sheet(name).savefig(draft, format="pdf")
    square = PAPERS[name][2]
    return COLUMNS * square, ROWS * square


def draw_sheet(paper: str) -> Figure:
    paper_width, paper_height, square = PAPERS[paper]
    length, width = COLUMNS * square, ROWS * square
    side, top = (paper_width - length) / 2, (paper_height - width) / 2
    figure = Figure((paper_width / _INCH, paper_height / _INCH))
    sheet = figure.add_axes((0, 0, 1, 1), xlim=(-side, length + side), ylim=(width + top, -top))
    sheet.set_axis_off()

    # One outline, because separate cells would show hairlines between them.
    cell = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    black = np.argwhere(pattern().T < 128)[:, None]
    outline = Outline.make_compound_path_from_polys((black + cell) * square / CELLS)
    sheet.add_patch(PathPatch(outline, facecolor="black", linewidth=0, snap=False))

    for letter, (column, row) in MARKS.items():
        x, y = column * square, row * square
        sheet.annotate(
            letter,
            (x, y),
            (x + (0.6 if column else -0.6) * side, y),
            ha="center",
            va="center",
            fontsize=square / 4,
            arrowprops={"arrowstyle": "->", "shrinkA": 0},
        )
    caption = (
        f"gangue calibration board. At 100%, A to B is {length} mm and B to C is {width} mm. "
        "Measure both on the print."
    )
    sheet.text(length / 2, width + 0.35 * top, caption, ha="center", va="center", size=square / 6)
    return figure
