"""Python's forms of keys, vectors and values. Those of NumPy and pandas are told by methods."""

import datetime
import itertools
import json
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, SupportsIndex
from uuid import UUID

from polyseme.errors import invalid

# A word or an id. A number stands for its digits, never for a rank.
Key = str | SupportsIndex | UUID
Keys = Key | Iterable[Key]

_LARGEST_EXACT = 2**53
_TEXT = (str, bytes)


def is_one(value: Any) -> bool:
    """Whether it is a single item, and not several."""
    if isinstance(value, _TEXT):
        return True
    return getattr(value, "__iter__", None) is None or getattr(value, "ndim", 1) == 0


def key(value: Any, field: str) -> str:
    if type(value) is str:
        return value
    item = value.item() if getattr(value, "ndim", None) == 0 else value
    if isinstance(item, float) and item.is_integer():  # as pandas holds ids beside fractions
        is_exact = abs(item) < (2**24 if getattr(value, "itemsize", 8) < 8 else _LARGEST_EXACT)
        item = int(item) if is_exact else item
    if isinstance(item, str):
        return item
    if isinstance(item, bool) or not isinstance(item, int | UUID):
        raise invalid(field, f"a key is text or a whole number, not {value!r:.60}")
    return str(item if isinstance(item, UUID) else int(item))


def keys(values: Keys, field: str) -> list[str]:
    """A lone string is one word, not its letters."""
    listed = [values] if is_one(values) else rows(values)
    return [each if type(each) is str else key(each, field) for each in listed]


def rows(values: Any) -> Iterable[Any]:
    """A DataFrame would give the names of its columns."""
    if not hasattr(values, "columns"):
        return values
    is_mixed = len(set(map(str, values.dtypes))) > 1  # One array would round long ids.
    return (values.astype(object) if is_mixed else values).to_numpy()


def records(values: Any) -> Iterable[Any]:
    """A DataFrame's rows as dicts, without their empty cells. Anything else stays as it is."""
    if not hasattr(values, "notna") or values.ndim != 2:
        return values
    pairs = zip(values.to_dict("records"), values.notna().to_numpy().tolist())
    return [dict(itertools.compress(row.items(), filled)) for row, filled in pairs]


def plain(value: Any) -> Any:
    """A field's value as JSON has it, wherever it is stored or compared."""
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Decimal):  # as databases give long ids, which a float would round
        return int(value) if value.is_finite() and value == int(value) else float(value)
    return value.tolist() if hasattr(value, "tolist") else value


def for_json(value: Any) -> Any:
    """The `default` of `json.dumps`."""
    if (converted := dict(value) if isinstance(value, Mapping) else plain(value)) is value:
        raise TypeError(f"it holds a {type(value).__name__}")
    return converted


def as_json(fields: Any, *, ensure_ascii: bool) -> str:
    """Raises ValueError, with the reason in a user's words."""
    try:
        return json.dumps(fields, allow_nan=False, ensure_ascii=ensure_ascii, default=for_json)
    except (TypeError, ValueError, RecursionError) as error:
        if str(error).startswith("Out of range float"):  # as pandas gives for an empty cell
            raise ValueError("it holds NaN or infinity; write None instead") from None
        raise ValueError(str(error)) from None


def keys_to_delete(given: Keys | None, filters: Any, field: str) -> list[str]:
    """A deletion takes keys or filters."""
    if (given is None) == (filters is None):
        raise invalid(field, f"give either {field} or filters")
    if isinstance(given, Mapping):  # A filter's field names would be taken for keys.
        raise invalid(field, f"expected {field}, not a dict; give a filter as filters=")
    return [] if given is None else keys(given, field)


def numbers(vector: Any, field: str) -> list[float]:
    """Of one vector."""
    if is_one(vector) or isinstance(vector, Mapping):
        raise invalid(field, f"expected a list of numbers, not {vector!r:.60}")
    values = vector.tolist() if hasattr(vector, "tolist") else list(rows(vector))
    if not values:
        raise invalid(field, "is empty")
    if isinstance(values[0], str) or not is_one(values[0]):
        raise invalid(field, f"expected one row of numbers, but it holds {values[0]!r:.60}")
    return values


def is_chosen(value: str | None, field: str, choice: str) -> bool:
    """For an option that is "error" by default."""
    if value not in (None, "error", choice):
        raise invalid(field, f"must be 'error' or {choice!r}, not {value!r:.60}")
    return value == choice
