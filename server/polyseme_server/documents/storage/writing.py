"""Documents → the files of a collection's next version."""

import dataclasses
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from polyseme_server.documents.storage import log
from polyseme_server.documents.storage.collection import (
    INDEX,
    KEPT,
    LOG,
    VECTORS,
    Collection,
    Settings,
)
from polyseme_server.documents.storage.engine import all_of, write_engine
from polyseme_server.documents.storage.log import Log, Record
from polyseme_server.documents.storage.values import Fields
from polyseme_server.documents.text import languages
from polyseme_server.documents.text.analyzer import Analyzer, analysis_version, analyzer
from polyseme_server.documents.text.segments import windows
from polyseme_server.errors import SourceError, quoted
from polyseme_server.progress import progress
from polyseme_server.storage.checksums import file_checksum
from polyseme_server.storage.database import sync
from polyseme_server.storage.publish import Draft

_COMMON_WORDS = 100
_LEAST_INDEXED = 10_000  # Fewer vectors load in a fraction of a second, and scan in a millisecond.
_LEAST_BULK = 5000  # documents, among which one more for their spellings moves no score
_SPELLED_DOCUMENTS = 32  # One in so many shows which spellings are common.
_LEAST_WASTE = 16 << 20  # bytes of replaced and deleted documents that are worth a rewrite


def write_collection(draft: Draft, settings: Settings, records: Iterable[Record]) -> None:
    """Their ids differ. The draft holds the encoder's files already, if there is one."""
    (draft.directory / KEPT / INDEX).mkdir(parents=True)
    draft.info |= {
        "settings": dataclasses.asdict(settings),
        "analysis": analysis_version(),
        "log_bytes": 0,
        "wasted_bytes": 0,
        "lineage": draft.version,  # Versions that share it have one log.
        "api_writes": 0,
        "vectors": None,
        "recent_vectors": 0,
        "fields": {},
        "checksums": {},
    }
    stored, positions = _append(draft, records)
    draft.info |= {"documents": len(positions), **_describe(settings, stored, positions)}
    draft.info["language"] = draft.info["best_language"]
    if settings.encoder and len(positions) >= _LEAST_INDEXED:
        from polyseme_server.documents.storage.vectors import write_vectors  # needs FAISS and numba

        draft.info["vectors"] = write_vectors(draft.directory / KEPT / VECTORS, stored, positions)
    elif settings.encoder:
        draft.info["recent_vectors"] = len(positions)
    _index(draft, settings, stored, positions, [])


def write_changes(draft: Draft, old: Collection, records: Sequence[Record]) -> int:
    """Gives how many of their ids, which differ, were there before."""
    gone = old.positions([record.id for record in records])
    added = [record for record in records if record.fields is not None]
    deletions = [record for record in records if record.fields is None and record.id in gone]
    draft.info |= old.info | {
        "documents": old.info["documents"] + len(added) - len(gone),
        "wasted_bytes": old.info["wasted_bytes"] + sum(map(old.log.size, gone.values())),
        "api_writes": old.info["api_writes"] + len(added) + len(deletions),
        "recent_vectors": old.info["recent_vectors"] + sum(bool(r.vector) for r in added),
    }
    _link_files(old, draft.directory / KEPT)
    stored, positions = _append(draft, added + deletions)
    positions = positions[: len(added)]
    if draft.info["documents"] > 2 * old.info["described_at"]:
        # A collection that starts small shows its language as it grows.
        earlier = old.engine.earliest(all_of(), old.info["documents"] + 1).positions
        draft.info |= _describe(old.settings, stored, earlier + positions)
    _index(draft, old.settings, stored, positions, [*gone.values()])
    return len(gone)


def needs_rewriting(info: dict[str, Any]) -> bool:
    """Each threshold grows with the collection, so rewrites cost a constant for each write."""
    return bool(
        info["language"] != info["best_language"]
        or info["wasted_bytes"] > max(info["log_bytes"] // 2, _LEAST_WASTE)
        or info["recent_vectors"] > max(info["documents"] // 8, _LEAST_INDEXED)
    )


def _describe(settings: Settings, stored: Log, positions: list[int]) -> dict[str, object]:
    sample = map(stored.read, positions[:: len(positions) // languages.SAMPLE_TEXTS + 1])
    texts = [" ".join(text[:1000] for text in settings.texts(record)) for record in sample]
    words = Counter(word for text in texts for word in text.lower().split() if word.isalpha())
    return {
        "best_language": settings.language or languages.recognise(texts),
        # A space that lacks these is of another language.
        "common_words": " ".join(word[:30] for word, _ in words.most_common(_COMMON_WORDS)),
        "described_at": len(positions),
    }


def _link_files(old: Collection, directory: Path) -> None:
    names = [*old.info["checksums"]]
    for parent in {os.path.dirname(name) for name in names}:  # noqa: PTH120  Paths are slow.
        (directory / parent).mkdir(parents=True, exist_ok=True)
    for name in names:
        os.link(f"{old.directory}/{name}", f"{directory}/{name}")
    # Only the log is written in place, which a copy made of links (cp -al) must not suffer.
    carry = shutil.copyfile if old.log.path.stat().st_nlink > 1 else os.link
    carry(old.log.path, directory / LOG)


def _append(draft: Draft, records: Iterable[Record]) -> tuple[Log, list[int]]:
    path, end, positions = draft.directory / KEPT / LOG, draft.info["log_bytes"], []
    with path.open("ab") as file:
        file.truncate(end)
        for record in records:
            positions.append(end)
            end += log.append(file, record)
        file.flush()
        os.fsync(file)
    draft.info["log_bytes"] = end
    return Log(path, end), positions


def _index(
    draft: Draft, settings: Settings, stored: Log, positions: list[int], gone: list[int]
) -> None:
    directory, fields = draft.directory / KEPT, Fields(draft.info["fields"])
    analyse = analyzer(draft.info["language"])
    bulk = _BulkTerms(analyse) if len(positions) >= _LEAST_BULK else None
    with (
        write_engine(directory / INDEX, len(settings.text_fields)) as engine,
        progress("Indexing", len(positions), " documents") as bar,
    ):
        bar.disable = bool(draft.info["checksums"])  # A write has no terminal to show it on.
        engine.delete(gone)
        for number, position in enumerate(positions):
            record = stored.read(position)
            try:
                columns = fields.add(record.id, settings.other_fields(record))
            except SourceError as error:
                raise SourceError(f"document {quoted(record.id)}: {error}") from None
            texts, spellings = settings.texts(record), ""
            if bulk is None or number % _SPELLED_DOCUMENTS == 0:
                spellings = " ".join(map(analyse.spellings.joined, texts))
                bar.update(number - bar.n)
            terms = map(analyse.terms.joined if bulk is None else bulk.joined, texts)
            engine.add(position, terms, spellings, columns)
        if bulk is not None:
            engine.add_spellings(" ".join(bulk.spellings))
    draft.info |= {"fields": fields.counts, "checksums": _checksums(draft)}


class _BulkTerms(dict[str, str]):
    """The terms of many texts, with their spellings gathered once, which halves the work."""

    def __init__(self, analyse: Analyzer) -> None:
        self._analyse = analyse
        self.spellings: set[str] = set()

    def __missing__(self, chunk: str) -> str:
        self.spellings.update(self._analyse.chunk_spellings(chunk))
        terms = " ".join(self._analyse.chunk_terms(chunk))
        if len(chunk) <= 30 and len(self) < 1_000_000:
            self[chunk] = terms
        return terms

    def joined(self, text: str) -> str:
        return " ".join([" ".join(map(self.__getitem__, w.split())) for _, w in windows(text)])


def _checksums(draft: Draft) -> dict[str, str]:
    """Of the files in the subfolders."""
    directory, known, checksums = draft.directory / KEPT, draft.info["checksums"], {}
    for folder in filter(Path.is_dir, directory.iterdir()):
        for file in os.scandir(folder):
            name = f"{folder.name}/{file.name}"
            if name in known and file.stat().st_nlink > 1:  # shared with the last version
                checksums[name] = known[name]
            elif not name.endswith(".lock"):
                checksums[name] = file_checksum(Path(file))
                if folder.name != INDEX:  # tantivy syncs its own.
                    sync(Path(file))
        sync(folder)
    sync(directory)
    return checksums
