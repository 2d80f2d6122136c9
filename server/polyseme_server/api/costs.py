"""Estimates of what a request will take, to refuse it before the work.

They cover the work in which limits multiply. The rates were measured on one core with 343,000
vectors of 300 dimensions, and rounded. What they miss, the server's deadline stops.
"""

from polyseme_server.fields.filters import Filter, count_leaves, may_reread
from polyseme_server.substitutes.answer import Question
from polyseme_server.vectors.space.neighbors import Query
from polyseme_server.vectors.space.paging import EXACT_AFTER
from polyseme_server.vectors.space.queries import (
    ContextInput,
    Relation,
    SubsetInput,
    TopDimensions,
)
from polyseme_server.vectors.space.space import Space

_SCANNED_VALUE = 0.08e-9  # seconds
_COSMUL_SCANS = 10  # It reads whole floats, and then takes about a scan's time for each word.
_RESULT = 3e-6
_CONDITION_OF_AN_ENTRY = 0.3e-9
_CONDITION_OF_A_DOCUMENT = 1e-8
_REREAD_RECORD = 4e-6  # for a filter that keys do not settle. At worst every record is read.
_REREAD_CONDITION = 2e-6
_CONTEXT_CHARACTER = 1e-6 / 300  # for each dimension, and each word that is read in the context
_SUBSTITUTES = 0.002
_MODEL_PASS = 0.02  # of a full masked language model
_QUERY_VALUE_BYTES = 24  # A query word's vector is copied, and widened to float64.
_PLAN_BYTES = 1500  # besides its vector


def query_seconds(space: Space, query: Query) -> float:
    """Without its filter, which a batch's queries may share."""
    seconds = query.most_hits * _RESULT
    if query.context is not None:
        seconds += reading_seconds(space, query.context, len(query.positive) + len(query.negative))
    if query.cosmul:
        words = len(query.positive) + len(query.negative)
        return seconds + scan_seconds(space, query.max_rank, space.width) * (_COSMUL_SCANS + words)
    is_deep = query.offset > 0 and query.offset + query.k > EXACT_AFTER
    if query.exact or is_deep or not isinstance(query.subset, str | None):
        rows = query.max_rank if query.allow is None else len(query.allow)
        seconds += scan_seconds(space, rows, _width(space, query.subset))
    return seconds


def query_bytes(space: Space, query: Query) -> int:
    """While it is planned."""
    words = len(query.positive) + len(query.negative)
    return words * space.width * _QUERY_VALUE_BYTES + subset_bytes(space, query.subset)


def plan_bytes(space: Space) -> int:
    return _PLAN_BYTES + 8 * space.width


def scan_seconds(space: Space, rows: int | None, width: int) -> float:
    values = min(rows or space.size, space.size) * width
    return values * _SCANNED_VALUE / space.build.built.side_by_side


def reading_seconds(space: Space, context: ContextInput, words: int) -> float:
    characters = len(context) if isinstance(context, str) else sum(len(w) + 1 for w in context)
    return words * characters * space.width * _CONTEXT_CHARACTER


def substitutes_seconds(questions: list[Question], has_full_model: bool) -> float:
    each = _SUBSTITUTES + has_full_model * _MODEL_PASS
    return sum(each + 10 * question.k * _RESULT for question in questions)


def filter_seconds(space: Space, tree: Filter | None) -> float:
    if tree is None:
        return 0
    return space.size * (count_leaves(tree) * _CONDITION_OF_AN_ENTRY + _reread_seconds(tree))


def document_filter_seconds(documents: int, tree: Filter) -> float:
    return documents * (count_leaves(tree) * _CONDITION_OF_A_DOCUMENT + _reread_seconds(tree))


def subset_bytes(space: Space, subset: SubsetInput | None) -> int:
    return relation_bytes(space, subset.relation) if isinstance(subset, TopDimensions) else 0


def relation_bytes(space: Space, relation: Relation) -> int:
    """Its sets are summarised one at a time, from float32 copies."""
    return max(map(len, relation.sets.values())) * space.width * 4


def _reread_seconds(tree: Filter) -> float:
    return _REREAD_RECORD + count_leaves(tree) * _REREAD_CONDITION if may_reread(tree) else 0


def _width(space: Space, subset: SubsetInput | None) -> int:
    if isinstance(subset, str | None):
        return space.width
    return min(subset.amount if isinstance(subset, TopDimensions) else len(subset), space.width)
