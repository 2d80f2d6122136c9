"""`polyseme.build`, `create` and `train`: the commands' options and messages, in Python."""

import dataclasses
import operator
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import grpc

from polyseme.errors import invalid, of_code
from polyseme_server.compute.parallel import as_guest
from polyseme_server.errors import AlreadyExists, Busy, StoreError, UserError
from polyseme_server.fields.dates import DATE_ORDERS
from polyseme_server.methods.metric import METRIC_NAMES
from polyseme_server.options import as_keywords

_SWITCHES = ("replace", "discard_writes", "half", "trust_pickle")
_LEAST = {"senses": 0, "seed": 0, "limit": 1, "shards": 1}
_DEFAULT_WORDS = {"senses": "auto", "keys": "auto", "limit": "all", "fields": "none"}
_CODES = {
    AlreadyExists: grpc.StatusCode.ALREADY_EXISTS,
    Busy: grpc.StatusCode.ABORTED,
    StoreError: grpc.StatusCode.FAILED_PRECONDITION,
}


def build(source: Any, path: str | os.PathLike[str], given: Mapping[str, Any]) -> None:
    """Options that are None count as left out."""
    # A program that only opens a space is spared these.
    from polyseme_server.build.from_source import build_from
    from polyseme_server.readers import ReadOptions

    names = [*_SWITCHES, *_LEAST, *_DEFAULT_WORDS, "metric", "date_order"]
    names += [field.name for field in dataclasses.fields(ReadOptions)]
    with _called_from_python("build", given, names):
        options = {name: _checked(name, val) for name, val in given.items() if val is not None}
        if isinstance(source, str | os.PathLike):
            source = os.path.expanduser(source)  # noqa: PTH111  A Path would spoil hf://.
        built = build_from(
            source,
            Path(path).expanduser(),
            options,
            replace=options.get("replace", False),
            discard_writes=options.get("discard_writes", False),
        )
    for warning in built.info["source"]["warnings"]:
        warnings.warn(warning, stacklevel=3)


def create(path: str | os.PathLike[str], dimensions: int | None, metric: str) -> None:
    from polyseme_server.build.empty_space import create_space

    with _called_from_python("create", (), ()):
        create_space(Path(path).expanduser(), dimensions, str(metric))


def train(corpus: Any, path: str | os.PathLike[str], given: Mapping[str, Any]) -> None:
    """Options that are None count as left out."""
    from polyseme_server.training.word2vec import OPTIONS, train_space

    options = {name: value for name, value in given.items() if value is not None}
    with _called_from_python("train", given, OPTIONS):
        train_space(corpus, Path(path).expanduser(), options, warnings.warn)


@contextmanager
def _called_from_python(
    function: str, given: Iterable[str], names: Sequence[str]
) -> Iterator[None]:
    """Errors are the client's, and name options as keywords."""
    if unknown := [name for name in given if name not in names]:
        raise TypeError(f"{function}() got an unexpected keyword argument {unknown[0]!r}")
    try:
        with as_guest(), as_keywords(names):
            yield
    except UserError as error:
        code = _CODES.get(type(error), grpc.StatusCode.INVALID_ARGUMENT)
        raise of_code(code, str(error), getattr(error, "field", "")) from None


def _checked(name: str, value: Any) -> Any:
    if name in _SWITCHES:
        return bool(value)
    if isinstance(value, str) and value == _DEFAULT_WORDS.get(name):
        return None
    if name in _LEAST:
        if not hasattr(value, "__index__") or value < _LEAST[name]:
            raise invalid(name, f"must be a whole number from {_LEAST[name]} up, not {value!r}")
        return operator.index(value)
    if name == "keys" and not (isinstance(value, str) and value in ("words", "ids")):
        raise invalid(name, "must be 'words' or 'ids'; pass the keys themselves as (keys, matrix)")
    if name == "metric" and value not in METRIC_NAMES:
        raise invalid(name, f"must be 'cosine', 'dot' or 'euclidean', not {value!r}")
    if name == "date_order" and value not in DATE_ORDERS:
        raise invalid(name, f"must be 'dmy' or 'mdy', not {value!r}")
    if name == "vector_column" and isinstance(value, list | tuple):
        return ",".join(map(str, value))
    if not isinstance(value, str | int | os.PathLike):
        raise invalid(name, f"expected a name or a path, not a {type(value).__name__}")
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)
