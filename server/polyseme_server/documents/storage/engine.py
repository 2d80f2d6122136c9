"""What Polyseme asks of tantivy. Texts arrive analysed, as terms with spaces between them.

Each answer is tantivy's for the committed documents, joined with recent.py's for the others.
"""

import copy
import json
import math
import os
import re
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import tantivy
from tantivy import Filter, Occur
from tantivy import Query as Committed

from polyseme_server.documents.storage.recent import Recent, Row, Scores, in_all, in_any
from polyseme_server.documents.text.engine_texts import GAP
from polyseme_server.errors import StoreError
from polyseme_server.fields.filters import Column, KeyFilter, Keys, evaluate
from polyseme_server.fields.values import AFTER_ALL, name_digest

SAMPLED = 32  # One document in so many is in the sample.
NO_POSITION = 0  # of a row that only lists spellings

_SAMPLE = "sample"  # a column of the values
_POSITION = "position"  # in the log
_OUTLINE = "outline"  # its position, for a long document
_PASSAGES = "passages"  # how many that has
_SPELLINGS = "spellings"
_VALUES = "values"  # a JSON object of columns, each with a list of keys
_KEY = "x"  # Before each key. It keeps the engine from reading a number or a date.
_ALL_KEYS = 2**32 - 1
_TERMS = "terms"  # the tokenizer of texts
_FEW_TERMS = 8  # A set of terms reads all their documents, where single ones can skip.
_BETWEEN_KEYS = f'","{_KEY}'
_WRITER_BYTES = 256 << 20
_MEAN_LENGTH = re.compile(r'"value": ([^,]+),\s*"description": "avgdl')  # in an explanation
_LATER = 1 - 1e-6  # Despite tantivy's rounding, a recent document loses a tie with an earlier one.
_PANIC = "PanicException"  # pyo3 does not export the class, and derives it from BaseException.

Counts = list[tuple[str, int]]  # keys, each with its number of documents


@dataclass(slots=True)
class Query:
    """The same question for both parts of an index."""

    committed: Committed
    recent: Callable[[Recent], Scores]


class Found(NamedTuple):
    """Aligned, best first."""

    positions: list[int]
    scores: list[float]
    total: int
    outlines: Mapping[int, int | None] = {}  # by position: where a long document's is


def all_of(*queries: Query) -> Query:
    """Without any, every document. The engine's own "all" would give the list of spellings too."""
    if not queries:
        return Query(Committed.exists_query(_POSITION), lambda recent: recent.where(bool))
    if len(queries) == 1:
        return queries[0]
    return Query(
        Committed.boolean_query([(Occur.Must, query.committed) for query in queries]),
        lambda recent: in_all([query.recent(recent) for query in queries]),
    )


def any_of(queries: Sequence[Query]) -> Query:
    """Scores add up."""
    if len(queries) == 1:
        return queries[0]
    parts = [(Occur.Should, query.committed) for query in queries]
    return Query(
        Committed.boolean_query(parts) if parts else Committed.empty_query(),
        lambda recent: in_any([query.recent(recent) for query in queries], 1),
    )


def best_of(queries: Sequence[Query], others: float = 0.0) -> Query:
    """Scores as the best query, plus a share of the others."""
    if len(queries) <= 1:
        return any_of(queries)
    return Query(
        Committed.disjunction_max_query([query.committed for query in queries], others),
        lambda recent: in_any([query.recent(recent) for query in queries], others),
    )


def none_of(query: Query) -> Query:
    return without(all_of(), query)


def without(query: Query, unwanted: Query) -> Query:
    def scores(recent: Recent) -> Scores:
        found, others = query.recent(recent), unwanted.recent(recent)
        return {position: found[position] for position in found.keys() - others}

    parts = [(Occur.Must, query.committed), (Occur.MustNot, unwanted.committed)]
    return Query(Committed.boolean_query(parts), scores)


def lifted(query: Query, extras: Sequence[Query]) -> Query:
    """The documents of the query, with the scores of the extras added."""

    def scores(recent: Recent) -> Scores:
        found = query.recent(recent)
        more = any_of(extras).recent(recent) if found else {}
        return {position: score + more.get(position, 0) for position, score in found.items()}

    if not extras:
        return query
    optional = [(Occur.Should, extra.committed) for extra in extras]
    return Query(Committed.boolean_query([(Occur.Must, query.committed), *optional]), scores)


def scoring(query: Query, score: float) -> Query:
    return Query(
        Committed.const_score_query(query.committed, score),
        lambda recent: dict.fromkeys(query.recent(recent), score),
    )


def within(query: Query, limit: Query | None) -> Query:
    return query if limit is None else all_of(query, scoring(limit, 0))


@cache
def _text_field(number: int) -> str:
    return f"text{number}"


@lru_cache(maxsize=1 << 12)
def column_name(field: str, tag: str) -> str:
    return f"{tag}_{name_digest(field)}"


def _is_sampled(row: Row) -> bool:
    return zlib.crc32(row.position.to_bytes(8)) % SAMPLED == 0


def _idf(frequency: int, size: int) -> float:
    return math.log((size + 1) / (frequency + 0.5))


class Engine:
    """One unchanging state of an index."""

    def __init__(self, directory: Path) -> None:
        with _failures(directory, "read"), _lockable(directory) as path:
            self._index = tantivy.Index.open(str(path))
            self._searcher = self._index.searcher()
            segments = json.loads((path / "meta.json").read_bytes())["segments"]
        self._schema = self._index.schema
        self._size = sum(segment["max_doc"] for segment in segments)  # deleted documents too
        self._mean_lengths: dict[int, float] = {}  # by field
        self.recent = Recent()

    def changed(self, rows: Sequence[Row], gone: Sequence[int]) -> "Engine":
        """With writes that are not committed."""
        new = copy.copy(self)
        new.recent = self.recent.changed(rows, gone)
        return new

    def frequency(self, field: int, term: str) -> int:
        """Deleted documents count until their segment is merged."""
        committed = self._searcher.doc_freq(_text_field(field), term)
        return committed + self.recent.frequency(field, term)

    def idf(self, frequency: int) -> float:
        """As tantivy's BM25 has it."""
        return _idf(frequency, self._size + self.recent.size)

    def has_spelling(self, spelling: str) -> bool:
        is_recent = spelling in self.recent.spellings
        return is_recent or self._searcher.doc_freq(_SPELLINGS, spelling) > 0

    def spellings(self, prefix: str, most: int | None = None) -> list[str]:
        """Those that start so, commonest first."""
        found = self._searcher.terms_with_prefix(_SPELLINGS, prefix, limit=most)
        recent = {
            each: self.recent.spellings[each] + self._searcher.doc_freq(_SPELLINGS, each)
            for each in self.recent.starting_with(prefix)
        }
        if recent:
            found = _commonest_first(dict(found) | recent)[:most]
        return [spelling for spelling, _ in found]

    def term(self, field: int, term: str, boost: float) -> Query:
        query = Committed.term_query(self._schema, _text_field(field), term, "freq")
        return self._bm25(query, field, [term], 0, boost)

    def terms(self, field: int, terms: Sequence[str]) -> Query:
        if len(terms) <= _FEW_TERMS:
            return any_of([self.term(field, term, 1) for term in terms])
        query = Committed.term_set_query(self._schema, _text_field(field), terms)
        return Query(query, lambda recent: recent.having(field, terms))

    def phrase(self, field: int, terms: Sequence[str], slop: int, boost: float) -> Query:
        query = Committed.phrase_query(self._schema, _text_field(field), list(terms), slop)
        return self._bm25(query, field, terms, slop, boost)

    def at(self, positions: Sequence[int]) -> Query:
        query = self._having_any(_POSITION, positions)
        return Query(query, lambda recent: dict.fromkeys(recent.rows.keys() & positions, 1.0))

    def with_passages(self, least: int) -> Query:
        """The long documents that have at least so many."""
        query = Committed.range_query(self._schema, _PASSAGES, tantivy.FieldType.Integer, least)
        return Query(query, lambda recent: recent.where(lambda row: row.passages >= max(least, 1)))

    def sample(self) -> Query:
        query = Committed.term_query(self._schema, f"{_VALUES}.{_SAMPLE}", _KEY, "basic")
        return Query(query, lambda recent: recent.where(_is_sampled))

    def holding(self, keys: Keys) -> Query:
        name = f"{_VALUES}.{column_name(*keys.column)}"
        if keys.among:
            query = self._having_any(name, [_KEY + key for key in keys.among])
            return _by_key(query, keys.column, set(keys.among).__contains__)
        if (keys.start, keys.stop) == ("", AFTER_ALL):
            query = Committed.exists_query(name)
        else:  # Only the parser offers a range of texts.
            query = self._index.parse_query(f"{name}:[{_KEY}{keys.start} TO {_KEY}{keys.stop}}}")
        return _by_key(query, keys.column, lambda key: keys.start <= key < keys.stop)

    def matching(self, column: Column, pattern: str) -> Query:
        """The documents with a key that a regular expression matches whole."""
        # It takes no path, but a term is its path, a zero byte, `s` for text, and then the text.
        term = rf"{column_name(*column)}\x00s{_KEY}{pattern}"
        query = Committed.regex_query(self._schema, _VALUES, term)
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
        positions: Any = self._searcher.fast_field_values(_POSITION, addresses)
        values: Any = self._searcher.fast_field_values(_OUTLINE, addresses)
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
            committed, count, order_by_field=_POSITION, order=tantivy.Order.Asc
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
        if len(counts) == size and (others := [_KEY + key for key in more.keys() - counts]):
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
        name = f"{_VALUES}.{column_name(*column)}"
        return round(self._searcher.cardinality(query.committed, name))

    def _having_any(self, field: str, values: Sequence[int | str]) -> Committed:
        """A set takes a tenth of a millisecond to prepare, even for one value."""
        if len(values) != 1:
            return Committed.term_set_query(self._schema, field, values)
        query = Committed.term_query(self._schema, field, values[0], "basic")
        return Committed.const_score_query(query, 1)

    def _counts(self, query: Committed, column: str, **options: Any) -> Counter[str]:
        terms = options | {"field": f"{_VALUES}.{column}"}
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
                committed = self._searcher.doc_freq(_text_field(field), term)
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
            self._mean_lengths[field] = next(self._explained_lengths(_text_field(field)), 1.0)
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


class EngineWriter:
    def __init__(self, index: tantivy.Index) -> None:
        terms = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
        index.register_tokenizer(_TERMS, terms.filter(Filter.custom_stopword([GAP])).build())
        # One thread keeps up with the analysis that feeds it.
        self.writer = index.writer(_WRITER_BYTES, num_threads=1)

    def add(self, rows: Iterable[Row]) -> None:
        # All are made first, or the engine's thread would have to be woken for each.
        for document in list(map(_document, rows)):
            self.writer.add_document(document)

    def delete(self, positions: Iterable[int]) -> None:
        for position in positions:
            self.writer.delete_documents_by_term(_POSITION, position)


def _document(row: Row) -> tantivy.Document:
    if row.position == NO_POSITION:
        return tantivy.Document(**{_SPELLINGS: row.spellings})
    document = tantivy.Document()
    document.add_integer(_POSITION, row.position)
    if row.outline:
        document.add_integer(_OUTLINE, row.outline)
        document.add_integer(_PASSAGES, row.passages)
    for number, text in enumerate(row.texts):
        document.add_text(_text_field(number), text)
    if row.spellings:
        document.add_text(_SPELLINGS, row.spellings)
    # Names and keys need no escaping, and an encoder takes several times as long.
    members = [
        f'"{column}":["{_KEY}{_BETWEEN_KEYS.join(keys)}"]' for column, keys in row.columns.items()
    ]
    if _is_sampled(row):
        members.append(f'"{_SAMPLE}":["{_KEY}"]')
    document.add_json(_VALUES, f"{{{','.join(members)}}}")
    return document


@contextmanager
def write_engine(directory: Path, text_fields: int) -> Iterator[EngineWriter]:
    """Add to the index in the directory, or start one."""
    schema = tantivy.SchemaBuilder()
    schema.add_integer_field(_POSITION, indexed=True, fast=True)
    for name in (_OUTLINE, _PASSAGES):
        schema.add_integer_field(name, fast=True)
    for number in range(text_fields):
        schema.add_text_field(_text_field(number), tokenizer_name=_TERMS)
    schema.add_text_field(_SPELLINGS, tokenizer_name="whitespace", index_option="basic")
    schema.add_json_field(_VALUES, fast=True, tokenizer_name="raw", index_option="basic")
    with _failures(directory, "written"):
        engine = EngineWriter(tantivy.Index(schema.build(), str(directory)))
        try:
            yield engine
            engine.writer.commit()
        finally:
            engine.writer.wait_merging_threads()


@contextmanager
def _failures(directory: Path, action: str) -> Iterator[None]:
    """tantivy reports a full disk or a missing file as a ValueError, if it does not panic."""
    try:
        yield
    except BaseException as error:
        if type(error) is ValueError or type(error).__name__ == _PANIC:
            raise StoreError(f"{directory} cannot be {action}: {error}") from error
        raise


@contextmanager
def _lockable(directory: Path) -> Iterator[Path]:
    """Even a reader makes a lock file. It has mapped all that it needs by the end of the block."""
    if os.access(directory, os.W_OK):
        yield directory
        return
    with tempfile.TemporaryDirectory(prefix="polyseme-") as links:
        for file in directory.glob("[!.]*"):
            Path(links, file.name).symlink_to(file.absolute())
        yield Path(links)
