"""Making a whole collection: from new documents, from its own, or from those of format 1."""

import dataclasses
import itertools
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from polyseme_server.documents.storage.collection import (
    ENCODER,
    KEPT,
    Collection,
    Documents,
    Settings,
)
from polyseme_server.documents.storage.format_1 import read_format_1
from polyseme_server.documents.storage.log import PRECISION, Record
from polyseme_server.documents.storage.place import KIND, Checkpoint, Place, next_version
from polyseme_server.documents.storage.writing import write_changes, write_collection
from polyseme_server.errors import AlreadyExists, Busy, StoreError, UserError, quoted
from polyseme_server.models.encoder import Encoder, fetch_encoder, open_encoder
from polyseme_server.models.source import is_folder
from polyseme_server.options import option
from polyseme_server.readers.documents import Document
from polyseme_server.storage.folder import read_manifest
from polyseme_server.storage.locks import locked
from polyseme_server.storage.publish import Draft, publish, unpublish

_ENCODED_AT_ONCE = 32


class _NotNeeded(Exception):
    """Calls a draft off: another process was quicker."""


def create(
    place: Place,
    settings: Settings,
    documents: Iterable[Document],
    *,
    replace: bool = False,
    discard_writes: bool = False,
    checkpoint: Checkpoint = lambda: None,
) -> dict[str, Any]:
    """Gives the manifest's facts."""
    with next_version(place.path, checkpoint) as draft:
        if place.exists() and not replace:
            raise AlreadyExists(
                f"collection {quoted(place.name)} already exists; "
                f"delete it, or overwrite it with `polyseme index {option('replace', True)}`"
            )
        if place.path.exists() and not discard_writes:
            _check_no_writes(place)
        _write_new(draft, place, settings, documents)
    if place.format_1_path.exists():
        unpublish(place.format_1_path)
    return draft.info


def reconfigure(place: Place, change: Callable[[Settings], Settings]) -> dict[str, Any]:
    """Index a collection's own documents again. Its indexes may be damaged."""
    adopt(place)
    with next_version(place.path) as draft:
        if not place.path.exists():
            raise place.missing()
        old = Documents(place.path)
        documents = (Document(record.id, record.fields) for record in old.log.documents())
        _write_new(draft, place, change(old.settings), documents)
        draft.info["api_writes"] = old.info["api_writes"]
    return draft.info


def adopt(place: Place, target: Path | None = None) -> None:
    """Give a collection of format 1 today's form, in its place or at the target."""
    path = target or place.path
    if not path.exists() and place.format_1_path.exists():
        with suppress(_NotNeeded), next_version(path) as draft:
            if path.exists() or not place.format_1_path.exists():
                raise _NotNeeded
            write_collection(draft, *read_format_1(place.format_1_path))


def update_analysis(place: Place, target: Path | None = None) -> None:
    with suppress(_NotNeeded), next_version(target or place.path) as draft:
        if not (old := Documents(place.path)).is_outdated and not target:
            raise _NotNeeded
        _write_again(draft, old)


def rewrite(place: Place) -> None:
    """Drop replaced documents and renew the indexes. Writers wait only while it catches up."""
    spare = place.spare_path
    spare.mkdir(exist_ok=True)
    with suppress(Busy), locked(spare):  # One process is enough.
        try:
            old = Documents(place.path)
            with publish(spare / KIND, KIND, replace=True) as draft:
                _write_again(draft, old)
            with suppress(_NotNeeded), next_version(place.path) as draft:
                now = Documents(place.path) if place.path.exists() else None
                if not now or now.info["lineage"] != old.info["lineage"]:
                    raise _NotNeeded
                rewritten = Collection(spare / KIND, set())
                write_changes(draft, rewritten, list(now.log.latest(old.log.end)))
                draft.info["api_writes"] = now.info["api_writes"]
        finally:
            shutil.rmtree(spare, ignore_errors=True)


def encoded(
    documents: Iterable[Document], settings: Settings, encoder: Encoder | None
) -> Iterator[Record]:
    records = itertools.starmap(Record, documents)
    if not encoder:
        return records
    from polyseme_server.compute.parallel import map_in_order  # needs FAISS

    def encode(some: list[Record]) -> list[Record]:
        vectors = (encoder.encode(settings.opening(record)).astype(PRECISION) for record in some)
        return [record._replace(vector=vector.tobytes()) for record, vector in zip(some, vectors)]

    batches = iter(lambda: list(itertools.islice(records, _ENCODED_AT_ONCE)), [])
    return itertools.chain.from_iterable(map_in_order(encode, batches))


def _write_new(
    draft: Draft, place: Place, settings: Settings, documents: Iterable[Document]
) -> None:
    encoder, directory = None, draft.directory / KEPT / ENCODER
    if settings.encoder:
        revision = _keep_encoder(place, settings, directory)
        settings = dataclasses.replace(settings, encoder_revision=revision)
        encoder = open_encoder(directory, revision)
    write_collection(draft, settings, encoded(documents, settings, encoder))


def _keep_encoder(place: Place, settings: Settings, directory: Path) -> str:
    """Gives its revision. A collection that is indexed again under the same model keeps its own."""
    name, options, commit = settings.encoder or "", settings.encoder_options, ""
    is_folder_named_anew = is_folder(name) and not settings.encoder_revision
    with suppress(StoreError):  # There is no earlier copy, or it is damaged.
        old = Documents(place.path)
        if old.settings.encoder == name and not is_folder_named_anew:
            commit = old.settings.encoder_revision
            if old.settings.encoder_options == options:
                old.check_files(set(), ENCODER)
                shutil.copytree(old.directory / ENCODER, directory)
                return commit
    return fetch_encoder(name, directory, options, "" if commit.startswith("sha256:") else commit)


def _write_again(draft: Draft, old: Documents) -> None:
    if old.settings.encoder:
        old.check_files(set())
        shutil.copytree(old.directory / ENCODER, draft.directory / KEPT / ENCODER)
    write_collection(draft, old.settings, old.log.documents())
    draft.info["api_writes"] = old.info["api_writes"]


def _check_no_writes(place: Place) -> None:
    advice = f"{option('discard_writes', True)} replaces it all the same"
    try:
        writes = read_manifest(place.path, KIND)["info"]["api_writes"]
    except StoreError as error:
        raise StoreError(
            f"{error}, so it may hold writes made through the API; {advice}"
        ) from error
    if writes:
        raise UserError(
            f"replacing collection {quoted(place.name)} would lose what was written to it through "
            f"the API ({writes:,} upserts and deletions); {advice}"
        )
