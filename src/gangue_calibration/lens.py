"""The camera's intrinsics, from a board held at many angles."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import minimize_scalar
from scipy.spatial.transform import Rotation

from gangue_base.errors import UserError
from gangue_calibration.board import MAX_STRETCH
from gangue_calibration.corners import Corners
from gangue_sorting.calibration import Intrinsics

MIN_VIEWS, MAX_VIEWS = 10, 50
DISTINCT = 0.02  # of the picture's width, that some corner must move for a view to be new
MIN_TILT_SPREAD = np.radians(30)
MIN_COVERAGE = 0.35  # of the picture
MAX_ERROR = 0.001  # of the picture's width, as RMS
MAX_UNCERTAINTY = 0.005  # of the focal length


class _Solution(NamedTuple):
    error: float
    matrix: np.ndarray
    distortion: np.ndarray
    uncertainty: float
    tilt_spread: float  # the widest angle between two views
    view_errors: np.ndarray


class LensFit(NamedTuple):
    lens: Intrinsics
    views: int
    error: float  # px, RMS
    uncertainty: float  # px: the largest standard deviation of fx, fy, cx and cy
    coverage: float


def fit_lens(found: Sequence[Corners], points: np.ndarray, size: tuple[int, int]) -> LensFit:
    """`points` (n, 3) are the board's corners by id, in any unit."""
    views = _most_different(found, points, size)
    if len(views) < MIN_VIEWS:
        raise UserError(
            f"There are {len(views)} different views of the board, and {MIN_VIEWS} are needed. "
            "Hold it in more places and at more angles."
        )
    first = _solve(views, points, size)
    if first.tilt_spread < MIN_TILT_SPREAD:
        raise UserError(
            "The board faces nearly the same way in every view, which leaves the focal length "
            "open. Tilt it by about 30 degrees to each of its four sides."
        )
    # A view in which the board was moving is blurred or sheared.
    views = [*compress(views, first.view_errors < 3 * np.median(first.view_errors))]

    # A printer stretches one side a little, which would pass for pixels that are not square.
    def stretched(stretch: float) -> _Solution:
        return _solve(views, points * [1 + stretch, 1, 1], size, first)

    search = minimize_scalar(
        lambda stretch: stretched(stretch).error ** 2,
        bounds=(-MAX_STRETCH, MAX_STRETCH),
        options={"xatol": 2e-5},
    )
    error, matrix, distortion, uncertainty, *_ = stretched(search.x)

    width, height = size
    hull = cv2.convexHull(np.concatenate([view.pixels for view in views]).astype(np.float32))
    coverage = cv2.contourArea(hull) / (width * height)
    if coverage < MIN_COVERAGE:
        raise UserError(
            f"The board's corners reach only {coverage:.0%} of the picture. Hold it near every "
            "edge and in every corner of the picture too."
        )
    if error > MAX_ERROR * width:
        raise UserError(
            f"The best lens is still {error:.1f} px off, and the limit is {MAX_ERROR * width:.1f}. "
            "Use a flat, stiff board, hold it still, and lock the focus and zoom. For a fisheye, "
            "use ROS's camera_calibration."
        )
    (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
    if not uncertainty < MAX_UNCERTAINTY * fx:
        raise UserError(
            f"The lens is uncertain by {uncertainty:.0f} px, and the limit is "
            f"{MAX_UNCERTAINTY * fx:.0f}. Hold the board nearer the camera, and tilt it more."
        )
    lens = Intrinsics(
        width=width, height=height, fx=fx, fy=fy, cx=cx, cy=cy, distortion=distortion.tolist()
    )
    if _folds(lens):
        raise UserError(
            "The lens that fits makes no sense in the corners of the picture. Hold the board "
            "there too."
        )
    return LensFit(lens, len(views), error, uncertainty, coverage)


def _most_different(
    found: Sequence[Corners], points: np.ndarray, size: tuple[int, int]
) -> list[Corners]:
    """Each next view is the one that is least like all before it."""
    flat = points[:, None, :2]
    maps = [(view, cv2.findHomography(flat[view.ids], view.pixels)[0]) for view in found]
    usable = [view for view, homography in maps if homography is not None]
    wholes = np.array([cv2.perspectiveTransform(flat, h) for _, h in maps if h is not None])
    novelty = np.full(len(usable), np.inf)
    chosen: list[Corners] = []
    while len(chosen) < MAX_VIEWS and novelty.max(initial=0) > DISTINCT * size[0]:
        index = int(novelty.argmax())
        chosen.append(usable[index])
        novelty = np.minimum(novelty, np.abs(wholes - wholes[index]).max(axis=(1, 2, 3)))
    return chosen


def _solve(
    views: Sequence[Corners],
    points: np.ndarray,
    size: tuple[int, int],
    guess: _Solution | None = None,
) -> _Solution:
    error, matrix, distortion, turns, _, deviations, _, errors = cv2.calibrateCameraExtended(
        [points[view.ids].astype(np.float32) for view in views],
        [view.pixels.astype(np.float32) for view in views],
        size,
        guess.matrix.copy() if guess else np.eye(3),
        guess.distortion.copy() if guess else np.zeros(5),
        # As in ROS's calibrator. A third radial term runs wild beyond the corners that were seen.
        flags=cv2.CALIB_FIX_K3 | (cv2.CALIB_USE_INTRINSIC_GUESS if guess else 0),
    )
    normals = Rotation.from_rotvec(np.reshape(turns, (-1, 3))).apply([0, 0, 1])
    spread = np.arccos(min(np.abs(normals @ normals.T).min(), 1))
    uncertainty = float(deviations.ravel()[:4].max())
    return _Solution(error, matrix, distortion.ravel(), uncertainty, spread, errors.ravel())


def _folds(lens: Intrinsics) -> bool:
    """Whether the radial distortion turns back before it reaches the picture's corners."""
    across, down = max(lens.cx, lens.width - lens.cx), max(lens.cy, lens.height - lens.cy)
    k1, k2 = lens.distortion[:2]
    ideal = np.linspace(0, 4, 400)
    distorted = ideal * (1 + k1 * ideal**2 + k2 * ideal**4)
    rising = np.logical_and.accumulate(np.diff(distorted) > 0)
    return bool(distorted[1:][rising].max(initial=0) < np.hypot(across / lens.fx, down / lens.fy))
