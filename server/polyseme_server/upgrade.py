"""Bringing folders of released formats up to date. No other module knows those formats.

Format 1 has no ranks, fields or writes, and keeps its collections inside the space's version.
Format 2 keeps writes in SPACE/writes/NAME.sqlite, and a collection's files in a directory `kept`.

An upgrade publishes a new version that shares the large files of the old one, so it can be killed
at any point. Where the folder cannot be written, a temporary mirror of it is upgraded instead.

What loads numba is imported where it is used, since most commands find nothing to upgrade.
"""

import copy
import dataclasses
import json
import logging
import shutil
import sqlite3
import struct
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from polyseme_server.errors import Busy, StoreError
from polyseme_server.fields.values import name_digest
from polyseme_server.storage.fields import write_fields
from polyseme_server.storage.files import explained, keep_going, locked, sync
from polyseme_server.storage.folder import (
    COLLECTIONS,
    FORMAT_VERSION,
    MANIFEST,
    SUBSETS,
    Data,
    Folder,
    folder_names,
    read_manifest,
)
from polyseme_server.storage.log import Record, compact_json
from polyseme_server.storage.publish import Cancelled, Draft, move_into_place, publish, reading
from polyseme_server.storage.texts import Texts

_log = logging.getLogger(__name__)

_WRITES = "writes"
_CALIBRATING_WORDS = 400
_AGREEMENT = 0.994  # The stored neighbors miss a hundredth, and a search mostly the same ones.

# By a folder's path, its version and its log's end. They last as long as the process, whose calls
# may be using them.
_mirrors: dict[tuple[Path, str, int], tempfile.TemporaryDirectory[str]] = {}


@contextmanager
def opened(
    path: Path,
    kind: str,
    *,
    may_change: bool = True,
    is_current: Callable[[Folder], bool] | None = None,
    update: Callable[[Path], None] | None = None,
) -> Iterator[Folder]:
    """As `reading`, but in today's format.

    A folder may be out of date in another way too: then `is_current` tells, and `update` mends it.
    """

    def is_ready(folder: Folder) -> bool:
        return _format(folder) == FORMAT_VERSION and (not is_current or is_current(folder))

    def make_ready(at: Path) -> None:
        upgrade(at, kind)
        if update:
            update(at)

    reason = f"{path} has to be upgraded before it is written to"
    while True:
        with reading(path, kind) as old:
            if is_ready(old):
                yield old
                return
            if not may_change:
                mirror = _updated_mirror(old, make_ready)
                if not mirror:
                    continue
                with reading(mirror, kind) as folder:
                    folder.path, folder.stamp, folder.read_only_reason = path, old.stamp, reason
                    folder.original = old
                    yield folder
                return
        try:
            make_ready(path)
        except StoreError as error:  # If it is damaged, the mirror will be too.
            may_change, reason = False, f"{reason}, but {error}"


def upgrade(path: Path, kind: str) -> None:
    """Of a space or a collection, in its place, if it needs it."""
    if read_manifest(path, kind)["format_version"] < FORMAT_VERSION:
        with ExitStack() as held, publish(path, kind, replace=True, waiting=keep_going) as draft:
            old = Folder(path, kind)
            if _format(old) == FORMAT_VERSION:
                raise Cancelled
            _log.info("upgrading a folder", extra={"path": path, "format": _format(old)})
            if kind == "collection":
                _upgrade_collection(old, draft)
            else:
                held.enter_context(_old_servers_excluded(path))
                _upgrade_space(old, draft)
    if kind == "space":
        with suppress(OSError):
            for pattern in ("*.sqlite*", "*.started"):
                for file in (path / _WRITES).glob(pattern):
                    file.unlink()
            (path / _WRITES).rmdir()


class OldSpace:
    """What replacing a space needs, if it could not be upgraded: its data may be damaged."""

    def __init__(self, path: Path) -> None:
        """The caller is publishing its next version."""
        self._folder = Folder(path, "space")
        if _format(self._folder) == 1:
            _move_collections_out(self._folder)

    def count_writes(self) -> int:
        """Those made through the API, compacted or not."""
        facts = self._folder.info.get("space", {"log": self._folder.version, "folded_writes": 0})
        records, _, _ = _sqlite_writes(self._folder.home, facts["log"], facts["folded_writes"])
        return facts["folded_writes"] + len(records)

    def writers_excluded(self) -> AbstractContextManager[None]:
        return _old_servers_excluded(self._folder.home)


def _old_servers_excluded(path: Path) -> AbstractContextManager[None]:
    (path / _WRITES).mkdir(exist_ok=True)
    return locked(path / _WRITES, wait=True)


def _format(folder: Folder) -> int:
    return folder.manifest["format_version"]


def _updated_mirror(old: Folder, update: Callable[[Path], None]) -> Path | None:
    """A tree of symbolic links to the folder's files, which an update replaces one by one.

    None if another version has been published meanwhile, since the links may then lack writes.
    """
    key = old.path, old.version, old.log.end().position if old.has_log else 0
    if key not in _mirrors:
        with explained(Path(tempfile.gettempdir()), "written"), ExitStack() as held:
            scratch = tempfile.TemporaryDirectory(prefix="polyseme-")
            with suppress(Busy, FileNotFoundError):  # It has no such writes, or no longer.
                held.enter_context(locked(old.home / _WRITES, shared=True, wait=True))
            _copy_tree(old.home.absolute(), Path(scratch.name, "mirror"), _mirror_file)
        if not old.is_current():
            return None
        _mirrors.setdefault(key, scratch)
    mirror = Path(_mirrors[key].name, "mirror")
    try:
        update(mirror)
    except StoreError as error:
        del _mirrors[key]
        raise StoreError(str(error).replace(str(mirror), str(old.path))) from None
    return mirror


def _mirror_file(source: Path, target: Path) -> None:
    """What another process may change is copied."""
    if source.name == MANIFEST or source.parent.name == _WRITES:
        shutil.copyfile(source, target)
    else:
        target.symlink_to(source)


def _copy_tree(source: Path, target: Path, copy_file: Callable[[Path, Path], object]) -> None:
    """Unlike shutil's, the new directories can be written to even if the old ones cannot."""
    target.mkdir(parents=True)
    for entry in sorted(source.iterdir(), reverse=True):  # A write-ahead file before its database.
        if entry.is_dir() and entry.name != "lost+found":
            _copy_tree(entry, target / entry.name, copy_file)
        elif entry.is_file() and not entry.name.endswith(".lock"):
            copy_file(entry, target / entry.name)


def _upgrade_space(old: Folder, draft: Draft) -> None:
    from polyseme_server.storage.space_info import SpaceInfo

    old.check()
    draft.info = _with_efforts(old.info)
    renewed = ("field", "words_", "aliases_", "folded_", "flat_") if _format(old) == 1 else "field"
    draft.link(old, [name for name in old.files if not Path(name).name.startswith(renewed)])
    facts = draft.info.get("space") or _complete_format_1(old, draft)
    for number, info in enumerate(draft.info.get("shards", [])):
        old.shard(number).check()
        info["fields"] = _derive_fields(old.shard(number), draft.shard(number))
    if not old.shard_count():
        draft.info["fields"] = _derive_fields(old, draft)
    for name in folder_names(old.directory / SUBSETS):
        _carry_subset(old, name, draft)

    records, next_rank, fields = _sqlite_writes(old.home, facts["log"], facts["folded_writes"])
    draft.start_log(records)
    kept = {name: facts[name] for name in facts.keys() - {"log", "folded_writes", "schema"}}
    draft.info["former_fields"] = list(map(name_digest, {*facts.get("schema", ()), *fields}))
    kept["next_rank"] = max(next_rank, facts["next_rank"])
    draft.info["space"] = dataclasses.asdict(
        SpaceInfo(**kept, compacted_writes=facts["folded_writes"])
    )


def _with_efforts(info: dict[str, Any]) -> dict[str, Any]:
    """A copy of a space's or a subset's facts. Format 2 calls an index's effort its caution."""
    info = copy.deepcopy(info)
    for segment in info.get("shards", [info]):
        if "caution" in segment["index"]:
            segment["index"]["effort"] = segment["index"].pop("caution")
    return info


def _derive_fields(old: Folder, draft: Draft) -> dict[str, Any]:
    """What the columns hold may have changed, so they are made again from each entry's JSON."""
    from polyseme_server.storage.matrix import blocks

    texts = Texts(old, "fields") if old.has("fields_text") else None
    with write_fields(draft) as fields:
        for block in blocks(old.info["size"], old.info["dimensions"]):
            rows = range(block.start, block.stop)
            fields.add(texts.get(rows) if texts else ["{}"] * len(rows))
    return fields.info


def _complete_format_1(old: Folder, draft: Draft) -> dict[str, Any]:
    """Write what it lacks, move its collections out, and give the facts that format 2 has."""
    from polyseme_server.storage.keys import guess_key_kind, is_sorted_by_spelling
    from polyseme_server.storage.matrix import usual_length
    from polyseme_server.storage.vocabulary import Vocabulary, write_vocabulary

    keys, vectors = Vocabulary(old), old.array("vectors")
    aliases, rows = keys.aliases()
    with write_vocabulary(draft) as vocabulary:  # It has more loose spellings by now.
        vocabulary.add(keys.words(range(len(keys))), list(zip(aliases, keys.words(rows.tolist()))))
    draft.save("ranks", np.arange(len(keys), dtype=np.int64))
    draft.info["index"] = _calibrated(old, old.info["index"], old)
    _move_collections_out(old)
    return {
        "build": old.version,
        "log": old.version,
        "folded_writes": 0,
        "next_rank": len(keys),
        "keys": guess_key_kind(keys),
        "sorted_by_spelling": is_sorted_by_spelling(keys),
        "precision": vectors.dtype.name,
        "usual_length": usual_length(vectors),
    }


def _move_collections_out(old: Folder) -> None:
    for name in folder_names(old.directory / COLLECTIONS):
        target = old.home / COLLECTIONS / name
        if not target.exists():  # Otherwise format 2 has taken it over.
            shutil.rmtree(partial := target.with_name(f".{name}.partial"), ignore_errors=True)
            _copy_tree(old.directory / COLLECTIONS / name, partial, _copy_or_point)
            move_into_place(partial, target)
            sync(old.home)


def _copy_or_point(source: Path, target: Path) -> None:
    shutil.copyfile(source, target, follow_symlinks=False)  # A mirror's links stay links.


def _carry_subset(space: Folder, name: str, draft: Draft) -> None:
    path, target = space.directory / SUBSETS / name, draft.directory / SUBSETS / name
    try:
        old = Folder(path, "subset")
        old.verify()
    except StoreError:  # A damaged subset fails alone, as it did before.
        _copy_tree(path, target, _copy_or_point)
        return
    with publish(target, "subset") as subset:
        subset.link(old, old.files)
        subset.info = _with_efforts(old.info)
        if _format(old) == 1:
            dimensions = np.array(old.info["dimensions"], np.int64)
            subset.info |= {"index": _calibrated(old, old.info["index"], space, dimensions)}


def _calibrated(
    data: Data, index: dict[str, Any], space: Folder, dimensions: np.ndarray | None = None
) -> dict[str, Any]:
    """Format 1 has no effort. It gets the least at which a search finds the stored neighbors."""
    from polyseme_server.storage.matrix import Matrix
    from polyseme_server.vectors.indexes.index import FLAT
    from polyseme_server.vectors.indexes.ivf import EFFORTS, Ivf
    from polyseme_server.vectors.indexes.rankings import StoredRankings
    from polyseme_server.vectors.indexes.scan import View
    from polyseme_server.vectors.indexes.selection import Selection

    if index["kind"] == FLAT:
        return index
    view = View(Matrix(space), dimensions)
    lists, neighbors = Ivf(data, view), StoredRankings(data, "neighbors")
    selection = Selection(10, view.matrix.size)
    spaced = range(0, len(neighbors), 1 + len(neighbors) // _CALIBRATING_WORDS)
    stored = {row: hits for row in spaced if (hits := neighbors.get(row, selection))}
    rows = np.array(list(stored), np.int64)
    queries = view.project(view.matrix.vectors[rows])

    def agrees(effort: float) -> bool:
        found = lists.search(queries, selection, rows[:, None].copy(), effort)
        missed = sum(
            np.mean(hits.scores < known.scores[-1] - 1e-6)
            for hits, known in zip(found, stored.values())
            if hits
        )
        return bool(missed <= (1 - _AGREEMENT) * len(rows))

    effort = next(filter(agrees, EFFORTS), EFFORTS[-1])
    return {"kind": index["kind"], "recall": index["recall"], "effort": effort}


def _sqlite_writes(home: Path, name: str, compacted: int) -> tuple[list[Record], int, list[str]]:
    """Format 2's writes after the compacted ones, the next free rank, and all fields written."""
    path = home / _WRITES / f"{name}.sqlite"
    if not path.exists():
        if path.with_suffix(".started").exists():
            raise StoreError(f"{path} is missing; it held writes made through the API")
        return [], 0, []
    with tempfile.TemporaryDirectory(prefix="polyseme-") as scratch:  # Even reading changes it.
        # In this order, as an old server that stops moves the first file's writes into the second.
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{path}-wal", Path(scratch, f"{path.name}-wal"))
        shutil.copyfile(path, Path(scratch, path.name))
        try:
            with closing(sqlite3.connect(Path(scratch, path.name))) as database:
                _, trimmed, next_rank = database.execute("SELECT * FROM progress").fetchone()
                names = [name for (name,) in database.execute("SELECT field FROM schema")]
                columns = "number, checksum, rank, key, fields, vector"
                query = f"SELECT {columns} FROM writes WHERE number > ? ORDER BY number"
                rows = database.execute(query, [compacted]).fetchall()
                _check_frames(path, database.execute("PRAGMA wal_checkpoint").fetchone()[1])
        except sqlite3.Error as error:
            raise StoreError(f"{path} is damaged: {error}") from error
    if trimmed > compacted:
        raise StoreError(f"{path} is of a later version than {MANIFEST}, so writes are lost")
    records = []
    for number, checksum, rank, key, fields, vector in rows:
        described = zlib.crc32(f"{number} {rank} {key} {fields}".encode())
        if not isinstance(vector, bytes) or zlib.crc32(vector, described) != checksum:
            raise StoreError(f"{path} is damaged: write {number} fails its checksum")
        records.append(Record(key, fields if vector else "", vector, rank))
    return records, next_rank, names


def _check_frames(path: Path, recovered: int) -> None:
    """SQLite takes a damaged frame for the end of its write-ahead file. Its index knows better."""
    frames, index = Path(f"{path}-wal"), Path(f"{path}-shm")
    if frames.exists() and index.exists():
        with frames.open("rb") as file:
            salts, known = file.read(24)[16:], index.read_bytes()
        if salts and known[32:40] == salts and struct.unpack_from("I", known, 16)[0] > recovered:
            raise StoreError(
                f"{frames} is damaged, so acknowledged writes are lost. Restore a backup, or "
                f"remove {index.name} to go on with the writes before the damage"
            )


def _upgrade_collection(old: Folder, draft: Draft) -> None:
    """It gets no index here: having no `analysis`, it is indexed when it is opened."""
    if _format(old) == 1:
        old.verify()
        text_field = "text"  # Its own name was not kept.
        while text_field in old.info["fields"]:
            text_field += "_"
        draft.info = {"settings": {"text_fields": {text_field: 1.0}}, "api_writes": 0}
        draft.start_log(_format_1_documents(old, text_field))
        return
    draft.info = {name: old.info[name] for name in ("settings", "api_writes", "fields")}
    old.directory /= "kept"
    old.files = {
        name: {"bytes": (old.directory / name).stat().st_size, "sha256": checksum}
        for name, checksum in old.info["checksums"].items()
        if name.startswith("encoder/")
    }
    draft.link(old, old.files)
    if old.files and "encoder/recipe.json" not in old.files:
        _write_recipe(draft.directory / "encoder")
    draft.start_log(_format_2_documents(old.directory / "documents.log", old.info["log_bytes"]))


def _write_recipe(encoder: Path) -> None:
    """The model must go on making vectors like those that are stored beside it."""
    from polyseme_server.models.recipe import Recipe

    path = encoder / "pooling.json"
    is_cls = path.exists() and json.loads(path.read_bytes()).get("pooling_mode_cls_token")
    is_pooled = b"sentence_embedding" in (encoder / "model.onnx").read_bytes()
    recipe = Recipe([] if is_pooled else ["cls" if is_cls else "mean"])
    (encoder / "recipe.json").write_text(json.dumps(dataclasses.asdict(recipe)))


def _format_1_documents(old: Folder, text_field: str) -> Iterator[Record]:
    data = old.array("documents").data  # each one's id, text and fields, in UTF-8
    starts = old.array("document_starts").data  # (3 * documents + 1,)
    for first in range(0, len(starts) - 1, 3):
        strings = (data[starts[at] : starts[at + 1]] for at in range(first, first + 3))
        id_, text, fields = (str(string, "utf-8") for string in strings)
        yield Record(
            id_,
            compact_json({text_field: text} | json.loads(fields, parse_constant=lambda _: None)),
        )


def _format_2_documents(path: Path, end: int) -> Iterator[Record]:
    """Each is a CRC-32, two lengths, `[id, fields]` in JSON, and a vector."""
    with path.open("rb") as file:
        while (position := file.tell()) < end:
            head = file.read(12).ljust(12)
            checksum, json_size, vector_size = struct.unpack("<III", head)
            body = file.read(min(json_size + vector_size, end - position))
            if zlib.crc32(head[4:] + body) != checksum:
                raise StoreError(f"{path} is damaged at byte {position:,}")
            id_, fields = json.loads(body[:json_size])
            yield Record(id_, "" if fields is None else compact_json(fields), body[json_size:])
