"""Finds a board's inner corners in a grey picture. Pixel centres are whole numbers."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from gangue_base.errors import UserError
from gangue_calibration.board import COLUMNS, ROWS, charuco

MIN_CORNERS = 12  # of 24
_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 0.002)


class Corners(NamedTuple):
    ids: np.ndarray  # counted row by row
    pixels: np.ndarray


Finder = Callable[[np.ndarray], Corners | None]


def target(chessboard: str = "") -> tuple[Finder, np.ndarray]:
    """How to find our board, or a chessboard such as '9x6', and its corners (n, 3) in squares."""
    if not chessboard:
        return find_charuco, _grid(COLUMNS - 1, ROWS - 1)
    counts = re.fullmatch(r"\s*([3-9]|[1-4]\d)\s*[xX\u00d7*]\s*([3-9]|[1-4]\d)\s*", chessboard)
    if not counts:
        raise UserError(
            f"--chessboard is '{chessboard}'. Count the inner corners along each side, from 3 "
            "to 49: a board of 10 by 7 squares is 9x6."
        )
    columns, rows = map(int, counts.groups())
    return partial(_find_chessboard, inner_corners=(columns, rows)), _grid(columns, rows)


def find_charuco(grey: np.ndarray) -> Corners | None:
    aruco: Any = cv2.aruco
    board, pixels, ids = charuco(), None, None
    if hasattr(aruco, "CharucoDetector"):
        pixels, ids, *_ = aruco.CharucoDetector(board).detectBoard(grey)
    else:  # OpenCV 4.6
        markers, marker_ids, _ = aruco.detectMarkers(grey, board.dictionary)
        if len(markers):
            _, pixels, ids = aruco.interpolateCornersCharuco(markers, marker_ids, grey, board)
    if pixels is None or ids is None or len(ids) < MIN_CORNERS:
        return None
    # A marker begins an eighth of a square from the corner, and would pull it.
    return Corners(ids.ravel(), _refined(grey, pixels, reach=1 / 8))


def _find_chessboard(grey: np.ndarray, inner_corners: tuple[int, int]) -> Corners | None:
    flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
    found, pixels = cv2.findChessboardCorners(grey, inner_corners, flags=flags)
    return Corners(np.arange(len(pixels)), _refined(grey, pixels, reach=1 / 4)) if found else None


def _refined(grey: np.ndarray, pixels: np.ndarray, reach: float) -> np.ndarray:
    """Also evens out OpenCV's releases, some of which put ChArUco corners half a pixel off."""
    pixels = pixels.reshape(-1, 2)
    square = np.median(KDTree(pixels).query(pixels, 2)[0][:, 1])
    half = max(2, round(square * reach))
    refined = cv2.cornerSubPix(grey, pixels[:, None].copy(), (half, half), (-1, -1), _CONVERGED)
    return refined.reshape(-1, 2).astype(float)


def _grid(columns: int, rows: int) -> np.ndarray:
    return np.array([(column, row, 0.0) for row, column in np.ndindex(rows, columns)])
