"""JSON objects: one alone, one on each line, or an array of any length."""

import itertools
import json
import math
import re
from collections.abc import Iterator
from typing import IO, Any

from polyseme_server.errors import SourceError
from polyseme_server.readers.text_files import SURROGATE, decoded, wrong_encoding

Placed = tuple[int, dict[str, Any]]  # with its line, or its place in an array

_DEEPEST = 100
_READ_AHEAD = 1 << 20  # characters
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_OPENING = re.compile(r"[\s\ufeff]*\[\s*(\])?")
_AFTER_ITEM = re.compile(r"\s*(?:(,?\s*\])|,\s*(?=\S))")
# NaN and infinity are missing values.
_JSON = json.JSONDecoder(
    parse_constant=lambda name: None,
    parse_float=lambda text: number if math.isfinite(number := float(text)) else None,
    strict=False,
)


def json_object(text: str) -> dict[str, Any]:
    try:
        return _checked(_JSON.decode(text), text)
    except (ValueError, RecursionError) as error:
        raise _not_json(error) from None


def json_lines(lines: Iterator[str]) -> Iterator[Placed]:
    advice = "give one whole object on each line, or one array of objects"
    for number, line in enumerate(lines, 1):
        if line := line.strip().removeprefix("\ufeff"):  # Joined files keep their marks.
            try:
                yield number, json_object(line)
            except SourceError as error:
                raise SourceError(f"line {number}: {error}; {advice}") from None


def json_array(stream: IO[bytes], encoding: str, longest: int) -> Iterator[Placed]:
    """Holds one object, of up to `longest` characters, at a time."""
    file, lines = decoded(stream, encoding, newline=""), 1

    def read(count: int) -> str:
        nonlocal lines
        try:
            text = file.read(count)
        except UnicodeError as error:
            raise wrong_encoding(lines, encoding) from error
        if undecoded := SURROGATE.search(text):
            raise wrong_encoding(lines + text.count("\n", 0, undecoded.start()), encoding)
        lines += text.count("\n")
        return text

    text = read(_READ_AHEAD)
    if not (joint := _OPENING.match(text)):
        raise wrong_encoding(1, encoding)
    at = joint.end()
    for number in itertools.count(1):
        if joint[1]:
            break
        while True:
            try:
                value, end = _JSON.raw_decode(text, at)
                if after := _AFTER_ITEM.match(text, end):
                    yield number, _checked(value, text[at:end])
                    joint, at = after, after.end()
                    break
                fault = SourceError("neither a comma nor the array's end follows it")
            except (ValueError, RecursionError) as error:
                fault = _not_json(error)
            except SourceError as error:
                raise SourceError(f"document {number}: {error}") from None
            if len(text) - at > longest:
                fault = SourceError(f"{fault}, or is over the limit of {longest >> 20} MiB")
            if len(text) - at > longest or not (more := read(max(_READ_AHEAD, len(text) - at))):
                raise SourceError(f"document {number}: {fault}")
            text, at = text[at:] + more, 0
    if (text[at:] + read(_READ_AHEAD)).strip():
        raise SourceError("something follows the array; give one array, or one object on each line")


def _checked(value: Any, text: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise SourceError("not a JSON object")
    if text.count("{") + text.count("[") > _DEEPEST and _is_deep(value):
        raise SourceError(f"nested more than {_DEEPEST} deep")
    if _SURROGATE_ESCAPE.search(text):  # JSON can spell half an emoji, and UTF-8 cannot.
        value = json.loads(SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
    return value


def _is_deep(value: Any) -> bool:
    level = [value]
    for _ in range(_DEEPEST):
        items = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for some in items for item in some if isinstance(item, dict | list)]
    return bool(level)


def _not_json(error: Exception) -> SourceError:
    return SourceError(f"not valid JSON ({getattr(error, 'msg', 'a value is too large')})")
