"""Documents → the files of a collection's next version, or a small write to its log."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

from polyseme_server.documents.hashes import Hasher, hasher
from polyseme_server.documents.passages import Place, cut_document
from polyseme_server.documents.storage import frequencies
from polyseme_server.documents.storage.collection import (
    Collection,
    Settings,
    StoredDocument,
    parsed,
    read_document,
)
from polyseme_server.documents.storage.engine_files import NO_POSITION, write_engine
from polyseme_server.documents.storage.layout import CHUNKS, FREQUENCIES, INDEX, LAYOUT, VECTORS
from polyseme_server.documents.storage.notes import note
from polyseme_server.documents.storage.outlines import passage_texts, write_outline
from polyseme_server.documents.storage.queries import all_of
from polyseme_server.documents.storage.recent import Row
from polyseme_server.documents.storage.record_vectors import encoded_places
from polyseme_server.documents.storage.values import FieldCounter
from polyseme_server.documents.text import languages
from polyseme_server.documents.text.analyzer import analysis_version, analyzer
from polyseme_server.documents.text.engine_texts import (
    BETWEEN_ITEMS,
    EngineTexts,
    arranged,
    shared_texts,
)
from polyseme_server.errors import SourceError, quoted
from polyseme_server.fields.schema import InUse
from polyseme_server.progress import progress
from polyseme_server.readers.documents import field_text, text_value
from polyseme_server.storage.files import sync
from polyseme_server.storage.log import Batch, Log, Record
from polyseme_server.storage.publish import Draft

_COMMON_WORDS = 100
_LEAST_INDEXED = 10_000  # Fewer vectors load in a fraction of a second, and scan in a millisecond.
_LEAST_BULK = 5000  # documents, among which one more for their spellings moves no score
_SPELLED_DOCUMENTS = 32  # One in so many shows which spellings are common.
_LEAST_COMPILED = 16 << 20  # bytes of documents, which repay the half second in which numba loads
_BLOCK_BYTES = 256 << 10  # of documents that are analysed together
# Each search goes through the recent documents, and BM25's mean length leaves them out.
_MOST_RECENT, _MOST_RECENT_BYTES = 100, 2 << 20
_RECENT_SHARE = 0.02  # of the documents, and of the log


def write_collection(draft: Draft, settings: Settings, records: Iterable[Record]) -> None:
    """Their ids differ. The draft holds the models' files already, if there are any."""
    (draft.directory / INDEX).mkdir()
    log, positions = draft.start_log(records)
    draft.info |= _describe(settings, log, positions)
    draft.info |= {
        "settings": dataclasses.asdict(settings),
        "analysis": analysis_version(),
        "layout": LAYOUT,
        "language": draft.info["best_language"],
        "documents": len(positions),
        "long_documents": 0,
        "passages": 0,  # of those
        "most_passages": 0,  # that one of them has had
        "wasted_bytes": 0,
        "api_writes": 0,
        "vectors": None,
        "recent_vectors": 0,
        "former_fields": [],
    }
    rows = _Rows(draft.info, settings, FieldCounter({}, list), len(positions), log.end().position)
    bar = progress("Indexing", len(positions), " documents")
    with bar, log.writing() as writer, writer.batch() as batch:
        _commit(draft, settings, rows.of(log.positioned_records(), batch, bar.update), [])
    _end_log(draft, batch)
    if rows.is_bulk:
        (draft.directory / CHUNKS).write_bytes(rows.texts.listing().encode())
        sync(draft.directory / CHUNKS)
    _sample_terms(draft, settings, log, positions, rows.hasher)
    if draft.info["recent_vectors"] >= _LEAST_INDEXED:
        from polyseme_server.documents.storage.embeddings import write_vectors  # needs FAISS

        is_own = bool(settings.vector_dimensions)
        index = write_vectors(draft.directory / VECTORS, log, positions, is_own=is_own)
        draft.info |= {
            "vectors": {"index": index, "log_end": draft.log["end"]},
            "recent_vectors": 0,
        }


def is_small(old: Collection, records: Sequence[Record]) -> bool:
    """Whether a write can wait for the commit that a later one makes."""
    recent, indexed = old.engine.recent, old.indexed_end.position
    count = recent.size + len(recent.hidden) + len(records)
    size = old.log.end().position - indexed + sum(len(record.fields) for record in records)
    are_few = count <= min(_MOST_RECENT, _RECENT_SHARE * old.info["documents"])
    return are_few and size <= min(_MOST_RECENT_BYTES, _RECENT_SHARE * indexed)


def append_changes(old: Collection, records: Sequence[Record]) -> tuple[int, dict[str, Any]]:
    """For a small write. Gives how many of the ids were there before, and the new facts."""
    info = dict(old.info)
    with old.log.writing() as writer, writer.batch() as batch:
        blocks, gone, _ = _add_changes(old, records, batch, info)
        rows = [row for block in blocks for row in block]
        batch.add(note(old.info, info, rows, gone))
    return len(gone), info


def write_changes(draft: Draft, old: Collection, records: Sequence[Record]) -> int:
    """With the small writes before them. Gives how many of their ids were there before."""
    draft.info |= old.info
    draft.log = {"name": old.log.path.name}
    draft.link(old.folder, old.folder.files)
    recent = old.engine.recent
    with old.log.writing() as writer, writer.batch(is_held=True) as batch:
        blocks, gone, positions = _add_changes(old, records, batch, draft.info)
        _commit(draft, old.settings, chain([[*recent.rows.values()]], blocks), recent.hidden + gone)
    _end_log(draft, batch)
    if draft.info["documents"] > 2 * old.info["described_at"]:
        # A collection that starts small shows its language as it grows.
        positions = old.engine.earliest(all_of(), old.info["documents"] + 1).positions + positions
        draft.info |= _describe(old.settings, old.log, positions)
        _sample_terms(draft, old.settings, old.log, positions, old.hasher)
    return len(gone)


def _add_changes(
    old: Collection, records: Sequence[Record], batch: Batch, info: dict[str, Any]
) -> tuple[Iterator[list[Row]], list[int], list[int]]:
    """Their ids differ. Gives rows, and the positions of the documents that go and that come.

    The batch and `info` are complete once the rows have been read.
    """
    existing = old.positions([record.key for record in records])
    added = {batch.add(record): record for record in records if record.fields}
    deleted = [batch.add(each) for each in records if not each.fields and each.key in existing]
    gone = list(existing.values())
    outlines = old.outlines(gone).values()
    info["documents"] += len(added) - len(gone)
    info["long_documents"] -= len(outlines)
    info["passages"] -= sum(each.passage_count for each in outlines)
    info["wasted_bytes"] += sum(map(old.log.size, gone)) + sum(each.size() for each in outlines)
    info["api_writes"] += len(added) + len(deleted)
    in_use: InUse = partial(old.engine.in_use, gone=gone)
    fields = FieldCounter(info["fields"], in_use if info["wasted_bytes"] else list)
    rows = _Rows(info, old.settings, fields, len(added), batch.position - old.log.end().position)
    return rows.of(added.items(), batch), gone, list(added)


def _commit(draft: Draft, settings: Settings, blocks: Iterable[list[Row]], gone: list[int]) -> None:
    draft.synced.add(INDEX)
    with write_engine(draft.directory / INDEX, len(settings.text_fields)) as engine:
        for rows in blocks:
            engine.add(rows)
        engine.delete(gone)


def _end_log(draft: Draft, batch: Batch) -> None:
    draft.log["end"] = batch.end
    draft.info["log_bytes"] = batch.position


def _describe(settings: Settings, log: Log, positions: list[int]) -> dict[str, object]:
    step = len(positions) // languages.SAMPLE_TEXTS + 1
    sample = (read_document(log, position) for position in positions[::step])
    texts = [" ".join(text[:1000] for text in settings.texts(record)) for record in sample]
    words = Counter(word for text in texts for word in text.lower().split() if word.isalpha())
    return {
        "best_language": settings.language or languages.recognise(texts),
        # A space that lacks these is of another language.
        "common_words": " ".join(word[:30] for word, _ in words.most_common(_COMMON_WORDS)),
        "described_at": len(positions),
    }


def _sample_terms(
    draft: Draft, settings: Settings, log: Log, positions: list[int], hashes: Hasher
) -> None:
    step = len(positions) // frequencies.SAMPLE_SIZE + 1
    texts = (settings.opening(read_document(log, position)) for position in positions[::step])
    frequencies.write_frequencies(draft.directory / FREQUENCIES, list(map(hashes.of, texts)))


def _places(record: StoredDocument, texts: list[str]) -> list[Place]:
    if record.encoded_passages:
        return encoded_places(record.vector, record.encoded_passages)
    return cut_document(texts)


def _blocks(records: Iterable[tuple[int, Record]]) -> Iterator[dict[int, StoredDocument]]:
    """By position."""
    block: dict[int, StoredDocument] = {}
    size = 0
    for position, record in records:
        block[position] = parsed(record)
        size += len(record.fields) + len(record.vector)
        if size > _BLOCK_BYTES:
            yield block
            block, size = {}, 0
    yield block


def _for_each(convert: Callable[[str], bytes], size: int) -> Callable[[list[str]], list[bytes]]:
    """For texts of about so many bytes in all."""
    if size < _LEAST_COMPILED:
        return lambda texts: list(map(convert, texts))
    from polyseme_server.documents.text.chunk_table import ChunkTable  # needs numba

    return ChunkTable(convert).of


class _Rows:
    """Makes the engine's rows of so many documents and bytes, and counts them in `info`."""

    def __init__(
        self, info: dict[str, Any], settings: Settings, fields: FieldCounter, count: int, size: int
    ) -> None:
        self._info, self._settings, self._fields = info, settings, fields
        self._analyzer, self._done = analyzer(info["language"]), 0
        # The spellings of many documents are gathered once, which halves the work.
        self.is_bulk = count >= _LEAST_BULK
        self._spellings: set[str] = set()
        self.texts, self.hasher = shared_texts(self._analyzer), hasher(self._analyzer.language)
        if self.is_bulk:
            self.texts = EngineTexts(self._analyzer, self._spellings)
            self.hasher = Hasher(self.texts.chunk_terms)
        self._terms_of = _for_each(self.texts.marked, size)
        self._hashes_of = _for_each(self.hasher.of, size)

    def of(
        self,
        records: Iterable[tuple[int, Record]],
        batch: Batch,
        advance: Callable[[int], object] = lambda count: None,
    ) -> Iterator[list[Row]]:
        """A block at a time, from records with their positions. Outlines go into the batch."""
        for block in _blocks(records):
            yield list(self._rows(block, batch))
            advance(len(block))
        if self.is_bulk:
            yield [Row(NO_POSITION, (), " ".join(self._spellings), {}, 0, 0)]
        self._info["fields"] = self._fields.counts

    def _rows(self, block: dict[int, StoredDocument], batch: Batch) -> Iterator[Row]:
        settings, info, records = self._settings, self._info, block.values()
        values = [[text_value(r.fields, name) for name in settings.text_fields] for r in records]
        texts = [list(map(field_text, own)) for own in values]
        places = list(map(_places, records, texts))
        passages = [passage_texts(*each) if each[1] else [] for each in zip(texts, places)]
        hashes = iter(self._hashes_of([text for own in passages for text in own]))
        apart = [field_text(value, BETWEEN_ITEMS) for own in values for value in own]
        terms = map(arranged, self._terms_of(apart))
        for number, (position, record) in enumerate(block.items()):
            others, count, outline = settings.other_fields(record), len(places[number]), 0
            prose = [name for name in record.fields.keys() - others if record.fields[name] != ""]
            try:
                columns = self._fields.add(record.id, others, prose)
            except SourceError as error:
                raise SourceError(f"document {quoted(record.id)}: {error}") from None
            if count:
                own = places[number], passages[number], list(islice(hashes, count))
                outline = write_outline(batch, record.id, others, *own)
                info["long_documents"] += 1
                info["passages"] += count
                info["most_passages"] = max(info["most_passages"], count)
            if record.vector:
                info["recent_vectors"] += record.encoded_passages or 1
            spellings = ""
            if not self.is_bulk or self._done % _SPELLED_DOCUMENTS == 0:
                spellings = " ".join(map(self._analyzer.spellings.joined, texts[number]))
            self._done += 1
            own_terms = list(islice(terms, len(texts[number])))
            yield Row(position, own_terms, spellings, columns, outline, count)
