"""Replacing a file of results without losing the one before."""

import itertools
import shutil
from pathlib import Path

from gangue_base.errors import UserError
from gangue_base.files import replacing
from gangue_sorting.calibration import Calibration, load_calibration


def read_previous(path: Path) -> Calibration | None:
    """Refuses to replace what is not a calibration."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise UserError(f"{path} must end in .yaml.")
    try:
        return load_calibration(path) if path.exists() else None
    except UserError as error:
        raise UserError(
            f"{path} exists, and cannot be read as a calibration. Move it away, or give another "
            f"--out. ({error})"
        ) from None


def keep_previous(path: Path) -> Path | None:
    """Copies calibration.yaml to calibration.1.yaml, or to the next number that is free."""
    if not path.exists():
        return None
    names = (path.with_suffix(f".{number}{path.suffix}") for number in itertools.count(1))
    copy = next(name for name in names if not name.exists())
    with replacing(copy) as draft:
        shutil.copyfile(path, draft)
    return copy


def carry_over(new: Calibration, old: Calibration | None) -> tuple[Calibration, list[str]]:
    """What does not depend on the camera's pose outlives it. Also returns notes on that."""
    if old is None:
        return new, []
    kept = {
        name: getattr(old, name)
        for name in ("encoder", "stamp_offset")
        if getattr(new, name) is None and getattr(old, name) is not None
    }
    notes = [f"'{name}' is kept from the earlier calibration." for name in kept]
    if old.arms:
        notes.append(
            f"The belt's frame moves with the camera, so the bases of {', '.join(old.arms)} no "
            "longer hold and are left out. Run 'gangue calibrate arm' for each."
        )
    return new.model_copy(update=kept), notes
