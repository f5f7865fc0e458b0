"""A run's picks in a file, and how a later run differs from them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError
from scipy.spatial import KDTree

from gangue_base.errors import UserError
from gangue_base.files import replacing
from gangue_sorting.values import PickTarget

SAME_LUMP = 0.05  # m between two picks, beyond which they are for different lumps
MAX_BYTES = 200_000_000


class SavedPick(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    surface_x: float  # x minus belt travel, which does not depend on when the arm grasps
    y: float
    z: float
    mass: float
    arm: str
    grasp_time: float

    @classmethod
    def of(cls, pick: PickTarget) -> "SavedPick":
        numbers = {name: getattr(pick, name) for name in ("y", "z", "mass", "grasp_time")}
        numbers["surface_x"] = pick.x - pick.belt_travel
        return cls(arm=pick.arm, **{name: round(value, 4) for name, value in numbers.items()})


class _File(BaseModel):
    format_version: Literal[1]
    picks: list[SavedPick]


class Moved(NamedTuple):
    pick: SavedPick
    distance: float


class Differences(NamedTuple):
    gained: list[SavedPick]
    lost: list[SavedPick]
    moved: list[Moved]


def save_picks(picks: Iterable[SavedPick], path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(_File(format_version=1, picks=list(picks)).model_dump_json(indent=1))


def load_picks(path: Path) -> list[SavedPick]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is over the limit of 200 MB for saved picks.")
        return _File.model_validate_json(path.read_text("utf-8-sig", "replace")).picks
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "the file"
        raise UserError(
            f"{path} does not hold saved picks of format 1 ({place}: {problem['msg']}). "
            "Write it with 'gangue replay --save'."
        ) from None


def compare_picks(
    before: Sequence[SavedPick], after: Sequence[SavedPick], tolerance: float
) -> Differences:
    """Pairs picks by their place on the belt's surface, the nearest first."""
    old, new = (
        np.reshape([(p.surface_x, p.y, p.z) for p in picks], (-1, 3)) for picks in (before, after)
    )
    near = KDTree(old).sparse_distance_matrix(
        KDTree(new), max(SAME_LUMP, tolerance), output_type="ndarray"
    )
    lost, gained, moved = dict(enumerate(before)), dict(enumerate(after)), []
    for was, now, distance in np.sort(near, order="v").tolist():
        if was in lost and now in gained:
            del lost[was], gained[now]
            if distance > tolerance:
                moved.append(Moved(after[now], distance))
    return Differences(list(gained.values()), list(lost.values()), moved)
