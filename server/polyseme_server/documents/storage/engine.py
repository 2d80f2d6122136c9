"""What Polyseme asks of tantivy. Texts arrive analysed, as terms with spaces between them.

Each answer is tantivy's for the committed documents, joined with recent.py's for the others.
"""

import copy
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tantivy
from tantivy import Query as Committed

from polyseme_server.documents.storage.engine_files import (
    KEY,
    OUTLINE,
    PASSAGES,
    POSITION,
    SAMPLE,
    SPELLINGS,
    VALUES,
    column_name,
    is_sampled,
    open_index,
    text_field,
)
from polyseme_server.documents.storage.queries import (
    Query,
    all_of,
    any_of,
    none_of,
    within,
    without,
)
from polyseme_server.documents.storage.recent import Recent, Row, Scores
from polyseme_server.fields.filters import Column, KeyFilter, Keys, evaluate
from polyseme_server.fields.values import AFTER_ALL

_ALL_KEYS = 2**32 - 1
_FEW_TERMS = 8  # A set of terms reads all their documents, where single ones can skip.
_MEAN_LENGTH = re.compile(r'"value": ([^,]+),\s*"description": "avgdl')  # in an explanation
_LATER = 1 - 1e-6  # Despite tantivy's rounding, a recent document loses a tie with an earlier one.

Counts = list[tuple[str, int]]  # keys, each with its number of documents


class Found(NamedTuple):
    """Aligned, best first."""

    positions: list[int]
    scores: list[float]
    total: int
    outlines: Mapping[int, int | None] = {}  # by position: where a long document's is


def _idf(frequency: int, size: int) -> float:
    return math.log((size + 1) / (frequency + 0.5))


class Engine:
    """One unchanging state of an index."""

    def __init__(self, directory: Path) -> None:
        self._index, self._searcher, self._size = open_index(directory)
        self._schema = self._index.schema
        self._mean_lengths: dict[int, float] = {}  # by field
        self.recent = Recent()

    def changed(self, rows: Sequence[Row], gone: Sequence[int]) -> "Engine":
        """With writes that are not committed."""
        new = copy.copy(self)
        new.recent = self.recent.changed(rows, gone)
        return new

    def frequency(self, field: int, term: str) -> int:
        """Deleted documents count until their segment is merged."""
        committed = self._searcher.doc_freq(text_field(field), term)
        return committed + self.recent.frequency(field, term)

    def idf(self, frequency: int) -> float:
        """As tantivy's BM25 has it."""
        return _idf(frequency, self._size + self.recent.size)

    def has_spelling(self, spelling: str) -> bool:
        is_recent = spelling in self.recent.spellings
        return is_recent or self._searcher.doc_freq(SPELLINGS, spelling) > 0

    def spellings(self, prefix: str, most: int | None = None) -> list[str]:
        """Those that start so, commonest first."""
        found = self._searcher.terms_with_prefix(SPELLINGS, prefix, limit=most)
        recent = {
            each: self.recent.spellings[each] + self._searcher.doc_freq(SPELLINGS, each)
            for each in self.recent.starting_with(prefix)
        }
        if recent:
            found = _commonest_first(dict(found) | recent)[:most]
        return [spelling for spelling, _ in found]

    def term(self, field: int, term: str, boost: float) -> Query:
        query = Committed.term_query(self._schema, text_field(field), term, "freq")
        return self._bm25(query, field, [term], 0, boost)

    def terms(self, field: int, terms: Sequence[str]) -> Query:
        if len(terms) <= _FEW_TERMS:
            return any_of([self.term(field, term, 1) for term in terms])
        query = Committed.term_set_query(self._schema, text_field(field), terms)
        return Query(query, lambda recent: recent.having(field, terms))

    def phrase(self, field: int, terms: Sequence[str], slop: int, boost: float) -> Query:
        query = Committed.phrase_query(self._schema, text_field(field), list(terms), slop)
        return self._bm25(query, field, terms, slop, boost)

    def at(self, positions: Sequence[int]) -> Query:
        query = self._having_any(POSITION, positions)
        return Query(query, lambda recent: dict.fromkeys(recent.rows.keys() & positions, 1.0))

    def with_passages(self, least: int) -> Query:
        """The long documents that have at least so many."""
        query = Committed.range_query(self._schema, PASSAGES, tantivy.FieldType.Integer, least)
        return Query(query, lambda recent: recent.where(lambda row: row.passages >= max(least, 1)))

    def sample(self) -> Query:
        query = Committed.term_query(self._schema, f"{VALUES}.{SAMPLE}", KEY, "basic")
        return Query(query, lambda recent: recent.where(is_sampled))

    def holding(self, keys: Keys) -> Query:
        name = f"{VALUES}.{column_name(*keys.column)}"
        if keys.among:
            query = self._having_any(name, [KEY + key for key in keys.among])
            return _by_key(query, keys.column, set(keys.among).__contains__)
        if (keys.start, keys.stop) == ("", AFTER_ALL):
            query = Committed.exists_query(name)
        else:  # Only the parser offers a range of texts.
            query = self._index.parse_query(f"{name}:[{KEY}{keys.start} TO {KEY}{keys.stop}}}")
        return _by_key(query, keys.column, lambda key: keys.start <= key < keys.stop)

    def matching(self, column: Column, pattern: str) -> Query:
        """The documents with a key that a regular expression matches whole."""
        # It takes no path, but a term is its path, a zero byte, `s` for text, and then the text.
        term = rf"{column_name(*column)}\x00s{KEY}{pattern}"
        query = Committed.regex_query(self._schema, VALUES, term)
        return _by_key(query, column, lambda key: re.fullmatch(pattern, key))

    def passing(self, tree: KeyFilter) -> Query:
        return evaluate(
            tree, self.holding, lambda parts: all_of(*parts), lambda p: any_of([*p]), none_of
        )

    def in_use(self, columns: Sequence[Column], gone: Sequence[int] = ()) -> list[Column]:
        """Those that some document has a key in, other than the ones at these positions."""
        others = none_of(self.at(gone)) if gone else None
        return [each for each in columns if self.count(within(self.holding(Keys(each)), others))]

    def best(self, query: Query, count: int) -> Found:
        committed, recent = self._parts(query)
        result: Any = self._searcher.search(committed, count)
        hits = result.hits
        addresses = [address for _, address in hits]
        positions: Any = self._searcher.fast_field_values(POSITION, addresses)
        values: Any = self._searcher.fast_field_values(OUTLINE, addresses)
        scores, outlines = [score for score, _ in hits], dict(zip(positions, values))
        if recent:
            pairs = [*zip(positions, scores), *((at, recent[at] * _LATER) for at in sorted(recent))]
            best = dict(sorted(pairs, key=lambda pair: -pair[1])[:count])
            positions, scores = [*best], [*best.values()]
            outlines |= {at: self.recent.rows[at].outline or None for at in recent}
        return Found(positions, scores, result.count + len(recent), outlines)

    def earliest(self, query: Query, count: int) -> Found:
        committed, recent = self._parts(query)
        result: Any = self._searcher.search(
            committed, count, order_by_field=POSITION, order=tantivy.Order.Asc
        )
        positions = [*(position for position, _ in result.hits), *sorted(recent)][:count]
        return Found(positions, [0.0] * len(positions), result.count + len(recent))

    def count(self, query: Query) -> int:
        return self.earliest(query, 1).total

    def commonest(self, query: Query, column: Column, size: int) -> Counts:
        """Keys of a column, each with how many of the query's documents have it."""
        committed, recent = self._parts(query)
        name = column_name(*column)
        # A key that is rare in each segment may be the commonest of all, so each reports every key.
        counts = self._counts(committed, name, size=size, segment_size=_ALL_KEYS)
        more = self.recent.key_counts(recent, name)
        if len(counts) == size and (others := [KEY + key for key in more.keys() - counts]):
            counts += self._counts(committed, name, size=len(others), include=others)
        return _commonest_first(counts + more)[:size]

    def outermost(self, query: Query, column: Column, size: int, falling: bool) -> Counts:
        """Likewise, but the first keys in rising or falling order."""
        committed, recent = self._parts(query)
        name, order = column_name(*column), {"_key": "desc" if falling else "asc"}
        counts = self._counts(committed, name, size=size, segment_size=size, order=order)
        counts.update(self.recent.key_counts(recent, name))
        return sorted(counts.items(), reverse=falling)[:size]

    def estimate_keys(self, query: Query, column: Column) -> int:
        """About how many different keys of a column the query's documents have."""
        name = f"{VALUES}.{column_name(*column)}"
        return round(self._searcher.cardinality(query.committed, name))

    def _having_any(self, field: str, values: Sequence[int | str]) -> Committed:
        """A set takes a tenth of a millisecond to prepare, even for one value."""
        if len(values) != 1:
            return Committed.term_set_query(self._schema, field, values)
        query = Committed.term_query(self._schema, field, values[0], "basic")
        return Committed.const_score_query(query, 1)

    def _counts(self, query: Committed, column: str, **options: Any) -> Counter[str]:
        terms = options | {"field": f"{VALUES}.{column}"}
        buckets = self._searcher.aggregate(query, {"keys": {"terms": terms}})["keys"]["buckets"]
        return Counter({bucket["key"][1:]: bucket["doc_count"] for bucket in buckets})

    def _parts(self, query: Query) -> tuple[Committed, Scores]:
        """What to ask tantivy, and the recent documents that match."""
        recent = query.recent(self.recent) if self.recent.rows else {}
        if self.recent.hidden:
            query = without(query, self.at(self.recent.hidden))
        return query.committed, recent

    def _bm25(
        self, query: Committed, field: int, terms: Sequence[str], slop: int, boost: float
    ) -> Query:
        """Both parts go by the idf in the whole index, and by the committed mean length."""
        weight, is_possible = 0.0, bool(self.recent.size)
        if is_possible:
            committed_idf = 0.0
            for term in terms:
                committed = self._searcher.doc_freq(text_field(field), term)
                recent = self.recent.frequency(field, term)
                committed_idf += _idf(committed, self._size)
                weight += boost * self.idf(committed + recent)
                is_possible &= recent > 0
            boost = weight / committed_idf

        def scores(recent: Recent) -> Scores:
            counts = recent.occurrences(field, terms, slop) if is_possible else {}
            return recent.bm25(field, counts, weight, self._mean_length(field)) if counts else {}

        return Query(Committed.boost_query(query, boost), scores)

    def _mean_length(self, field: int) -> float:
        """tantivy tells it only when it explains a score."""
        if field not in self._mean_lengths:
            self._mean_lengths[field] = next(self._explained_lengths(text_field(field)), 1.0)
        return self._mean_lengths[field]

    def _explained_lengths(self, field: str) -> Iterator[float]:
        for prefix in ("q", ""):  # Any term serves, and few are listed quicker than all.
            for term, _ in self._searcher.terms_with_prefix(field, prefix, limit=100):
                query = Committed.term_query(self._schema, field, term, "freq")
                for _, address in self._searcher.search(query, 1, count=False).hits:
                    explanation = query.explain(self._searcher, address).to_json()
                    yield from map(float, _MEAN_LENGTH.findall(explanation))


def _by_key(query: Committed, column: Column, passes: Callable[[str], object]) -> Query:
    """With the recent documents that have a key which passes."""

    def has_key(row: Row) -> bool:
        return any(map(passes, row.columns.get(name, ())))

    name = column_name(*column)
    return Query(query, lambda recent: recent.where(has_key))


def _commonest_first(counts: Mapping[str, int]) -> Counts:
    return sorted(sorted(counts.items()), key=lambda pair: -pair[1])
