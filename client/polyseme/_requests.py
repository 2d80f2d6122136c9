"""Python arguments → parts of requests."""

from collections.abc import Iterable, Mapping
from typing import Any

from polyseme import _filters
from polyseme.errors import invalid
from polyseme.relations import TopDimensions, word_list
from polyseme.v1 import polyseme_pb2 as pb

# A word, several, (word, weight) pairs, or weights by word.
Words = str | Iterable[str | tuple[str, float]] | Mapping[str, float]
# Running text, or words in no order.
Context = str | Iterable[str]
Method = str  # one of METHODS
Dimensions = Iterable[int] | TopDimensions

# The context methods' numbers in the proto's enum, by name.
METHODS: dict[str, Any] = {
    name.removeprefix("METHOD_").lower() if number else "default": number
    for name, number in pb.Method.items()
}


def method(name: Method | None) -> "pb.Method":
    if name is not None and name not in METHODS:
        raise invalid("method", f"{name!r} is not one of {', '.join(METHODS)}")
    return METHODS[name or "default"]


def context(given: Context | None) -> pb.Context | None:
    if given is None:
        return None
    if isinstance(given, str):
        return pb.Context(text=given)
    return pb.Context(word_list=pb.WordList(words=given))


def subset(dimensions: Dimensions | None, name: str | None = None) -> pb.Subset | None:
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


def fill_query(query: pb.Query, options: Mapping[str, Any]) -> None:
    """From keyword arguments of `neighbors`. Those that are None are left unset."""
    for name, value in options.items():
        if value is None:
            continue
        match name:
            case "word" | "positive":
                _add_words(query.positive, value)
            case "negative":
                _add_words(query.negative, value)
            case "k" | "max_rank" | "min_score" | "exact" | "with_fields":
                setattr(query, name, value)
            case "sense":
                query.sense, query.senses_version = value, senses_version([value])
            case "filters":
                query.filters.CopyFrom(_filters.message(value))
            case "vector":
                query.vector.extend(value.tolist() if hasattr(value, "tolist") else value)
                if not query.vector:
                    raise invalid("vector", "is empty")
            case "context" if isinstance(value, str):
                query.context.text = value
            case "context":
                query.context.CopyFrom(context(value) or pb.Context())
            case "method":
                query.method = method(value)
            case "subset" if options.get("dimensions") is None:
                query.subset.name = value
            case "dimensions" | "subset":
                chosen = subset(options.get("dimensions"), options.get("subset"))
                query.subset.CopyFrom(chosen or pb.Subset())
            case "allow":
                query.allow.CopyFrom(pb.WordList(words=word_list(value)))
            case "exclude":
                query.exclude.extend(word_list(value))
            case _:
                raise invalid(name, "is not an option of neighbors")


def _add_words(messages: Any, words: Words) -> None:
    if isinstance(words, str):
        messages.add(word=words)
        return
    for item in words.items() if isinstance(words, Mapping) else words:
        if isinstance(item, str):
            messages.add(word=item)
        else:
            word, weight = item
            messages.add(word=word, weight=weight)
