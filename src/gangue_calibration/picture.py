"""The camera's view, with the belt's grid and the error of each corner."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from gangue_base.files import replacing
from gangue_calibration.belt import BeltFit
from gangue_calibration.rides import on_belt
from gangue_sorting.camera import Camera

GRID = 0.1  # m
_YELLOW = "#ffd84d"


def write_picture(path: Path, fit: BeltFit, frame: np.ndarray, tolerance: float) -> None:
    camera = Camera(fit.calibration)
    figure = Figure((13, 1 + 11.5 * min(frame.shape[0] / frame.shape[1], 1)), layout="constrained")
    view = figure.subplots()
    view.imshow(frame, cmap="gray", vmin=0, vmax=255)
    view.set_axis_off()

    columns, rows = np.meshgrid(*(np.linspace(0, side - 1, 150) for side in camera.size))
    pixels = np.column_stack([columns.ravel(), rows.ravel()])
    belt = on_belt(camera, pixels)
    reach = round(4 * camera.height / GRID)
    levels = np.arange(-reach, reach + 1) * GRID
    for name, values in (("x", belt.real), ("y", belt.imag)):
        shown = levels[(values.min() < levels) & (levels < values.max())]
        view.contour(
            *(columns, rows, values.reshape(rows.shape), shown),
            colors=_YELLOW,
            linestyles="solid",
            linewidths=np.where(shown == 0, 1.8, 0.5),
        )
        # Labels run along the picture's upstream and right-hand sides.
        other = belt.imag if name == "x" else belt.real
        side = np.percentile(other, 4)
        for level in shown:
            nearest = np.argmin(20 * np.abs(values - level) + np.abs(other - side))
            box = {"facecolor": "black", "alpha": 0.7, "pad": 1, "linewidth": 0}
            label = f"{name}={level:.1f}"
            column, row = pixels[nearest]
            view.text(column, row, label, color=_YELLOW, size=7, ha="center", bbox=box)

    order = np.argsort(fit.errors)
    dots = view.scatter(
        fit.pixels[order, 0],
        fit.pixels[order, 1],
        9,
        fit.errors[order] * 1000,
        cmap="cool",
        vmin=0,
        vmax=tolerance * 1000,
    )
    figure.colorbar(dots, label="Error of the board's corners, mm", extend="max", shrink=0.8)
    tail, head = (pixels[np.abs(belt - camera.foot - x).argmin()] for x in (0, 3 * GRID))
    view.annotate("", head, tail, arrowprops={"color": _YELLOW, "width": 4})
    view.set_title(
        f"{'REFUSED. ' if fit.refusal else ''}95% of the corners are within "
        f"{fit.error * 1000:.2f} mm. The grid is in metres, and the arrow points along the flow."
    )
    with replacing(path) as draft:
        figure.savefig(draft, dpi=110)
