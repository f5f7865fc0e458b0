"""The period that a report covers, from the words that users give. Times are local."""

import math
import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from gangue_base.errors import UserError

_UNIT_SECONDS = {"min": 60, "h": 3600, "d": 86400}


class Period(NamedTuple):
    """Seconds since 1970. It holds its start, and not its end, so shifts never share a lump."""

    start: float = -math.inf
    end: float = math.inf


def between(since: str | None, until: str | None) -> Period:
    period = Period(_moment(since) if since else -math.inf, _moment(until) if until else math.inf)
    if period.end <= period.start:
        raise UserError(f"--until ({until}) must be later than --since ({since}).")
    return period


def last(length: str, now: float) -> Period:
    match = re.fullmatch(r"(\d{1,4}(?:\.\d+)?) *(min|h|d)", length.strip().lower())
    if not match:
        raise UserError(f"--last takes a length such as 30min, 8h or 7d, not '{length}'.")
    return Period(now - float(match[1]) * _UNIT_SECONDS[match[2]], now)


def shift(hours: str, day: str | None, now: float) -> Period:
    """The shift that begins on `day`, or else the latest that has begun."""
    clock = r"\s*([01]?\d|2[0-4])(?::([0-5]\d))?\s*"
    match = re.fullmatch(f"{clock}[-\N{EN DASH}]{clock}", hours)
    if not match:
        raise UserError(f"--shift takes its hours, such as 06:00-14:00 or 22-6, not '{hours}'.")
    start, end = (timedelta(hours=int(match[n]), minutes=int(match[n + 1] or 0)) for n in (1, 3))
    try:
        midnight = datetime.combine(
            date.fromisoformat(day.strip()) if day else date.fromtimestamp(now), time()
        )
    except ValueError:
        raise UserError(f"--date takes a day as year-month-day, not '{day}'.") from None
    if not day and (midnight + start).timestamp() > now:
        midnight -= timedelta(days=1)
    if end <= start:
        end += timedelta(days=1)
    return Period(_seconds(midnight + start), _seconds(midnight + end))


def local(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds).astimezone()


def _moment(text: str) -> float:
    with suppress(ValueError, OverflowError):
        return _seconds(datetime.fromisoformat(text.strip()))
    raise UserError(f"Cannot read the time '{text}'. Write it as '2027-03-01 06:00' or 2027-03-01.")


def _seconds(moment: datetime) -> float:
    if moment.timestamp() != moment.replace(fold=1).timestamp():
        raise UserError(
            f"The clocks change at {moment:%Y-%m-%d %H:%M}, so that time comes twice or never. "
            f"Give --since and --until with an offset, as in '{moment.astimezone()}'."
        )
    return moment.timestamp()
