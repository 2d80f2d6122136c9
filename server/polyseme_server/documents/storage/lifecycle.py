"""What can happen to a collection's folder. Any process may do each, and they take turns."""

import dataclasses
import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import Any

from polyseme_server.documents.storage.collection import (
    KIND,
    Collection,
    Documents,
    Settings,
    StoredDocument,
    is_up_to_date,
)
from polyseme_server.documents.storage.encoding import AnyDocument, encoded, encoded_again
from polyseme_server.documents.storage.indexing import (
    append_changes,
    is_small,
    write_changes,
    write_collection,
)
from polyseme_server.documents.storage.layout import ENCODER, RERANKER
from polyseme_server.errors import AlreadyExists, Busy, NotFound, StoreError, UserError, quoted
from polyseme_server.fields.schema import former_fields
from polyseme_server.models.encoder import (
    can_change_options,
    change_options,
    fetch_encoder,
    open_encoder,
)
from polyseme_server.models.reranker import fetch_reranker
from polyseme_server.models.source import is_folder
from polyseme_server.options import option
from polyseme_server.storage.files import (
    Checkpoint,
    explained,
    keep_going,
    locked,
    wait_for_lock,
    when_free,
)
from polyseme_server.storage.folder import COLLECTIONS, Folder, folder_names
from polyseme_server.storage.log import START, Mark, Record
from polyseme_server.storage.names import check_name
from polyseme_server.storage.publish import Cancelled, Draft, publish, reading, unpublish
from polyseme_server.upgrade import opened, upgrade

# What to write, or what makes it from the collection's newest state while other writers wait.
Changes = Sequence[Record] | Callable[[Collection], Sequence[Record]]

_LEAST_WASTE = 4 << 20  # bytes of replaced and deleted documents that are worth a compaction
_LEAST_UNINDEXED = 10_000  # vectors, likewise


def collection_path(space: Path, name: str, field: str = "collection") -> Path:
    check_name(name, field)
    return space / COLLECTIONS / name


def missing(path: Path) -> NotFound:
    return NotFound.among("collection", KIND, path.name, folder_names(path.parent))


def open_folder(path: Path) -> AbstractContextManager[Folder]:
    """A collection with the terms of another stemmer is first indexed again from its documents."""
    return opened(path, KIND, is_current=is_up_to_date, update=_update_index)


def create(
    path: Path,
    settings: Settings,
    documents: Iterable[AnyDocument],
    *,
    replace: bool = False,
    discard_writes: bool = False,
    checkpoint: Checkpoint = keep_going,
    original: Path | None = None,
) -> dict[str, Any]:
    """Gives the manifest's facts. It may share the models of an `original` collection."""
    with suppress(StoreError):  # so that its encoder can be kept
        upgrade(path, KIND)
    with _next_version(path, checkpoint) as draft:
        if path.exists() and not replace:
            raise AlreadyExists(
                f"collection {quoted(path.name)} already exists; "
                f"delete it, or overwrite it with `polyseme index {option('replace', True)}`"
            )
        if path.exists() and not discard_writes:
            _check_no_writes(path)
        _write_new(draft, original or path, settings, documents)
    return draft.info


def copy(
    original: Path,
    path: Path,
    change: Callable[[Settings], Settings],
    *,
    replace: bool,
    discard_writes: bool,
) -> dict[str, Any]:
    """As `create`, from the documents and settings of another collection, which stays as it is."""
    with opened(original, KIND, may_change=False) as folder:
        old = Documents(folder)
        return create(
            path,
            change(old.settings),
            _documents_of(old),
            replace=replace,
            discard_writes=discard_writes,
            original=original,
        )


def reconfigure(path: Path, change: Callable[[Settings], Settings]) -> dict[str, Any]:
    """Index a collection's own documents again. Its indexes may be damaged."""
    if path.exists():
        upgrade(path, KIND)
    with _next_version(path) as draft:
        old = Documents(_current(path))
        _write_new(draft, path, change(old.settings), _documents_of(old))
        draft.info["api_writes"] = old.info["api_writes"]
    return draft.info


def write(seen: Collection, changes: Changes, checkpoint: Checkpoint) -> tuple[int, dict[str, Any]]:
    """Gives how many of the ids were there before, and the manifest's facts.

    The records were made under the settings of `seen`.
    """
    seen.folder.check_writable()
    path = seen.folder.path
    with explained(path, "written"), ExitStack() as lock:
        try:
            wait_for_lock(lock, path, checkpoint)
        except FileNotFoundError:
            raise missing(path) from None
        seen = _newest(seen)
        records = changes(seen) if callable(changes) else changes
        if is_small(seen, records):
            return append_changes(seen, records)
    with _next_version(path, checkpoint) as draft:
        current = _newest(seen)
        current.check_indexes()  # A merge would hide damage.
        if current is not seen and callable(changes):
            records = changes(current)
        existed = write_changes(draft, current, records)
    return existed, draft.info


def delete(path: Path, checkpoint: Checkpoint = keep_going) -> None:
    if not path.exists():
        raise missing(path)
    when_free(lambda: unpublish(path) if path.exists() else None, checkpoint)
    with suppress(Busy, StoreError):  # Its compaction removes it, or there is none.
        unpublish(spare_path(path))


def backlog(info: dict[str, Any]) -> float:
    """From 1 up, compaction is due. The thresholds grow, so its cost per write stays constant."""
    live_bytes = info["log_bytes"] - info["wasted_bytes"] - START.position
    return max(
        info["language"] != info["best_language"],
        info["wasted_bytes"] / max(live_bytes, _LEAST_WASTE),
        info["recent_vectors"] / max((info["documents"] + info["passages"]) // 8, _LEAST_UNINDEXED),
    )


def spare_path(path: Path) -> Path:
    """Where a collection is compacted while it goes on taking writes. It is locked meanwhile."""
    return path.with_name(f".{path.name}.next")


def compact(path: Path, *, only_if_due: bool = False) -> None:
    """Drop replaced and deleted documents. Writers wait only while it catches up with them."""
    spare = spare_path(path)

    def claim() -> None:
        spare.mkdir(exist_ok=True)
        with suppress(FileNotFoundError):  # Another compaction has just removed it.
            return held.enter_context(locked(spare))
        raise Busy

    if not _needs_compaction(path, only_if_due):
        return
    with explained(path, "written"), ExitStack() as held:
        when_free(claim, keep_going)
        held.callback(shutil.rmtree, spare, ignore_errors=True)
        if not _needs_compaction(path, only_if_due):
            return
        with reading(path, KIND) as old, publish(spare / KIND, KIND, replace=True) as draft:
            _write_again(draft, Documents(old))
        with _next_version(path) as draft:
            now = Documents(Folder(path, KIND)) if path.exists() else None
            if not now or now.log.path != old.log.path:  # It was deleted or replaced.
                raise Cancelled
            _catch_up(draft, Collection(Folder(spare / KIND, KIND)), now, old.log.end())


def _next_version(path: Path, checkpoint: Checkpoint = keep_going) -> AbstractContextManager[Draft]:
    return publish(path, KIND, replace=True, waiting=checkpoint)


def _current(path: Path) -> Folder:
    """For the writer of the next version."""
    if not path.exists():
        raise missing(path)
    return Folder(path, KIND)


def _newest(seen: Collection) -> Collection:
    """For a writer that holds the folder's lock."""
    if not seen.folder.is_current():
        folder = _current(seen.folder.path)
        if not is_up_to_date(folder) or Settings(**folder.info["settings"]) != seen.settings:
            raise Busy(f"collection {folder.path.name} has just been replaced; try again")
        folder.checked = dict(seen.folder.checked)
        seen = Collection(folder, seen)
    with seen.log.writing():  # It enters a whole batch whose writer was killed.
        return seen.followed() or seen


def _documents_of(old: Documents) -> Iterator[StoredDocument]:
    return (StoredDocument(id_, json.loads(text), vector) for id_, text, vector, _ in old.records())


def _update_index(path: Path) -> None:
    if not is_up_to_date(Folder(path, KIND)):
        with _next_version(path) as draft:
            if is_up_to_date(old := _current(path)):  # Another process was quicker.
                raise Cancelled
            _write_again(draft, Documents(old))


def _needs_compaction(path: Path, only_if_due: bool) -> bool:
    try:
        with open_folder(path) as folder:
            folder.check_writable()
            info = Documents(folder).info
            return backlog(info) >= 1 or (info["wasted_bytes"] and not only_if_due)
    except StoreError:
        if path.exists():
            raise
        return False


def _catch_up(draft: Draft, compacted: Collection, now: Documents, since: Mark) -> None:
    """The compacted collection takes the writes made meanwhile, and moves into the draft."""
    write_changes(draft, compacted, list(now.changes(since)))
    draft.info["api_writes"] = now.info["api_writes"]
    draft.log_path = compacted.log.path.rename(draft.log_path.with_name(compacted.log.path.name))


def _write_new(
    draft: Draft, path: Path, settings: Settings, documents: Iterable[AnyDocument]
) -> None:
    encoder = None
    if settings.reranker:
        revision = _keep_reranker(draft, path, settings)
        settings = dataclasses.replace(settings, reranker_revision=revision)
    if settings.encoder:
        revision = _keep_encoder(draft, path, settings)
        settings = dataclasses.replace(settings, encoder_revision=revision)
        encoder = open_encoder(draft.directory / ENCODER, revision)
    write_collection(draft, settings, encoded(documents, settings, encoder))
    draft.info["passages_encoded"] = True


def _keep_encoder(draft: Draft, path: Path, settings: Settings) -> str:
    """Gives its revision. A collection that is indexed again under the same model keeps its own."""
    name, options = settings.encoder or "", settings.encoder_options
    commit = settings.encoder_revision
    with suppress(StoreError):  # There is no earlier copy, or it is damaged.
        folder, old = _earlier(path, name, commit)
        if old.encoder == name:
            commit = old.encoder_revision
            folder.check(ENCODER)
            if can_change_options(folder.directory / ENCODER, old.encoder_options, options):
                draft.link(folder, folder.files_in(ENCODER))
                return change_options(name, draft.directory / ENCODER, options, commit)
    return fetch_encoder(name, draft.directory / ENCODER, options, _on_hub(commit))


def _keep_reranker(draft: Draft, path: Path, settings: Settings) -> str:
    """Likewise."""
    name, commit = settings.reranker or "", settings.reranker_revision
    with suppress(StoreError):
        folder, old = _earlier(path, name, commit)
        if old.reranker == name:
            commit = old.reranker_revision
            folder.check(RERANKER)
            draft.link(folder, folder.files_in(RERANKER))
            return commit
    return fetch_reranker(name, draft.directory / RERANKER, _on_hub(commit))


def _earlier(path: Path, model: str, revision: str) -> tuple[Folder, Settings]:
    """The collection that may have a copy of the model. A folder named anew is read anew."""
    folder = Folder(path, KIND)
    may_serve = folder.has_log and (revision or not is_folder(model))
    return folder, Settings(**folder.info["settings"]) if may_serve else Settings()


def _on_hub(revision: str) -> str:
    return "" if revision.startswith("sha256:") else revision


def _write_again(draft: Draft, old: Documents) -> None:
    draft.link(old.folder, old.folder.files_in(ENCODER) + old.folder.files_in(RERANKER))
    records, is_encoded = old.records(), old.info.get("passages_encoded", False)
    if not is_encoded and (encoder := old.open_model(ENCODER, open_encoder)):
        records, is_encoded = encoded_again(records, old.settings, encoder), True
    write_collection(draft, old.settings, records)
    draft.info["passages_encoded"] = is_encoded  # Without its encoder, the documents still open.
    draft.info["api_writes"] = old.info["api_writes"]
    names, earlier = old.info.get("fields", ()), old.info.get("former_fields", ())
    draft.info["former_fields"] = former_fields(names, earlier)


def _check_no_writes(path: Path) -> None:
    advice = f"{option('discard_writes', True)} replaces it all the same"
    try:
        folder = Folder(path, KIND)
        writes = (Documents(folder) if folder.has_log else folder).info.get("api_writes")
    except StoreError as error:
        raise StoreError(
            f"{error}, so it may hold writes made through the API; {advice}"
        ) from error
    if writes:
        raise UserError(
            f"replacing collection {quoted(path.name)} would lose what was written to it through "
            f"the API ({writes:,} upserts and deletions); {advice}"
        )
