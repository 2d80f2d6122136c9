"""The parts of requests as a space takes them, checked against the limits."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from polyseme import METHODS
from polyseme.v1 import polyseme_pb2 as pb
from polyseme_server.api.call import Call
from polyseme_server.api.filters import read_filter
from polyseme_server.api.limits import Limits
from polyseme_server.errors import InvalidRequest, within
from polyseme_server.fields.filters import Filter
from polyseme_server.substitutes.model_method import model_method
from polyseme_server.vectors.space import contexts
from polyseme_server.vectors.space.neighbors import Query
from polyseme_server.vectors.space.queries import (
    DEFAULT_K,
    ContextInput,
    Relation,
    SubsetInput,
    TopDimensions,
)

_METHODS = {number: contexts.METHODS[name] for name, number in METHODS.items()}


def read_query(message: pb.Query, call: Call) -> Query:
    query, limits = Query(), call.limits
    query.k = min(DEFAULT_K, limits.k)
    # Most queries set one or two fields, and this visits only those.
    for field, value in message.ListFields():
        match field.name:
            case "vector":
                query.vector = np.array(value, np.float64)
            case "k":
                query.k = _checked_k(value, limits)
            case "positive":
                query.positive = _weighted_words(value, "positive", limits)
            case "negative":
                query.negative = _weighted_words(value, "negative", limits)
            case "context":
                query.context = read_context(value, "context", limits)
                query.method = read_method(message.method, call)
            case "method":
                query.method = read_method(value, call)
            case "sense":
                query.sense = value
            case "subset":
                query.subset = read_subset(value, limits)
            case "max_rank":
                query.max_rank = read_max_rank(message)
            case "allow":
                query.allow = limits.words(value.words, "list_size", "allow")
            case "exclude":
                query.exclude = limits.words(value, "list_size", "exclude")
            case "min_score":
                query.min_score = value
            case "exact":
                query.exact = value
            case "cosmul":
                query.cosmul = value
            case "filters":
                query.filter = read_filter(value)
            case "with_fields":
                query.with_fields = value
            case "guess_unknown":
                query.guess_unknown = value
            case "senses_version":
                query.senses_version = value
            case "offset":
                if value < 0:
                    raise InvalidRequest("offset", f"must not be negative, but is {value}")
                query.offset = value
            case "group_by":
                query.group_by = limits.word(value, "group_by")
    if query.offset + query.k > limits.k:
        reason = f"with k, {limits.excess('k', query.offset + query.k)}"
        raise InvalidRequest("offset", reason)
    return query


def read_k(message: Any, limits: Limits) -> int:
    return _checked_k(message.k, limits) if message.HasField("k") else min(DEFAULT_K, limits.k)


def read_optional_filter(request: Any) -> Filter | None:
    return read_filter(request.filters) if request.HasField("filters") else None


def read_max_rank(message: Any) -> int | None:
    return _positive(message.max_rank, "max_rank") if message.HasField("max_rank") else None


def read_method(number: int, call: Call) -> contexts.Method:
    if number not in _METHODS:
        raise InvalidRequest("method", f"there is no method {number}")
    if number == pb.METHOD_UNSPECIFIED and call.registry.context_model:
        return model_method(call.registry.context_model, call.before_slow_step)
    return _METHODS[number]


def read_context(message: pb.Context, field: str, limits: Limits) -> ContextInput:
    match message.WhichOneof("form"):
        case "text":
            limits.check("context_length", len(message.text), field)
            return message.text
        case "word_list":
            words = message.word_list.words[:]
            limits.check("context_length", sum(len(word) or 1 for word in words), field)
            return words
    raise InvalidRequest(field, "give text or word_list")


def read_optional_context(request: Any, limits: Limits) -> ContextInput | None:
    return read_context(request.context, "context", limits) if request.HasField("context") else None


def read_subset(message: pb.Subset, limits: Limits) -> SubsetInput:
    match message.WhichOneof("source"):
        case "listed":
            return message.listed.dimensions[:]
        case "top":
            with within("subset.top.relation"):
                return TopDimensions(read_relation(message.top.relation, limits), message.top.count)
        case "name":
            return message.name
    raise InvalidRequest("subset", "give listed, top or name")


def read_relation(message: pb.Relation, limits: Limits) -> Relation:
    match message.WhichOneof("kind"):
        case "interchangeable":
            words = limits.words(
                message.interchangeable.words[:], "set_size", "interchangeable.words"
            )
            return Relation("interchangeable", {"words": words})
        case "opposite":
            sides: dict[str, Sequence[str]] = {
                side: limits.words(
                    getattr(message.opposite, side)[:], "set_size", f"opposite.{side}"
                )
                for side in ("positive", "negative")
            }
            return Relation("opposite", sides, message.opposite.two_sided)
        case "relative":
            return read_relative(message.relative, limits)
    raise InvalidRequest("", "give interchangeable, opposite or relative")


def read_relative(message: pb.Relative, limits: Limits) -> Relation:
    concept = limits.word(message.concept, "relative.concept")
    members = limits.words(message.members[:], "set_size", "relative.members")
    return Relation("relative", {"concept": [concept], "members": members})


def _weighted_words(
    messages: Sequence[pb.WeightedWord], field: str, limits: Limits
) -> list[tuple[str, float]]:
    limits.check("set_size", len(messages), field)
    words = []
    for message in messages:
        weight = message.weight if message.HasField("weight") else 1.0
        if not 0 < weight < math.inf:
            raise InvalidRequest(field, f"a weight must be finite and above 0, not {weight:g}")
        words.append((limits.word(message.word, field), weight))
    return words


def _checked_k(k: int, limits: Limits) -> int:
    if not 0 < k <= limits.k:
        limits.check("k", _positive(k, "k"), "k")
    return k


def _positive(value: int, field: str) -> int:
    if value < 1:
        raise InvalidRequest(field, f"must be at least 1, not {value}")
    return value
