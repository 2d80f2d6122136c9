"""JSON values as keys. Values that mean the same have one key, and keys sort as their values do.

A key has a tag, which says what type it is of, and hexadecimal digits. Text that can be read in
two ways has a key for each, and `schema.Field` chooses between them for the whole field.
"""

import hashlib
import struct
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, Literal, get_args

from polyseme_server.fields.dates import before_period, date_text, read_date
from polyseme_server.fields.numerals import Numeral, read_numeral
from polyseme_server.language.accents import unaccented
from polyseme_server.language.unicode import normalize

MAX_FIELDS = 1000  # different names in a space or a collection

Value = str | int | float | bool | None
Type = Literal["number", "date", "text", "boolean", "null", "object"]
# A type, for a value with one reading; one of two readings; or a sign of how text was written.
Tag = str
Key = tuple[Tag, str]

IF_POINT, IF_COMMA = "number_if_point", "number_if_comma"
IF_DAY_FIRST, IF_MONTH_FIRST = "date_if_dmy", "date_if_mdy"
POINT, COMMA, DAY_FIRST, MONTH_FIRST = "point", "comma", "dmy", "mdy"  # It has no other reading.
SPELLED = "spelled"  # Text that stands for a number, a date or a boolean, with its key as text.
ISO_DAY = "iso_day"  # Likewise for `2024-05-01`, whose spelling a facet need not look up.
MONTH = "month"  # Text such as `2024-05`, with its key among dates.
UNIT = "unit"  # The digits of a currency follow it, as they follow the key of an amount.
EMPTY = "empty"  # Text without characters, which counts as no value.
TYPES: dict[Tag, Type] = {type_: type_ for type_ in get_args(Type)} | {
    IF_POINT: "number",
    IF_COMMA: "number",
    IF_DAY_FIRST: "date",
    IF_MONTH_FIRST: "date",
    EMPTY: "null",
}  # Other tags are only signs.

AFTER_ALL = "g"  # It sorts after any digits.

NUMBER_DIGITS = 20
# So many characters of a text are in its key without case and accents. Texts that start alike for
# longer are ordered by code point.
PLAIN_CHARACTERS = 100
_KEPT_BYTES = 500  # Longer text is told apart by a hash.


def flatten(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each dotted path with each of its values. An object or an empty list gives `{}`."""
    for name, given in fields.items():
        path, waiting = prefix + name, [given]
        while waiting:
            value = waiting.pop()
            if isinstance(value, list):
                waiting += reversed(value) if value else [{}]
            elif isinstance(value, dict):
                yield path, {}
                yield from flatten(value, f"{path}.")
            else:
                yield path, value


def values_at(fields: Mapping[str, Any], name: str) -> Iterator[tuple[Any, bool]]:
    """One field's values, each with whether it is an item of a list. `name` is folded.

    Objects and empty lists are among them, as they are in `flatten`.
    """
    for spelling, given in fields.items():
        own = folded_name(spelling)
        if own == name:
            yield from _items(given) if isinstance(given, list) else [(given, False)]
        elif name.startswith(f"{own}."):
            for value, _ in _items([given]):
                if isinstance(value, dict):
                    yield from values_at(value, name[len(own) + 1 :])


def _items(values: list[Any]) -> Iterator[tuple[Any, bool]]:
    if not values:
        yield [], False
    for value in values:
        yield from _items(value) if isinstance(value, list) else [(value, True)]


def is_deeper(value: object, depth: int) -> bool:
    """Whether lists and objects are nested more than so deep."""
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(is_deeper(item, depth - 1) for item in items)


@lru_cache(maxsize=1 << 12)
def folded_name(path: str) -> str:
    """The same for all spellings of a field's name."""
    return normalize("NFC", path.strip().casefold())


@lru_cache(maxsize=1 << 12)
def name_digest(path: str) -> str:
    """Letters and digits that stand for a field, and do not reveal its name."""
    return hashlib.blake2b(folded_name(path).encode(), digest_size=8).hexdigest()


def keys_of(value: Any) -> tuple[Key, ...]:
    """For a value that `flatten` or `values_at` gives. Its readings come first."""
    if isinstance(value, (dict, list)):
        return (("object", ""),)
    if isinstance(value, str) and len(value) > PLAIN_CHARACTERS:
        return (("text", text_digits(value)),)
    return _short_keys(value)


def types_of(tags: Iterable[Tag]) -> set[Type]:
    return {TYPES[tag] for tag in tags if tag in TYPES}


def value_of(key: Key) -> Value:
    """A value that has this key. Long text comes back cut."""
    type_, digits = TYPES[key[0]], key[1]
    if type_ == "number":
        return _number_of(digits)
    if type_ == "date":
        return date_text(int(digits, 16))
    if type_ != "text":
        return bool(int(digits)) if type_ == "boolean" else None
    data = bytes.fromhex(digits).split(b"\0", 1)[-1]
    return data[:_KEPT_BYTES].decode(errors="ignore") + "…" * (len(data) > _KEPT_BYTES)


def plain_text(text: str) -> str:
    """Without case and accents."""
    return unaccented(normalize("NFC", text).casefold()).replace("\0", "")


def is_cut(digits: str) -> bool:
    """Whether a text's key may lack some of its plain text."""
    if len(digits) <= 2 * PLAIN_CHARACTERS:
        return False
    return len(bytes.fromhex(digits).partition(b"\0")[2]) > PLAIN_CHARACTERS


def text_digits(text: str) -> str:
    """Without case and accents, as a dictionary orders words, and then as it is."""
    text = normalize("NFC", text)
    plain = plain_text(text[:PLAIN_CHARACTERS])
    if plain == text:
        return text.encode().hex()
    data = text.encode()
    if len(data) > _KEPT_BYTES:
        data = data[:_KEPT_BYTES] + hashlib.blake2b(data, digest_size=16).digest()
    return f"{plain.encode().hex()}00{data.hex()}"


def number_digits(number: float) -> str:
    """The nearest float, then what a long integer differs from it by."""
    nearest = number if isinstance(number, float) else float(min(max(number, -1e308), 1e308))
    (bits,) = struct.unpack(">Q", struct.pack(">d", nearest + 0.0))  # 0 drops the sign of -0.
    bits ^= (1 << 64) - 1 if nearest < 0 else 1 << 63
    rest = min(max(number - int(nearest), -0x8000), 0x7FFF) if isinstance(number, int) else 0
    return f"{bits:016x}{rest + 0x8000:04x}"


def date_digits(moment: int) -> str:
    return f"{moment:018x}"


def _number_of(digits: str) -> Value:
    if len(digits) > NUMBER_DIGITS:
        end = bytes.fromhex(digits[NUMBER_DIGITS:]).decode()
        return end if end.isdigit() else f"{_number_of(digits[:NUMBER_DIGITS])} {end}"
    bits = int(digits[:16], 16)
    bits ^= 1 << 63 if bits >> 63 else (1 << 64) - 1
    (nearest,) = struct.unpack(">d", struct.pack(">Q", bits))
    is_whole = nearest.is_integer() and abs(nearest) <= 2**64
    return int(nearest) + int(digits[16:], 16) - 0x8000 if is_whole else nearest


@lru_cache(maxsize=1 << 14, typed=True)  # Most fields repeat their values.
def _short_keys(value: Value) -> tuple[Key, ...]:
    if isinstance(value, str):
        return _text_keys(value) if value else ((EMPTY, ""),)
    if isinstance(value, bool):
        return (("boolean", f"{value:02x}"),)
    return (("null", "") if value is None else ("number", number_digits(value)),)


def _text_keys(text: str) -> tuple[Key, ...]:
    spelled = SPELLED
    if len(text) < 16 and text.isascii() and text.isdigit() and text[0] != "0":  # as most ids are
        return ("number", number_digits(float(text))), (SPELLED, text.encode().hex())
    if text.lower() in ("true", "false"):
        keys = [*keys_of(text.lower() == "true")]
    elif numeral := read_numeral(text):
        keys = _numeral_keys(numeral, text)
    elif date := read_date(text):
        readings = [None if moment is None else date_digits(moment) for moment in date]
        keys = _readings("date", (IF_DAY_FIRST, IF_MONTH_FIRST), (DAY_FIRST, MONTH_FIRST), readings)
        if len(text) == 10 and text[4] == text[7] == "-":
            spelled = ISO_DAY
    elif moment := before_period(text):  # It stays text, since `2011-12` may be a season.
        return ("text", text_digits(text)), (MONTH, date_digits(moment))
    else:
        return (("text", text_digits(text)),)
    return *keys, (spelled, text_digits(text))


def _numeral_keys(numeral: Numeral, text: str) -> list[Key]:
    """What follows the number's digits tells `07` from `7`, and `$5` from `€5`."""
    end = (text.strip() if numeral.is_code else numeral.unit).encode().hex()
    readings = [None if number is None else number_digits(number) + end for number in numeral[:2]]
    keys = _readings("number", (IF_POINT, IF_COMMA), (POINT, COMMA), readings)
    return [*keys, (UNIT + end, "")] if numeral.unit else keys


def _readings(
    type_: Type, doubtful: tuple[Tag, Tag], signs: tuple[Tag, Tag], readings: list[str | None]
) -> list[Key]:
    """The keys of text that two conventions could read. One of them may not fit it."""
    fitting = [(sign, digits) for sign, digits in zip(signs, readings) if digits is not None]
    (sign, first), (_, second) = fitting[0], fitting[-1]
    if len(fitting) == 1:
        return [(type_, first), (sign, "")]
    return [(type_, first)] if first == second else list(zip(doubtful, (first, second)))
