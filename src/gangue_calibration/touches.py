"""Where an arm says that its tip is, at each of the board's marks."""

import re
from pathlib import Path

import numpy as np

from gangue_base.errors import UserError
from gangue_calibration.board import MARKS

MAX_BYTES = 10_000


def parse_touch(line: str, mark: str) -> list[float]:
    """x, y and z, which may follow the mark's letter."""
    # Brackets round all three are a list. Round one, they may mean a minus, and are refused.
    bare = re.sub(r"[(\[]([^()]+[\s,;][^()]+)[)\]]", r"\1", line).replace('"', " ")
    words = re.split(r"[\s,;:]+", bare.strip().strip(" \t,;"))
    if words[0].upper() == mark:
        del words[0]
    try:
        position = [float(word.replace("\u2212", "-")) for word in words]
    except ValueError:
        position = []
    # '0,4 5' is two numbers, one with a decimal comma.
    is_mixed = re.search(r"\d,\d", line) and re.search(r"\d[\s;]+[-\d]", line)
    if is_mixed or len(position) != 3 or not np.all(np.abs(position) < 1e6):
        raise UserError(
            f"{line.strip()!r:.80} is not the position of mark {mark}. Give x, y and z with "
            f"decimal points, as in '{mark} 0.512 -0.204 0.033'."
        )
    return position


def read_touches(path: Path) -> np.ndarray:
    """One line for each mark, in order, after an optional header. # starts a comment."""
    try:
        with path.open(encoding="utf-8-sig") as stream:
            text = stream.read(MAX_BYTES)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8 text")
        raise UserError(f"Cannot read {path}: {cause}.") from error
    lines = [line.partition("#")[0] for line in text.splitlines()]
    rows = [(number, line) for number, line in enumerate(lines, 1) if re.search(r"\d", line)]
    if len(rows) != len(MARKS):
        raise UserError(
            f"{path} has {len(rows)} lines with numbers. It needs one for each of the marks "
            f"{', '.join(MARKS)}, in that order."
        )
    axes = re.findall(r"(?<![a-z])[xyz](?![a-z])", " ".join(lines[: rows[0][0] - 1]).lower())
    if axes != sorted(axes):
        raise UserError(f"{path} has its columns as {', '.join(axes)}. Put them in x, y, z order.")
    touches = []
    for mark, (number, line) in zip(MARKS, rows, strict=True):
        try:
            touches.append(parse_touch(line, mark))
        except UserError as error:
            raise UserError(f"{path}, line {number}: {error}") from None
    return np.array(touches)
