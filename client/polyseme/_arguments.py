"""Python's many forms of keys and vectors. Those of NumPy and pandas are told by their methods."""

import itertools
from collections.abc import Iterable, Mapping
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
    plain = value.item() if getattr(value, "ndim", None) == 0 else value
    if isinstance(plain, float) and plain.is_integer():  # as pandas holds ids beside fractions
        is_exact = abs(plain) < (2**24 if getattr(value, "itemsize", 8) < 8 else _LARGEST_EXACT)
        plain = int(plain) if is_exact else plain
    if isinstance(plain, str):
        return plain
    if isinstance(plain, bool) or not isinstance(plain, int | UUID):
        raise invalid(field, f"a key is text or a whole number, not {value!r:.60}")
    return str(plain if isinstance(plain, UUID) else int(plain))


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
