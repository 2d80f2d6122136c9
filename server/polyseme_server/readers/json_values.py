"""JSON as programs save it: a value on each line, one array of any length, or one object."""

import itertools
import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from polyseme_server.errors import SourceError
from polyseme_server.fields.values import is_deeper
from polyseme_server.readers.text_files import SURROGATE

_DEEPEST = 100
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SPACE = re.compile(r"[\s\ufeff]*")  # Joined files keep their byte-order marks.
_LONGEST_TOKEN = 32  # An error this near the end of what has been read may only be the cut.


def _decoder(not_finite: Callable[[str], Any]) -> json.JSONDecoder:
    def parse_float(text: str) -> float | None:
        number = float(text)
        return number if math.isfinite(number) else not_finite(text)

    return json.JSONDecoder(parse_constant=not_finite, parse_float=parse_float, strict=False)


def _refuse(text: str) -> None:
    raise SourceError(f"it holds {text:.20}, which is not a finite number; write null instead")


_NAN_AS_NULL, _NAN_REFUSED = _decoder(lambda text: None), _decoder(_refuse)
_NAN_KEPT = json.JSONDecoder(strict=False)  # It calls no Python function for each number.


def json_object(text: str) -> dict[str, Any]:
    """One object that a caller has sent."""
    try:
        value = _NAN_REFUSED.decode(text)
    except (ValueError, RecursionError) as error:
        raise SourceError(_not_json(error)) from None
    if not isinstance(value, dict):
        raise SourceError("not a JSON object")
    return _checked(value, text)


def json_values(
    pieces: Iterator[str], longest: int, *, keep_nan: bool = False
) -> Iterator[tuple[str, Any]]:
    """Each value with its place, such as `line 3`; or the items, if the text is one array.

    The text may be cut into pieces anywhere. A value has up to `longest` characters.
    """
    text = _Text(pieces, longest, _NAN_KEPT if keep_nan else _NAN_AS_NULL)
    if not text.take("["):
        while text.peek():
            place = f"line {text.line()}"
            yield place, text.value(place)
        return
    for number in itertools.count(1):
        if text.take("]"):
            break
        place = f"item {number}"
        yield place, text.value(place)
        if not text.take(",") and text.peek() != "]":
            raise SourceError(f"{place}: neither a comma nor the array's end follows it")
    if text.peek():
        raise SourceError("something follows the array; give one array, or one object on each line")


class _Text:
    """Holds little more than the value that is being parsed."""

    def __init__(self, pieces: Iterator[str], longest: int, decoder: json.JSONDecoder) -> None:
        self._pieces, self._longest, self._decoder = pieces, longest, decoder
        self._text, self._at = "", 0
        self._line, self._counted = 1, 0  # the line of that place in the text

    def line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def peek(self) -> str:
        """The next character that is not a space. Empty at the end."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def take(self, character: str) -> bool:
        is_next = self.peek() == character
        self._at += is_next
        return is_next

    def value(self, place: str) -> Any:
        """The one that starts at the character that was last peeked at."""
        try:
            value, end = self._parsed()
            start, self._at = self._at, end
            if end - start > self._longest:
                raise self._too_long()
            return _checked(value, self._text[start:end])
        except SourceError as error:
            raise SourceError(f"{place}: {error}") from None

    def _parsed(self) -> tuple[Any, int]:
        while True:
            try:
                return self._decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_cut = len(self._text) - error.pos < _LONGEST_TOKEN or "Unterm" in error.msg
                if is_cut and len(self._text) - self._at > self._longest:
                    raise self._too_long() from None
                if not (is_cut and self._read_more()):
                    stop = len(self._text[: error.pos + 1].rstrip())
                    line = self.line() + self._text.count("\n", self._at, stop)
                    raise SourceError(f"{_not_json(error)} on line {line}") from None
            except (ValueError, RecursionError) as error:
                raise SourceError(_not_json(error)) from None

    def _too_long(self) -> SourceError:
        return SourceError(f"over the limit of {self._longest >> 20} MiB")

    def _read_more(self) -> bool:
        """At least doubles what is held, so that a long value is parsed only a few times."""
        more, size = [], 0
        for piece in self._pieces:
            more.append(piece)
            size += len(piece)
            if size > len(self._text) - self._at:
                break
        if more:
            self.line()
            self._text, self._at, self._counted = "".join([self._text[self._at :], *more]), 0, 0
        return bool(more)


def _checked(value: Any, text: str) -> Any:
    if text.count("{") + text.count("[") > _DEEPEST and is_deeper(value, _DEEPEST):
        raise SourceError(f"nested more than {_DEEPEST} deep")
    if _SURROGATE_ESCAPE.search(text):  # JSON can spell half an emoji, and UTF-8 cannot.
        value = json.loads(SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
    return value


def _not_json(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "not valid JSON (nested too deeply)"
    return f"not valid JSON ({getattr(error, 'msg', 'a number is too long')})"
