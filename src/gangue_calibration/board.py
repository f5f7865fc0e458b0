"""The ChArUco board: its pattern, and where its points lie.

Points on a board are complex numbers in metres, with its face seen from above: the pattern's top
left corner is 0, right is real and up is imaginary.
"""

import re
from typing import Any

import cv2
import numpy as np

from gangue_base.errors import UserError
from gangue_sorting.calibration import BoardSize

COLUMNS, ROWS = 7, 5  # OpenCV's releases disagree on the pattern of a board with even rows
CELLS = 8  # along a square. A marker takes 6 of them.
# In squares from the top left. No turn or flip maps them onto each other, so a wrong order shows.
MARKS = {"A": (0, 0), "B": (COLUMNS, 0), "C": (COLUMNS, ROWS), "D": (0, ROWS - 1)}
MAX_STRETCH = 0.02  # by which a printer may scale one side more than the other
# Width and height of the paper, and the side of a square, in millimetres.
PAPERS = {
    "A4": (297, 210, 37),
    "A3": (420, 297, 54),
    "A2": (594, 420, 76),
    "A1": (841, 594, 108),
    "A0": (1189, 841, 152),
    "Letter": (279.4, 215.9, 35),
    "Tabloid": (431.8, 279.4, 50),
}
_MEASURE = "Measure from A to B and from B to C, without the margin."


def charuco() -> Any:
    aruco: Any = cv2.aruco
    markers = aruco.getPredefinedDictionary(aruco.DICT_4X4_50)
    if hasattr(aruco, "CharucoBoard_create"):  # OpenCV 4.6
        return aruco.CharucoBoard_create(COLUMNS, ROWS, CELLS, 6, markers)
    return aruco.CharucoBoard((COLUMNS, ROWS), CELLS, 6, markers)


def pattern() -> np.ndarray:
    """Black and white, with one pixel for each cell."""
    board, zoom = charuco(), 10
    draw = getattr(board, "generateImage", None) or board.draw
    return draw((COLUMNS * CELLS * zoom, ROWS * CELLS * zoom))[zoom // 2 :: zoom, zoom // 2 :: zoom]


def parse_size(millimetres: str) -> BoardSize:
    number = r"\s*(\d{1,5}(?:[.,]\d{1,2})?)\s*"
    sides = re.fullmatch("[xX\u00d7*]".join([number] * 3) + "(?:mm)?", millimetres)
    if not sides:
        raise UserError(
            f"--board-mm is '{millimetres}'. Give the pattern's measured length and width and the "
            "board's thickness, in millimetres, as in 385x275x3."
        )
    *pattern_sides, thickness = (float(side.replace(",", ".")) for side in sides.groups())
    width, length = sorted(pattern_sides)
    if not (100 <= length <= 3000 and width >= 70 and thickness <= 100):
        raise UserError(
            f"--board-mm is '{millimetres}'. The pattern is 100 to 3000 long and the board up to "
            "100 thick, in millimetres."
        )
    # A sheet has nearly the pattern's proportions, and would put everything a tenth out.
    if any(abs(length - long) + abs(width - short) < 2 for long, short, _ in PAPERS.values()):
        raise UserError(f"{length:g} by {width:g} mm is the size of the paper. {_MEASURE}")
    if abs(length / COLUMNS / (width / ROWS) - 1) > MAX_STRETCH:
        raise UserError(
            f"A pattern {length:g} mm long is {length * ROWS / COLUMNS:.0f} mm wide, "
            f"not {width:g}. {_MEASURE}"
        )
    return BoardSize(length=length / 1000, width=width / 1000, thickness=thickness / 1000)


def corner_points(size: BoardSize, ids: np.ndarray) -> np.ndarray:
    rows, columns = np.divmod(ids, COLUMNS - 1)
    return _points(size, columns + 1, rows + 1)


def mark_points(size: BoardSize) -> np.ndarray:
    return _points(size, *np.array([*MARKS.values()]).T)


def centre_point(size: BoardSize) -> complex:
    return complex(size.length, -size.width) / 2


def in_space(points: np.ndarray, height: float = 0.0) -> np.ndarray:
    return np.column_stack([points.real, points.imag, np.full(len(points), height)])


def _points(size: BoardSize, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return columns * (size.length / COLUMNS) - 1j * rows * (size.width / ROWS)
