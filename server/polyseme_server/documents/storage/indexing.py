"""Documents → the files of a collection's next version."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from polyseme_server.documents.hashes import Hasher, hasher
from polyseme_server.documents.passages import Place, cut_document
from polyseme_server.documents.storage import frequencies
from polyseme_server.documents.storage.collection import (
    Collection,
    Settings,
    StoredDocument,
    read_document,
)
from polyseme_server.documents.storage.engine import all_of, write_engine
from polyseme_server.documents.storage.layout import CHUNKS, FREQUENCIES, INDEX, LAYOUT, VECTORS
from polyseme_server.documents.storage.outlines import OutlineWriter
from polyseme_server.documents.storage.record_vectors import encoded_places
from polyseme_server.documents.storage.values import FieldCounter
from polyseme_server.documents.text import languages
from polyseme_server.documents.text.analyzer import analysis_version, analyzer
from polyseme_server.documents.text.engine_texts import BETWEEN_ITEMS, EngineTexts, shared_texts
from polyseme_server.errors import SourceError, quoted
from polyseme_server.fields.schema import InUse
from polyseme_server.progress import progress
from polyseme_server.readers.documents import field_text, text_value
from polyseme_server.storage.files import sync
from polyseme_server.storage.log import Log, Mark, Record
from polyseme_server.storage.publish import Draft

_COMMON_WORDS = 100
_LEAST_INDEXED = 10_000  # Fewer vectors load in a fraction of a second, and scan in a millisecond.
_LEAST_BULK = 5000  # documents, among which one more for their spellings moves no score
_SPELLED_DOCUMENTS = 32  # One in so many shows which spellings are common.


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
    _sample_terms(draft, settings, log, positions)
    _index(draft, settings, log, positions, [], FieldCounter({}, list))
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
        _sample_terms(draft, old.settings, log, earlier + positions)
    removed = list(gone.values())
    in_use: InUse = partial(old.engine.in_use, gone=removed)
    fields = FieldCounter(old.info["fields"], in_use if draft.info["wasted_bytes"] else list)
    _index(draft, old.settings, log, positions, removed, fields)
    return len(gone)


def _end_log(draft: Draft, end: Mark) -> None:
    """A batch counts only once it is indexed, so the manifest says where the log ends."""
    draft.log["end"] = end
    draft.info["log_bytes"] = end.position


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


def _sample_terms(draft: Draft, settings: Settings, log: Log, positions: list[int]) -> None:
    step = len(positions) // frequencies.SAMPLE_SIZE + 1
    texts = (settings.opening(read_document(log, position)) for position in positions[::step])
    sample = list(map(hasher(draft.info["language"]).of, texts))
    frequencies.write_frequencies(draft.directory / FREQUENCIES, sample)


def _places(record: StoredDocument, texts: list[str]) -> list[Place]:
    if record.encoded_passages:
        return encoded_places(record.vector, record.encoded_passages)
    return cut_document(texts)


def _index(
    draft: Draft,
    settings: Settings,
    log: Log,
    positions: list[int],
    gone: list[int],
    fields: FieldCounter,
) -> None:
    directory = draft.directory
    draft.synced.add(INDEX)
    analyse = analyzer(draft.info["language"])
    # The spellings of many documents are gathered once, which halves the work.
    bulk: set[str] | None = set() if len(positions) >= _LEAST_BULK else None
    engine_texts = shared_texts(analyse) if bulk is None else EngineTexts(analyse, bulk)
    hashes = hasher(analyse.language) if bulk is None else Hasher(engine_texts.chunk_terms)
    info, outlines = draft.info, OutlineWriter(log, hashes)
    with (
        write_engine(directory / INDEX, len(settings.text_fields)) as engine,
        progress("Indexing", len(positions), " documents") as bar,
    ):
        bar.disable = bool(draft.info["api_writes"])  # A write has no terminal to show it on.
        engine.delete(gone)
        for number, position in enumerate(positions):
            record = read_document(log, position)
            others = settings.other_fields(record)
            prose = [name for name in record.fields.keys() - others if record.fields[name] != ""]
            try:
                columns = fields.add(record.id, others, prose)
            except SourceError as error:
                raise SourceError(f"document {quoted(record.id)}: {error}") from None
            texts, spellings = settings.texts(record), ""
            if bulk is None or number % _SPELLED_DOCUMENTS == 0:
                spellings = " ".join(map(analyse.spellings.joined, texts))
                bar.update(number - bar.n)
            values = [text_value(record.fields, name) for name in settings.text_fields]
            terms = [engine_texts.of(field_text(value, BETWEEN_ITEMS)) for value in values]
            places, outline = _places(record, texts), 0
            if places:
                outline = outlines.add(record.id, others, texts, places)
                info["long_documents"] += 1
                info["passages"] += len(places)
                info["most_passages"] = max(info["most_passages"], len(places))
            if record.vector:
                info["recent_vectors"] += record.encoded_passages or 1
            engine.add(position, terms, spellings, columns, outline, len(places))
        if bulk is not None:
            engine.add_spellings(" ".join(bulk))
    if bulk is not None and not info["api_writes"]:
        (directory / CHUNKS).write_bytes(engine_texts.listing().encode())
        sync(directory / CHUNKS)
    outlines.flush()
    _end_log(draft, outlines.end)
    draft.info["fields"] = fields.counts
