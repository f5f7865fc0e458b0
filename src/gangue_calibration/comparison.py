"""How far two calibrations of one camera are apart, in the terms that a pick feels."""

from typing import Any

import numpy as np

from gangue_base.errors import UserError
from gangue_calibration.board import in_space
from gangue_sorting.calibration import Calibration
from gangue_sorting.camera import Camera


def compare(found: Calibration, reference: Calibration, belt_width: float) -> dict[str, Any]:
    """The largest differences over the belt in view. None for what either lacks."""
    ours, theirs = Camera(found), Camera(reference)
    if ours.size != theirs.size:
        raise UserError("The two calibrations are for pictures of different sizes.")
    pixels = np.stack(np.meshgrid(*(np.linspace(0, side, 80) for side in ours.size)), axis=-1)
    seen, true = ours.on_belt(pixels), theirs.on_belt(pixels)
    inside = np.abs(true.imag) <= belt_width / 2
    if not inside.any():
        raise UserError(f"A belt {belt_width:g} m wide is not in the camera's view.")
    seen, true = seen[inside], true[inside]

    ratio = (
        found.encoder.scale / reference.encoder.scale
        if found.encoder and reference.encoder
        else None
    )
    delay = None
    if found.stamp_offset is not None and reference.stamp_offset is not None:
        delay = (found.stamp_offset - reference.stamp_offset) * 1000
    arms = {}
    for name in sorted(found.arms.keys() & reference.arms.keys()):
        # Each point rides until it is abreast of the arm, which is then sent to it.
        base, true_base = found.arms[name], reference.arms[name]
        travel = true_base.x - true.real
        sent = base.rotation.inv().apply(in_space(seen + travel * (ratio or 1)) - base.position)
        reached = true_base.rotation.apply(sent) + true_base.position
        arms[name] = 1000 * float(np.linalg.norm(reached - in_space(true + travel), axis=1).max())
    return {
        "belt_mm": 1000 * float(np.abs(seen - true).max()),
        "scale_percent": None if ratio is None else (ratio - 1) * 100,
        "delay_ms": delay,
        "arms_mm": arms,
    }
