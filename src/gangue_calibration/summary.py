"""Results in words and in figures."""

import math
from typing import Any

from gangue_calibration.arm import ArmFit
from gangue_calibration.belt import BeltFit


def belt_figures(fit: BeltFit) -> dict[str, Any]:
    """None stands for what was not measured."""
    calibration, travel = fit.calibration, fit.travel
    has_delay = calibration.stamp_offset is not None
    return {
        "camera_pose": calibration.camera_pose.model_dump(),
        "rides": fit.rides,
        "error_mm_p95": fit.error * 1000,
        "lens_error_mm": fit.lens_error * 1000,
        "travel_error_mm_p95": travel and travel.error * 1000,
        "encoder_scale": calibration.encoder and calibration.encoder.scale,
        "encoder_scale_uncertainty": travel and travel.scale_uncertainty,
        "stamp_offset": calibration.stamp_offset,
        "stamp_offset_uncertainty": travel.offset_uncertainty if travel and has_delay else None,
        "speed": fit.speed,
    }


def describe_belt(fit: BeltFit) -> str:
    pose, travel = fit.calibration.camera_pose, fit.travel
    tilt = math.degrees(math.acos(min(-pose.rotation.as_matrix()[2, 2], 1)))
    lines = [
        f"The lens is {pose.z:.3f} m above the belt, and {tilt:.1f} degrees from straight down.",
        f"In {fit.rides} rides, 95% of the board's corners fit to {fit.error * 1000:.2f} mm.",
        f"The lens's distortion suits them to {fit.lens_error * 1000:.2f} mm.",
    ]
    if travel:
        lines.append(
            f"One unit of the encoder is {travel.scale:.6g} m, and it places the board to "
            f"{travel.error * 1000:.2f} mm."
        )
    if travel and travel.shows_offset:
        lines.append(
            f"Images are stamped {abs(travel.offset) * 1000:.1f} ms "
            f"{'after' if travel.offset < 0 else 'before'} their exposure, give or take "
            f"{travel.offset_uncertainty * 1000:.1f} ms."
        )
    if fit.speed:
        lines.append(f"The belt ran steadily. Set encoder.configured_speed to {fit.speed:.4f}.")
    return "\n".join(lines)


def describe_arm(fit: ArmFit) -> str:
    base = fit.base
    tilt = math.degrees(math.acos(max(-1, min(base.rotation.as_matrix()[2, 2], 1))))
    return (
        f"{base.frame} is at x = {base.x:.4f}, y = {base.y:.4f}, z = {base.z:.4f} m in the belt "
        f"frame, turned by {math.degrees(base.yaw):.2f} degrees.\n"
        f"Its z axis is {tilt:.2f} degrees from straight up. The touches fit to "
        f"{fit.error * 1000:.2f} mm."
    )


def describe_comparison(apart: dict[str, Any]) -> str:
    def line(name: str, value: float | None, form: str) -> str:
        return f"{name}: {'not in both files' if value is None else form.format(value)}"

    return "\n".join(
        [
            line("Points on the belt", apart["belt_mm"], "up to {:.2f} mm apart"),
            line("The encoder's scale", apart["scale_percent"], "{:+.3f}%"),
            line("The stamp's offset", apart["delay_ms"], "{:+.2f} ms"),
            *(
                line(f"Picks by {name}", distance, "up to {:.2f} mm apart")
                for name, distance in apart["arms_mm"].items()
            ),
        ]
    )
