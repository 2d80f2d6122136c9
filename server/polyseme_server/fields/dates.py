"""Text that spells a date. A moment is nanoseconds since the calendar's start, in UTC."""

import datetime
import re
from typing import NamedTuple

DATE_ORDERS = ("dmy", "mdy")

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)
}
_DATE = re.compile(
    r"(?:(?P<year_first>\d{4}([-/.])\d\d?\2\d\d?)"
    r"|(?P<year_last>\d\d?([-/.])\d\d?\4\d{4})"
    r"|(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<named>"
    r"\d\d?(?:st|nd|rd|th)?[- ][a-z]{3,9}\.?,?[- ]\d{4}"
    r"|[a-z]{3,9}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}))"
    r"(?:(?:T|,? )(?P<hour>\d\d?)(?::(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d|60)(?:[.,](?P<fraction>\d{1,9}))?)?)?"
    r" ?(?P<half>[ap]m)? ?(?:Z|UTC|GMT)?(?:(?P<hours>[-+]\d\d):?(?P<minutes>\d\d)?"
    r"(?: [a-z]{3,5}|\[[\w/]+\])?)?)?",  # A zone's name adds nothing to its offset.
    re.ASCII | re.IGNORECASE,
)
_PERIOD = re.compile(r"(\d{4})(?:-(\d\d))?", re.ASCII)
_PART = re.compile(r"\d+|[a-z]{3,}", re.IGNORECASE)
_SECOND = 10**9
_DAY = 86_400 * _SECOND
_LAST_DAY = datetime.date.max.toordinal()


class Date(NamedTuple):
    """`3/5/2024` has two readings, `13/5/2024` only one, and `2024-05-03` the same one twice."""

    day_first: int | None
    month_first: int | None


def read_date(text: str) -> Date | None:
    """The moment that the text spells, if it spells one. A time without a zone is in UTC."""
    found = _DATE.fullmatch(text.strip().replace("\u202f", " ")) if len(text) < 80 else None
    if not found or int(found["hour"] or 0) > (12 if found["half"] else 24):
        return None
    parts = _PART.findall(found["year_first"] or found["year_last"] or found["named"])
    time = _time(found)
    if found["year_last"]:
        first, second, year = map(int, parts)
        date = Date(_moment(year, second, first, time), _moment(year, first, second, time))
    else:
        if found["named"]:
            day, name = sorted(parts[:2])  # Digits sort before letters.
            parts = [parts[2], _MONTH_NUMBERS.get(name.lower(), 0), day]
        year, month, day = map(int, parts)
        moment = _moment(year, month, day, time)
        date = Date(moment, moment)
    return None if date == (None, None) else date


def before_period(text: str) -> int | None:
    """For `2024` or `2024-05`: the last moment before that year or month."""
    found = _PERIOD.fullmatch(text)
    return _moment(int(found[1]), int(found[2] or 1), 1, -1) if found else None


def could_be_swapped(moment: int) -> bool:
    """Whether its day could be taken for another month."""
    date = _datetime(moment)
    return date.day <= 12 and date.day != date.month


def date_text(moment: int) -> str:
    """In ISO 8601, and without a time at midnight."""
    return _datetime(moment).isoformat().removesuffix("T00:00:00")


def _datetime(moment: int) -> datetime.datetime:
    day = datetime.datetime.fromordinal(min(max(moment // _DAY, 1), _LAST_DAY))
    return day + datetime.timedelta(microseconds=moment % _DAY // 1000)


def _time(found: re.Match[str]) -> int:
    hour, minute = int(found["hour"] or 0), int(found["minute"] or 0)
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].lower() == "pm")
    if found["hours"]:
        hour -= int(found["hours"])
        minute -= int(found["hours"][0] + (found["minutes"] or "0"))
    seconds = 3600 * hour + 60 * minute + int(found["second"] or 0)
    return seconds * _SECOND + int((found["fraction"] or "").ljust(9, "0"))


def _moment(year: int, month: int, day: int, time: int) -> int | None:
    try:
        return max(datetime.date(year, month, day).toordinal() * _DAY + time, 0)
    except ValueError:
        return None
