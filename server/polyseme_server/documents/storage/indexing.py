"""Documents → the files of a collection's next version."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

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
from polyseme_server.documents.storage.engine import Row, all_of, write_engine
from polyseme_server.documents.storage.layout import CHUNKS, FREQUENCIES, INDEX, LAYOUT, VECTORS
from polyseme_server.documents.storage.outlines import passage_texts, write_outline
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
from polyseme_server.storage.log import START, Batch, Log, Mark, Record
from polyseme_server.storage.publish import Draft

_COMMON_WORDS = 100
_LEAST_INDEXED = 10_000  # Fewer vectors load in a fraction of a second, and scan in a millisecond.
_LEAST_BULK = 5000  # documents, among which one more for their spellings moves no score
_SPELLED_DOCUMENTS = 32  # One in so many shows which spellings are common.
_LEAST_COMPILED = 16 << 20  # bytes of documents, which repay the half second in which numba loads
_BLOCK_BYTES = 256 << 10  # of documents that are analysed together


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
    indexer = _Indexer(draft, settings, log, START, FieldCounter({}, list))
    indexer.write(gone=[])
    _sample_terms(draft, settings, log, positions, indexer.hasher)
    if draft.info["recent_vectors"] >= _LEAST_INDEXED:
        from polyseme_server.documents.storage.embeddings import write_vectors  # needs FAISS

        is_own = bool(settings.vector_dimensions)
        index = write_vectors(draft.directory / VECTORS, log, positions, is_own=is_own)
        draft.info |= {
            "vectors": {"index": index, "log_end": draft.log["end"]},
            "recent_vectors": 0,
        }


def write_changes(draft: Draft, old: Collection, records: Sequence[Record]) -> int:
    """Gives how many of their ids, which differ, were there before."""
    gone = old.positions([record.key for record in records])
    added = [record for record in records if record.fields]
    deletions = [record for record in records if not record.fields and record.key in gone]
    outlines = old.outlines(list(gone.values())).values()
    wasted = sum(map(old.log.size, gone.values())) + sum(each.size() for each in outlines)
    draft.info |= old.info | {
        "documents": old.info["documents"] + len(added) - len(gone),
        "long_documents": old.info["long_documents"] - len(outlines),
        "passages": old.info["passages"] - sum(each.passage_count for each in outlines),
        "wasted_bytes": old.info["wasted_bytes"] + wasted,
        "api_writes": old.info["api_writes"] + len(added) + len(deletions),
    }
    draft.link(old.folder, old.folder.files)
    with old.log.writing() as writer:
        positions = writer.append(added + deletions)[: len(added)]
    draft.log = {"name": old.log.path.name}
    log = Log(old.log.path, writer.end)
    if draft.info["documents"] > 2 * old.info["described_at"]:
        # A collection that starts small shows its language as it grows.
        earlier = old.engine.earliest(all_of(), old.info["documents"] + 1).positions
        draft.info |= _describe(old.settings, log, earlier + positions)
        _sample_terms(draft, old.settings, log, earlier + positions, old.hasher)
    removed = list(gone.values())
    in_use: InUse = partial(old.engine.in_use, gone=removed)
    fields = FieldCounter(old.info["fields"], in_use if draft.info["wasted_bytes"] else list)
    _Indexer(draft, old.settings, log, old.log.end(), fields).write(gone=removed)
    return len(gone)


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


def _blocks(log: Log, start: Mark) -> Iterator[dict[int, StoredDocument]]:
    """The documents from there on, by position."""
    block, first = {}, start.position
    for position, record in log.positioned_records(start):
        if position - first > _BLOCK_BYTES:
            yield block
            block, first = {}, position
        if record.fields:
            block[position] = parsed(record)
    yield block


def _for_each(convert: Callable[[str], bytes], size: int) -> Callable[[list[str]], list[bytes]]:
    """For texts of about so many bytes in all."""
    if size < _LEAST_COMPILED:
        return lambda texts: list(map(convert, texts))
    from polyseme_server.documents.text.chunk_table import ChunkTable  # needs numba

    return ChunkTable(convert).of


class _Indexer:
    """Of the documents in a log from `start` on. It keeps the draft's facts up to date."""

    def __init__(
        self, draft: Draft, settings: Settings, log: Log, start: Mark, fields: FieldCounter
    ) -> None:
        self._draft, self._settings, self._fields = draft, settings, fields
        self._log, self._start = log, start
        self._analyzer = analyzer(draft.info["language"])
        self._count, self._done = log.end().records - start.records, 0
        # The spellings of many documents are gathered once, which halves the work.
        self._is_bulk = self._count >= _LEAST_BULK
        self._spellings: set[str] = set()
        self._texts, self.hasher = shared_texts(self._analyzer), hasher(self._analyzer.language)
        if self._is_bulk:
            self._texts = EngineTexts(self._analyzer, self._spellings)
            self.hasher = Hasher(self._texts.chunk_terms)
        size = log.end().position - start.position
        self._terms_of = _for_each(self._texts.marked, size)
        self._hashes_of = _for_each(self.hasher.of, size)

    def write(self, gone: list[int]) -> None:
        """`gone` are the positions of documents to remove."""
        draft = self._draft
        draft.synced.add(INDEX)
        with (
            write_engine(draft.directory / INDEX, len(self._settings.text_fields)) as engine,
            self._log.writing() as writer,
            writer.batch() as batch,
            progress("Indexing", self._count, " documents") as bar,
        ):
            bar.disable = bool(draft.info["api_writes"])  # A write has no terminal to show it on.
            engine.delete(gone)
            for block in _blocks(self._log, self._start):
                engine.add(self._rows(block, batch))
                bar.update(len(block))
            if self._is_bulk:
                engine.add_spellings(" ".join(self._spellings))
        if self._is_bulk and not draft.info["api_writes"]:
            (draft.directory / CHUNKS).write_bytes(self._texts.listing().encode())
            sync(draft.directory / CHUNKS)
        draft.log["end"] = writer.end  # A batch counts only once it is indexed.
        draft.info |= {"log_bytes": writer.end.position, "fields": self._fields.counts}

    def _rows(self, block: dict[int, StoredDocument], batch: Batch) -> Iterator[Row]:
        """The outlines of long documents go into the batch."""
        settings, info, records = self._settings, self._draft.info, block.values()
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
            if not self._is_bulk or self._done % _SPELLED_DOCUMENTS == 0:
                spellings = " ".join(map(self._analyzer.spellings.joined, texts[number]))
            self._done += 1
            own_terms = list(islice(terms, len(texts[number])))
            yield Row(position, own_terms, spellings, columns, outline, count)
