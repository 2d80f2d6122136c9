"""What Polyseme asks of tantivy. Texts arrive analysed, as terms with spaces between them."""

import json
import math
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import tantivy
from tantivy import Filter, Occur, Query

from polyseme_server.documents.text.engine_texts import GAP
from polyseme_server.errors import StoreError
from polyseme_server.fields.filters import Column, KeyFilter, Keys, evaluate
from polyseme_server.fields.values import AFTER_ALL, name_digest

SAMPLED = 32  # One document in so many is in the sample.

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
_PANIC = "PanicException"  # pyo3 does not export the class, and derives it from BaseException.

Counts = list[tuple[str, int]]  # keys, each with its number of documents
Columns = dict[tuple[str, str], list[str]]  # A plain pair is made in a tenth of a `Column`'s time.


class Found(NamedTuple):
    """Aligned, best first."""

    positions: list[int]
    scores: list[float]
    total: int
    outlines: Mapping[int, int | None] = {}  # by position: where a long document's is


def all_of(*queries: Query) -> Query:
    """Without any, every document. The engine's own "all" would give the list of spellings too."""
    return _boolean(Occur.Must, queries) if queries else Query.exists_query(_POSITION)


def any_of(queries: Sequence[Query]) -> Query:
    """Scores add up."""
    return _boolean(Occur.Should, queries) if queries else Query.empty_query()


def best_of(queries: Sequence[Query], others: float = 0.0) -> Query:
    """Scores as the best query, plus a share of the others."""
    return Query.disjunction_max_query(queries, others) if len(queries) > 1 else any_of(queries)


def none_of(query: Query) -> Query:
    return without(all_of(), query)


def without(query: Query, unwanted: Query) -> Query:
    return Query.boolean_query([(Occur.Must, query), (Occur.MustNot, unwanted)])


def lifted(query: Query, extras: Sequence[Query]) -> Query:
    """The documents of the query, with the scores of the extras added."""
    optional = [(Occur.Should, extra) for extra in extras]
    return Query.boolean_query([(Occur.Must, query), *optional]) if extras else query


def scoring(query: Query, score: float) -> Query:
    return Query.const_score_query(query, score)


def within(query: Query, limit: Query | None) -> Query:
    return query if limit is None else all_of(query, scoring(limit, 0))


def _boolean(occur: Occur, queries: Sequence[Query]) -> Query:
    return queries[0] if len(queries) == 1 else Query.boolean_query([(occur, q) for q in queries])


@cache
def _text_field(number: int) -> str:
    return f"text{number}"


@lru_cache(maxsize=1 << 12)
def _column_name(column: tuple[str, str]) -> str:
    field, tag = column
    return f"{tag}_{name_digest(field)}"


class Engine:
    """One unchanging state of an index."""

    def __init__(self, directory: Path) -> None:
        with _failures(directory, "read"), _lockable(directory) as path:
            self._index = tantivy.Index.open(str(path))
            self._searcher = self._index.searcher()
            segments = json.loads((path / "meta.json").read_bytes())["segments"]
        self._schema = self._index.schema
        self._size = sum(segment["max_doc"] for segment in segments)  # deleted documents too

    def frequency(self, field: int, term: str) -> int:
        """Deleted documents count until their segment is merged."""
        return self._searcher.doc_freq(_text_field(field), term)

    def idf(self, frequency: int) -> float:
        """As tantivy's BM25 has it."""
        return math.log((self._size + 1) / (frequency + 0.5))

    def has_spelling(self, spelling: str) -> bool:
        return self._searcher.doc_freq(_SPELLINGS, spelling) > 0

    def spellings(self, prefix: str, most: int | None = None) -> list[str]:
        """Those that start so, commonest first."""
        found = self._searcher.terms_with_prefix(_SPELLINGS, prefix, limit=most)
        return [spelling for spelling, _ in found]

    def term(self, field: int, term: str, boost: float) -> Query:
        query = Query.term_query(self._schema, _text_field(field), term, "freq")
        return Query.boost_query(query, boost)

    def terms(self, field: int, terms: Sequence[str]) -> Query:
        if len(terms) <= _FEW_TERMS:
            return any_of([self.term(field, term, 1) for term in terms])
        return Query.term_set_query(self._schema, _text_field(field), terms)

    def phrase(self, field: int, terms: Sequence[str], slop: int, boost: float) -> Query:
        query = Query.phrase_query(self._schema, _text_field(field), list(terms), slop)
        return Query.boost_query(query, boost)

    def at(self, positions: Sequence[int]) -> Query:
        return Query.term_set_query(self._schema, _POSITION, positions)

    def with_passages(self, least: int) -> Query:
        """The long documents that have at least so many."""
        return Query.range_query(self._schema, _PASSAGES, tantivy.FieldType.Integer, least, None)

    def sample(self) -> Query:
        return Query.term_query(self._schema, f"{_VALUES}.{_SAMPLE}", _KEY, "basic")

    def holding(self, keys: Keys) -> Query:
        name = f"{_VALUES}.{_column_name(keys.column)}"
        if keys.among:
            return Query.term_set_query(self._schema, name, [_KEY + key for key in keys.among])
        if (keys.start, keys.stop) == ("", AFTER_ALL):
            return Query.exists_query(name)
        # Only the parser offers a range of texts.
        return self._index.parse_query(f"{name}:[{_KEY}{keys.start} TO {_KEY}{keys.stop}}}")

    def matching(self, column: Column, pattern: str) -> Query:
        """The documents with a key that a regular expression matches whole."""
        # It takes no path, but a term is its path, a zero byte, `s` for text, and then the text.
        term = rf"{_column_name(column)}\x00s{_KEY}{pattern}"
        return Query.regex_query(self._schema, _VALUES, term)

    def passing(self, tree: KeyFilter) -> Query:
        return evaluate(
            tree, self.holding, lambda parts: all_of(*parts), lambda p: any_of([*p]), none_of
        )

    def in_use(self, columns: Sequence[Column], gone: Sequence[int] = ()) -> list[Column]:
        """Those that some document has a key in, other than the ones at these positions."""
        others = none_of(self.at(gone)) if gone else None
        return [each for each in columns if self.count(within(self.holding(Keys(each)), others))]

    def best(self, query: Query, count: int) -> Found:
        result: Any = self._searcher.search(query, count)
        hits = result.hits
        addresses = [address for _, address in hits]
        positions: Any = self._searcher.fast_field_values(_POSITION, addresses)
        outlines: Any = self._searcher.fast_field_values(_OUTLINE, addresses)
        scores = [score for score, _ in hits]
        return Found(positions, scores, result.count, dict(zip(positions, outlines)))

    def earliest(self, query: Query, count: int) -> Found:
        result: Any = self._searcher.search(
            query, count, order_by_field=_POSITION, order=tantivy.Order.Asc
        )
        positions = [position for position, _ in result.hits]
        return Found(positions, [0.0] * len(positions), result.count)

    def count(self, query: Query) -> int:
        return self.earliest(query, 1).total

    def commonest(self, query: Query, column: Column, size: int) -> Counts:
        """Keys of a column, each with how many of the query's documents have it."""
        # A key that is rare in each segment may be the commonest of all, so each reports every key.
        return self._counts(query, column, {"size": size, "segment_size": _ALL_KEYS})

    def outermost(self, query: Query, column: Column, size: int, falling: bool) -> Counts:
        """Likewise, but the first keys in rising or falling order."""
        order = {"_key": "desc" if falling else "asc"}
        return self._counts(query, column, {"size": size, "segment_size": size, "order": order})

    def estimate_keys(self, query: Query, column: Column) -> int:
        """About how many different keys of a column the query's documents have."""
        return round(self._searcher.cardinality(query, f"{_VALUES}.{_column_name(column)}"))

    def _counts(self, query: Query, column: Column, options: dict[str, Any]) -> Counts:
        terms = options | {"field": f"{_VALUES}.{_column_name(column)}"}
        buckets = self._searcher.aggregate(query, {"keys": {"terms": terms}})["keys"]["buckets"]
        return [(bucket["key"][1:], bucket["doc_count"]) for bucket in buckets]


class Row(NamedTuple):
    """A document as the engine takes it. A short one has 0 for the last two."""

    position: int
    texts: Sequence[str]
    spellings: str
    columns: Columns
    outline: int
    passages: int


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

    def add_spellings(self, spellings: str) -> None:
        self.writer.add_document(tantivy.Document(**{_SPELLINGS: spellings}))

    def delete(self, positions: Iterable[int]) -> None:
        for position in positions:
            self.writer.delete_documents_by_term(_POSITION, position)


def _document(row: Row) -> tantivy.Document:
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
        f'"{_column_name(column)}":["{_KEY}{_BETWEEN_KEYS.join(keys)}"]'
        for column, keys in row.columns.items()
    ]
    if zlib.crc32(row.position.to_bytes(8)) % SAMPLED == 0:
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
