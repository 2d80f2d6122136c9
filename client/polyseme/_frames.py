"""Results as DataFrames. pandas is needed only by those who ask for one."""

from collections.abc import Mapping, Sequence
from typing import Any


def frame(rows: Sequence[Any], columns: Sequence[str]) -> Any:
    """From tuples, or from dicts that may have further columns."""
    import pandas as pd

    are_dicts = rows and isinstance(rows[0], dict)
    return pd.DataFrame(rows, columns=None if are_dicts else list(columns))


def with_fields(row: dict[str, Any], fields: Mapping[str, Any], *taken: str) -> dict[str, Any]:
    """A field that is named like one of our columns becomes `fields.NAME`."""
    return row | {
        f"fields.{name}" if name in row or name in taken else name: value
        for name, value in fields.items()
    }
