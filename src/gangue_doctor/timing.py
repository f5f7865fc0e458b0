"""Whether, at the belt's present speed, a lump is seen often enough and soon enough."""

import math
from collections.abc import Iterator

from gangue_doctor.cell import Cell
from gangue_doctor.problems import ERROR, WARNING, Problem
from gangue_sorting.line import SURVEY_PERIOD
from gangue_sorting.motion import ArmMotion, Belt

_STANDING = 0.01  # m/s
_RIDE = 0.13  # m for which the sorter watches a large lump before it trusts the track


def can_be_timed(cell: Cell) -> bool:
    if not (cell.settings and cell.settings.arms and cell.frame_rate):
        return False
    status = cell.statuses[-1]
    return bool(status.belt_speed > _STANDING and status.view_end_x > status.view_start_x)


def timing_problems(cell: Cell) -> Iterator[Problem]:
    """For the largest lump that an arm can grip, on the side furthest from its chute."""
    settings = cell.settings
    if settings is None or not can_be_timed(cell):
        return
    status, rate, sightings = cell.statuses[-1], cell.frame_rate, settings.tracking.min_sightings
    speed = status.belt_speed
    largest = max(arm.max_opening for arm in settings.arms.values())

    whole_in_view = status.view_end_x - status.view_start_x - largest
    if (seen := whole_in_view / speed * rate) < sightings:
        message = (
            f"At {speed:.2f} m/s and {rate:.1f} frames a second, a large lump is whole in "
            f"{max(seen, 0):.1f} frames, and a pick needs {sightings}. Raise the frame rate, "
            "widen the view along the belt, or slow the belt."
        )
        yield Problem(ERROR, "too_few_sightings", "camera", message)

    first_whole_x = status.view_start_x + largest / 2
    seeing = max(sightings / rate, _RIDE / speed) + _latency(cell, settings.camera.timeout)
    deciding = seeing + SURVEY_PERIOD + settings.planning.commit_lead
    for name, arm in settings.arms.items():
        motion = ArmMotion(arm)
        across = max(abs(y - arm.chute_y) for y in (arm.zone_min_y, arm.zone_max_y))
        needed = deciding + motion.move_time(math.hypot(across, motion.home.x - arm.zone_start_x))
        ready_x = first_whole_x + speed * needed
        if ready_x <= arm.zone_start_x:
            continue
        too_late = ready_x > motion.window_end(Belt(0, 0, speed, speed))
        message = (
            f"At {speed:.2f} m/s, a lump reaches the zone of {name} "
            f"{max(arm.zone_start_x - first_whole_x, 0) / speed:.2f} s after it comes into view, "
            f"and seeing it, planning and moving take {needed:.2f} s. So the arm "
            f"{'cannot reach some lumps at all' if too_late else 'loses part of its zone'}. "
            f"Put {ready_x - arm.zone_start_x:.2f} m more between camera and arm, or slow the belt."
        )
        yield Problem(ERROR if too_late else WARNING, "too_little_time", name, message)


def _latency(cell: Cell, timeout: float) -> float:
    """From stamp to detections. A figure out of range shows the camera's clock, not a delay."""
    latency = (cell.perception_figures("latency_ms_p50") or [0.0])[-1] / 1000
    return latency if 0 < latency < timeout else 0.0
