"""Documents' fields as the engine's columns, whose keys sort as the values do.

A table has only text, so text that spells a number counts as that number too.
"""

import hashlib
import json
import re
import struct
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal

from polyseme_server.errors import NotFound, SourceError
from polyseme_server.fields.filters import Value, flatten, kind_of
from polyseme_server.readers.documents import value_text

MAX_FIELDS = 1000  # different names in a collection; as many nested ones can be filtered by

# Text as given; numbers; numbers, booleans and null as JSON; blanks and objects.
Column = Literal["text", "number", "json", "other"]
_Keys = tuple[str, list[tuple[Column, str]]]  # with the kind of the value
OBJECT, BLANK = "object", "blank"  # the keys of "other"

_LONGEST_KEY = 500  # Bytes. Longer text is told apart by a hash, and ordered by its start.
_WHOLE = "(0|[1-9][0-9]{0,18})"  # A leading zero or a twentieth digit makes a code.
_NUMERAL = re.compile(
    rf"(?P<plain>-?({_WHOLE}(\.[0-9]+)?|\.[0-9]+)([eE][-+][0-9]{{1,2}})?)"
    r"|(?P<grouped>-?[1-9][0-9]{0,2}(,[0-9]{3}){1,5}(\.[0-9]+)?)"
    rf"|(?P<comma>-?({_WHOLE}|[1-9][0-9]{{0,2}}(\.[0-9]{{3}}){{1,5}}),[0-9]{{1,2}})"
)


class Fields:
    """The dotted paths of a collection, and how many values of each kind each has been given."""

    def __init__(self, counts: Mapping[str, Mapping[str, int]]) -> None:
        # The kinds are those of filters, and "numeral" for text that spells a number.
        self.counts = {path: dict(kinds) for path, kinds in counts.items()} or {"id": {"text": 0}}
        self._numbers = {path: number for number, path in enumerate(self.counts)}
        self._nested = sum("." in path for path in self.counts)

    def column(self, path: str, column: Column) -> str:
        return f"{column}{self._numbers[path]}"

    def path(self, name: str, request_field: str) -> str:
        """In any case, unless that is ambiguous."""
        if name in self.counts:
            return name
        alike = [path for path in self.counts if path.casefold() == name.strip().casefold()]
        if len(alike) != 1:
            raise NotFound.among(request_field, "field", name, list(self.counts))
        return alike[0]

    def is_numeric(self, path: str) -> bool:
        """A title may be 1984, and a price N/A."""
        kinds = self.counts[path]
        return kinds.get("number", 0) + kinds.get("numeral", 0) > kinds.get("text", 0)

    def usual_kind(self, path: str) -> str:
        if self.is_numeric(path):
            return "number"
        kinds = self.counts[path].keys() - {"null", "numeral"}
        return max(sorted(kinds), key=self.counts[path].__getitem__, default="null")

    def add(self, id_: str, fields: dict[str, Any]) -> dict[str, list[str]]:
        """Count a document's values, and give its keys by column."""
        columns: dict[str, list[str]] = {}
        for path, value in flatten(fields := fields | {"id": id_}):
            if path not in self.counts and not self._admit(path, is_nested=path not in fields):
                continue
            kinds, number = self.counts[path], self._numbers[path]
            kind, keys = _keys(value) if isinstance(value, str | dict) else _scalar_keys(value)
            kinds[kind] = kinds.get(kind, 0) + 1
            for column, key in keys:
                columns.setdefault(f"{column}{number}", []).append(key)
        return columns

    def _admit(self, path: str, *, is_nested: bool) -> bool:
        if is_nested and self._nested >= MAX_FIELDS:
            return False  # The keys of a map are data, and may be countless.
        self._nested += "." in path
        if len(self.counts) - self._nested > MAX_FIELDS or self._nested > 2 * MAX_FIELDS:
            raise SourceError(f"the documents have over {MAX_FIELDS:,} different fields, the limit")
        self._numbers[path] = len(self.counts)
        self.counts[path] = {}
        return True


def text_key(text: str) -> str:
    data = text.encode()
    if len(data) > _LONGEST_KEY:
        data = data[:_LONGEST_KEY] + hashlib.blake2b(data, digest_size=16).digest()
    return f"x{data.hex()}"  # The letter keeps the engine from reading a number or a date.


def number_key(number: float) -> str:
    """The nearest float, then what a long integer differs from it by."""
    nearest = float(min(max(number, -1e308), 1e308)) + 0.0  # Adding 0 drops the sign of -0.
    (bits,) = struct.unpack(">Q", struct.pack(">d", nearest))
    bits ^= (1 << 64) - 1 if nearest < 0 else 1 << 63
    rest = min(max(number - int(nearest), -0x8000), 0x7FFF) if isinstance(number, int) else 0
    return f"x{bits:016x}{rest + 0x8000:04x}"


def value_of(key: str, column: Column) -> Value:
    """For the columns "text" and "json"."""
    data = bytes.fromhex(key[1:])
    if len(data) > _LONGEST_KEY:
        return data[:_LONGEST_KEY].decode(errors="ignore") + "…"
    return data.decode() if column == "text" else json.loads(data)


def spelled_number(text: str) -> int | float | None:
    if len(text) > 60 or not (found := _NUMERAL.fullmatch(text := text.strip())):
        return None
    if found["grouped"]:
        text = text.replace(",", "")
    elif found["comma"]:
        text = text.replace(".", "").replace(",", ".")
    return int(text) if text.lstrip("-").isdigit() else float(text)


def _keys(value: str | dict[str, Any]) -> _Keys:
    if isinstance(value, dict):
        return "object", [("other", OBJECT)]
    if not value:
        return "null", [("other", BLANK)]
    if (number := spelled_number(value)) is None:
        return "text", [("text", text_key(value))]
    return "numeral", [("text", text_key(value)), ("number", number_key(number))]


@lru_cache(maxsize=1 << 14, typed=True)
def _scalar_keys(value: float | None) -> _Keys:
    kind, spelled = kind_of(value), text_key(value_text(value))
    if value is not None and kind == "number":
        return kind, [("json", spelled), ("number", number_key(value))]
    return kind, [("json", spelled)]
