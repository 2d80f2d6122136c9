"""One unchanging state of a collection.

    NAME/manifest.json                       settings, counts, checksums, and where the log ends
    NAME/data-VERSION/kept/documents.log
    NAME/data-VERSION/kept/index/            tantivy's
    NAME/data-VERSION/kept/encoder/          the sentence model, if there is one
    NAME/data-VERSION/kept/vectors/          an index of its vectors, if they are many

Every write publishes a new version, whose files are hard links to the last one's plus what is new.
"""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from polyseme_server.documents.storage.engine import Engine
from polyseme_server.documents.storage.log import Log, Record
from polyseme_server.documents.storage.place import KIND
from polyseme_server.documents.storage.values import Fields, text_key
from polyseme_server.documents.text.analyzer import analysis_version, analyzer
from polyseme_server.errors import InvalidRequest, SourceError, StoreError, Unsupported, quoted
from polyseme_server.language.unicode import normalize
from polyseme_server.models.encoder import Encoder, open_encoder
from polyseme_server.readers.documents import field_text
from polyseme_server.storage.checksums import file_checksum
from polyseme_server.storage.folder import Folder

if TYPE_CHECKING:
    from polyseme_server.documents.storage.vectors import Vectors

KEPT = "kept"  # A subfolder, since publishing would hash files at the top again on every write.
LOG, INDEX, ENCODER, VECTORS = "documents.log", "index", "encoder", "vectors"
MAX_TEXT_FIELDS = 16

_OPENING_CHARACTERS = 3000

_log = logging.getLogger(__name__)

# A file's checksum, inode and time of modification, when it was last found whole.
Checked = set[tuple[str, int, int]]


@dataclass(frozen=True)
class Settings:
    text_fields: dict[str, float] = field(default_factory=lambda: {"text": 1.0})  # with weights
    language: str | None = None  # None: recognise it
    encoder: str | None = None  # as it was named
    encoder_revision: str = ""  # empty until the model has been fetched
    encoder_options: dict[str, str] = field(default_factory=dict)  # as `fetch_encoder` takes them

    def __post_init__(self) -> None:
        if not 0 < len(self.text_fields) <= MAX_TEXT_FIELDS:
            raise InvalidRequest("text_fields", f"give from 1 to {MAX_TEXT_FIELDS} fields")
        for name, weight in self.text_fields.items():
            if not 0 < len(name) <= 200:
                raise InvalidRequest("text_fields", "a name has from 1 to 200 characters")
            if not 0.001 <= weight <= 1000:
                reason = f"the weight of {quoted(name)} is {weight:g}, not from 0.001 to 1,000"
                raise InvalidRequest("text_fields", reason)

    def texts(self, record: Record) -> list[str]:
        return [field_text(record.fields.get(name)) for name in self.text_fields]

    def opening(self, record: Record) -> str:
        """What an encoder and the re-ranker read, so that a book costs no more than a page."""
        room = _OPENING_CHARACTERS
        return "\n".join(text[:room] for text in self.texts(record) if text)[:room]

    def other_fields(self, record: Record) -> dict[str, Any]:
        """For filters and hits: all but a lone text field. Of several, short ones stay."""
        longest = 1000 if len(self.text_fields) > 1 else -1
        return {
            name: value
            for name, value in record.fields.items()
            if name not in self.text_fields or len(field_text(value)) <= longest
        }


class Documents:
    """What a collection cannot do without. Its indexes may be damaged or out of date."""

    def __init__(self, path: Path) -> None:
        self.folder = Folder(path, KIND)
        self.info = self.folder.info
        self.settings = Settings(**self.info["settings"])
        self.directory = self.folder.directory / KEPT
        try:
            self.log = Log(self.directory / LOG, self.info["log_bytes"])
        except OSError as error:
            raise StoreError(f"{error.filename} cannot be read: {error.strerror}") from error

    @property
    def is_outdated(self) -> bool:
        return bool(self.info["analysis"] != analysis_version())

    def check_files(self, checked: Checked, *folders: str) -> None:
        """Those in the folders, or all. The log's records are checked as they are read instead.

        `checked` is updated.
        """
        checksums = self.info["checksums"]
        current = set(checksums.values())
        checked -= {identity for identity in set(checked) if identity[0] not in current}
        for name, checksum in checksums.items():
            if folders and name.partition("/")[0] not in folders:
                continue
            path = self.directory / name
            try:
                status = path.stat()
                identity = checksum, status.st_ino, status.st_mtime_ns
                if identity not in checked and file_checksum(path) != checksum:
                    raise StoreError(f"{path} is damaged: its checksum differs from the manifest's")
            except OSError as error:
                raise StoreError(f"{path} cannot be read: {error.strerror}") from error
            checked.add(identity)  # at once, so that writes cannot keep a large one from opening


class Collection(Documents):
    """Threads may share it. What an `earlier` state has checked or loaded is not done again."""

    def __init__(self, path: Path, checked: Checked, earlier: "Collection | None" = None) -> None:
        super().__init__(path)
        self.check_files(checked, INDEX, VECTORS)
        self.analyzer = analyzer(self.info["language"])
        self.fields = Fields(self.info["fields"])
        weights = self.settings.text_fields.values()
        self.weights = [weight / max(weights) for weight in weights]
        self.engine = Engine(self.directory / INDEX)
        self._encoder: Encoder | None = None
        self.vectors: Vectors | None = None
        if self.settings.encoder:
            from polyseme_server.documents.storage import vectors  # needs FAISS and numba

            revision = self.settings.encoder_revision
            try:
                self.check_files(checked, ENCODER)
                self._encoder = open_encoder(self.directory / ENCODER, revision)
            except (SourceError, StoreError) as error:
                _log.error("an encoder cannot be loaded: %s", error)
            same_log = earlier and earlier.info["lineage"] == self.info["lineage"]
            known = earlier.vectors if earlier and same_log else None
            built = self.info["vectors"]
            self.vectors = vectors.Vectors(self.directory / VECTORS, built, self.log, known)

    @property
    def encoder(self) -> Encoder | None:
        """One that cannot be loaded stops only the calls that need it."""
        if self.settings.encoder and not self._encoder:
            raise Unsupported("the collection's encoder cannot be loaded; the log says why")
        return self._encoder

    def positions(self, ids: Sequence[str]) -> dict[str, int]:
        """Of those that exist. Ids are exact, where the index has them in one normal form."""
        keys, wanted = [text_key(normalize("NFC", id_)) for id_ in ids], set(ids)
        having = self.engine.holding(self.fields.column("id", "text"), keys)
        found = self.engine.earliest(having, self.engine.count(having) + 1).positions
        return {id_: at for at in found if (id_ := self.log.read(at).id) in wanted}

    def frequency(self, term: str) -> int:
        """How many documents have the term, in the text field where most do."""
        return max([self.engine.frequency(field, term) for field in range(len(self.weights))])

    def idfs(self, terms: Iterable[str]) -> np.ndarray:
        terms = list(terms)
        counts = [self.engine.frequencies(field, terms) for field in range(len(self.weights))]
        return self.engine.idfs(np.max(counts, axis=0))
