"""Python arguments → parts of requests."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from polyseme import _arguments, _filters
from polyseme._arguments import Key, Keys, is_one
from polyseme.errors import invalid
from polyseme.relations import TopDimensions
from polyseme.v1 import polyseme_pb2 as pb

# A word, several, (word, weight) pairs, or weights by word.
Words = Key | Iterable[Key | tuple[Key, float]] | Mapping[Any, float]
# Running text, or words in no order.
Context = Keys
Method = str  # one of METHODS
Dimensions = Iterable[int] | TopDimensions
# Of a batch or a stream: a word, a vector, or arguments of `neighbors`.
Query = Key | Iterable[float] | Mapping[str, Any]

# The context methods' numbers in the proto's enum, by name.
METHODS: dict[str, Any] = {
    name.removeprefix("METHOD_").lower() if number else "default": number
    for name, number in pb.Method.items()
}

_BATCH_BYTES = 2 << 20  # Queries of this size fit one message.


def method(name: Method | None) -> "pb.Method":
    if name is not None and name not in METHODS:
        raise invalid("method", f"{name!r} is not one of {', '.join(METHODS)}")
    return METHODS[name or "default"]


def context(given: Context | None) -> pb.Context | None:
    if given is None:
        return None
    if isinstance(given, str):
        return pb.Context(text=given)
    return pb.Context(word_list=pb.WordList(words=_arguments.keys(given, "context")))


def subset(dimensions: Dimensions | None, name: str | None = None) -> pb.Subset | None:
    if not isinstance(name, str | None):
        reason = f"expected a stored subset's name, not {name!r:.60}; give numbers as dimensions="
        raise invalid("subset", reason)
    if isinstance(dimensions, str):
        raise invalid("dimensions", "expected a list of numbers; name a stored subset as subset=")
    if dimensions is None:
        return None if name is None else pb.Subset(name=name)
    if name is not None:
        raise invalid("subset", "give dimensions or the name of a subset, not both")
    if isinstance(dimensions, TopDimensions):
        return pb.Subset(top=dimensions.message)
    return pb.Subset(listed=pb.DimensionList(dimensions=dimensions))


def senses_version(ids: Iterable[int]) -> str:
    """The one that the ids came with, if they did."""
    versions = {getattr(id_, "senses_version", "") for id_ in ids} - {""}
    return ", ".join(sorted(versions))  # Ids of several builds match none.


def shared_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """For many queries, the first of which would use up an iterator."""
    return {name: list(v) if hasattr(v, "__next__") else v for name, v in given.items()}


def batches(
    new_request: Callable[[], Any], queries: Iterable[Any], fill: Callable[[Any, Any], None]
) -> list[Any]:
    """Requests that hold the queries in order. `fill` writes a query into its message."""
    requests, size = [new_request()], 0
    for query in [queries] if is_one(queries) else _arguments.rows(queries):
        if size > _BATCH_BYTES:
            requests.append(new_request())
            size = 0
        message = requests[-1].queries.add()
        fill(message, query)
        size += message.ByteSize()
    return requests


def options(query: Query, shared: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(query, Mapping):
        return {**shared, **query}
    return {**shared, "word" if is_one(query) else "vector": query}


def fill_query(query: pb.Query, options: Mapping[str, Any]) -> None:
    """From keyword arguments of `neighbors`. Those that are None are left unset."""
    for name, value in options.items():
        if value is None:
            continue
        match name:
            case "vector":
                _set_vector(query, value)
            case "k" | "max_rank" | "min_score" | "offset":
                setattr(query, name, value)
            case "word" | "positive":
                _add_words(query.positive, value, "positive")
            case "negative":
                _add_words(query.negative, value, "negative")
            case "group_by":
                if not isinstance(value, str):
                    raise invalid(name, f"expected the name of one field, not {value!r:.60}")
                query.group_by = value
            case "exact" | "with_fields" | "cosmul":
                if value:
                    setattr(query, name, True)
            case "unknown":
                query.guess_unknown = _arguments.is_chosen(value, name, "guess")
            case "sense":
                query.sense, query.senses_version = value, senses_version([value])
            case "filters":
                query.filters.CopyFrom(_filters.message(value))
            case "context" if isinstance(value, str):
                query.context.text = value
            case "context":
                query.context.CopyFrom(context(value) or pb.Context())
            case "method":
                query.method = method(value)
            case "subset" if isinstance(value, str) and options.get("dimensions") is None:
                query.subset.name = value
            case "dimensions" | "subset":
                chosen = subset(options.get("dimensions"), options.get("subset"))
                query.subset.CopyFrom(chosen or pb.Subset())
            case "allow":
                query.allow.CopyFrom(pb.WordList(words=_arguments.keys(value, name)))
            case "exclude":
                query.exclude.extend(_arguments.keys(value, name))
            case _:
                raise invalid(name, "is not an option of neighbors")


def _set_vector(query: pb.Query, vector: Any) -> None:
    """A float32 array goes in as its bytes, which are how the field is packed on the wire."""
    is_array = type(vector).__name__ in ("ndarray", "memmap")  # A masked one hides some values.
    if is_array and vector.ndim == 1 and vector.dtype.str == "<f4" and len(vector):
        query.MergeFromString(_vector_header(len(vector)) + vector.tobytes())
    else:
        query.vector.extend(_arguments.numbers(vector, "vector"))


@lru_cache
def _vector_header(length: int) -> bytes:
    return pb.Query(vector=[0] * length).SerializeToString()[: -4 * length]


def _add_words(messages: Any, words: Any, field: str) -> None:
    if is_one(words):
        messages.add(word=_arguments.key(words, field))
        return
    if hasattr(words, "iloc") and words.ndim == 1 and _has_named_numbers(words):
        raise invalid(field, "this Series could hold ids or weights; use .tolist() or .to_dict()")
    for item in words.items() if isinstance(words, Mapping) else _arguments.rows(words):
        if is_one(item):
            messages.add(word=_arguments.key(item, field))
        elif len(pair := list(item)) == 2:
            messages.add(word=_arguments.key(pair[0], field), weight=pair[1])
        else:
            raise invalid(field, f"expected a word or a (word, weight) pair, not {item!r:.60}")


def _has_named_numbers(series: Any) -> bool:
    return series.dtype.kind in "fiu" and series.index.dtype.kind not in "iu"
