"""Picks that go out in good order, and do not come off."""

from collections import Counter
from collections.abc import Iterator

from gangue.msg import CellStatus

from gangue_doctor.problems import WARNING, Problem
from gangue_sorting.values import Reason

_TOLERATED_SHARE = 0.2
_FEWEST_LUMPS = 5
_CURES = {
    Reason.PICK_FAILED: (
        "the grasp failed. If the arm closes beside the lump, calibrate again. If it is early or "
        "late, check encoder.scale and camera.stamp_offset."
    ),
    Reason.PICK_REFUSED: (
        "the arm refused. Its results say why. Check that its zone and speeds in the parameters "
        "are its real ones, and that no computer is overloaded."
    ),
    Reason.NO_RESULT: (
        "the arm sent no result. Have its controller send one for each pick, or set its feedback "
        "to false."
    ),
}


def pick_problems(status: CellStatus) -> Iterator[Problem]:
    """From the sorter's counts since it started."""
    lumps: Counter[str] = Counter()
    for ended in status.outcomes:
        lumps[ended.reason] += ended.count
    tried = sum(lumps[reason] for reason in (Reason.PICKED, *_CURES))
    for reason, cure in _CURES.items():
        if lumps[reason] >= max(_FEWEST_LUMPS, _TOLERATED_SHARE * tried):
            message = f"For {lumps[reason]} of the {tried} lumps that were given to an arm, {cure}"
            yield Problem(WARNING, reason.value, "arms", message)
