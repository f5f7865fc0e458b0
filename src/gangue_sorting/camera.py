"""From pixels to the belt. Points in the belt's plane are complex numbers, x + iy."""

import cv2
import numpy as np

from gangue_sorting.calibration import Calibration

CUT_MARGIN = 5.0  # px: a box's edge this near the image's may be the image's
_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 0.02)
# OpenCV 5 merged the two. Without criteria it stops too early for a wide lens.
_undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
# A box is (left, top, right, bottom). Edge k runs from corner k to corner k + 1.
_CORNERS = np.array([0, 3, 0, 1, 2, 1, 2, 3])
NEXT_CORNER = np.array([1, 2, 3, 0])


class Camera:
    def __init__(self, calibration: Calibration) -> None:
        lens, pose = calibration.intrinsics, calibration.camera_pose
        self.size = (lens.width, lens.height)
        self.foot = complex(pose.x, pose.y)
        self.height = pose.z
        # Boxes count from the first pixel's corner, and intrinsics from its centre.
        self._matrix = np.array(
            [[lens.fx, 0, lens.cx + 0.5], [0, lens.fy, lens.cy + 0.5], [0, 0, 1]]
        )
        self._distortion = np.array(lens.distortion or [0.0] * 4)
        self._fisheye = lens.distortion_model == "equidistant"
        self._downward = np.diag([1.0, 1.0, -1.0]) @ pose.rotation.as_matrix()
        self._onto_belt = np.array([[pose.z, 0, pose.x], [0, pose.z, pose.y], [0, 0, 1.0]])

        self._inner_signs = np.array([1.0, 1.0, -1.0, -1.0])
        self._inner_limits = np.array([0, 0, -lens.width, -lens.height]) + CUT_MARGIN
        middle = np.array([[lens.cx, lens.cy, lens.cx + 1, lens.cy + 1]])
        corners = self.corners(middle)
        self.pixel_size = float(abs(corners[0, 2] - corners[0, 1]))  # on the belt, m
        normals = outward_normals(corners)[0]
        self.axis = complex(normals[2])  # the image's x axis, on the belt
        # The image's edges through which lumps enter and leave.
        self.flow_edges = np.abs(normals.real) > 0.5
        self._trace_view()

    def on_belt(self, pixels: np.ndarray) -> np.ndarray:
        """Where the rays through (n, 2) pixels meet the belt."""
        undistort = cv2.fisheye.undistortPoints if self._fisheye else _undistort
        points = undistort(
            pixels.reshape(-1, 1, 2),
            self._matrix,
            self._distortion,
            R=self._downward,
            P=self._onto_belt,
            criteria=_CONVERGED,
        )
        return points.reshape(-1).view(np.complex128)

    def corners(self, boxes: np.ndarray) -> np.ndarray:
        """The (n, 4) corners of boxes, cast on the belt."""
        return self.on_belt(boxes.take(_CORNERS, axis=1)).reshape(-1, 4)

    def cut_edges(self, boxes: np.ndarray) -> np.ndarray:
        return boxes * self._inner_signs < self._inner_limits

    def cast(self, points: np.ndarray, heights: np.ndarray | float) -> np.ndarray:
        """Where points at these heights seem to be on the belt."""
        return self.foot + (points - self.foot) * (self.height / (self.height - heights))

    def lift(self, points: np.ndarray, heights: np.ndarray | float) -> np.ndarray:
        """The reverse of `cast`."""
        return self.foot + (points - self.foot) * (1 - heights / self.height)

    def depth_in_view(self, points: np.ndarray) -> np.ndarray:
        """How far points on the belt are from entering or leaving the view. Negative outside."""
        entry = np.interp(points.imag, self._lanes, self._entries)
        exit_ = np.interp(points.imag, self._lanes, self._exits)
        return np.minimum(points.real - entry, exit_ - points.real)

    def _trace_view(self) -> None:
        columns, rows = (np.linspace(0, length, 120) for length in self.size)
        points = self.on_belt(np.stack(np.meshgrid(columns, rows), axis=-1))
        # A camera that looks far along the belt sees the horizon, where nothing can be measured.
        points = points[np.abs(points - self.foot) < 4 * self.height]
        lanes = np.array_split(points[np.argsort(points.imag)], 24)
        self._lanes = np.array([lane.imag.mean() for lane in lanes])
        self._entries = np.array([lane.real.min() for lane in lanes])
        self._exits = np.array([lane.real.max() for lane in lanes])
        self.view = (float(self._entries.min()), float(self._exits.max()))


def outward_normals(corners: np.ndarray) -> np.ndarray:
    """Of each edge of boxes on the belt. Seen from above, their corners run clockwise."""
    edges = corners.take(NEXT_CORNER, axis=1) - corners
    return edges * (1j / np.abs(edges))
