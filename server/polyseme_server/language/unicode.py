"""Unicode normalisation in linear time."""

import unicodedata
from typing import Literal

import regex

# The two halfwidth voicing signs are letters that decompose into marks.
_MARK = r"[\p{M}\uff9e\uff9f]"
_LONG_RUN = regex.compile(f"{_MARK}{{30}}(?={_MARK})")


def normalize(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """Sorting a run of combining marks is quadratic, and holds the GIL.

    No language puts 30 in a row, so longer runs are broken up by the joiner that Unicode's
    stream-safe format (UAX #15) has for this.
    """
    if text.isascii():
        return text
    return unicodedata.normalize(form, _LONG_RUN.sub("\\g<0>\u034f", text))
