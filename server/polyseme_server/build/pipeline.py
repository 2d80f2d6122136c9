"""The stages of a build, in order."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from polyseme_server.build.carry_over import CarryOver, next_version
from polyseme_server.build.segment_writing import placeholder, store_entries, write_indexes
from polyseme_server.build.sense_learning import learn_senses
from polyseme_server.build.source_entries import SourceEntries, keeping_subwords, ranked_in_order
from polyseme_server.compute.parallel import keep_libraries_serial
from polyseme_server.errors import SourceError
from polyseme_server.methods.metric import Metric
from polyseme_server.readers import Batch, ReadReport
from polyseme_server.storage.entries import Entries
from polyseme_server.storage.keys import KeyKind, guess_key_kind, is_sorted_by_spelling
from polyseme_server.storage.matrix import learn_scale, usual_length
from polyseme_server.storage.publish import Draft
from polyseme_server.storage.shard_files import all_vectors
from polyseme_server.storage.space_info import SpaceInfo
from polyseme_server.storage.vocabulary import Vocabulary
from polyseme_server.vectors.segments.backend import LOCAL, READING_ONCE, Backend
from polyseme_server.vectors.space.stored import StoredSpace


@dataclass(frozen=True)
class BuildSettings:
    source: str = ""  # its name, for the record
    reading: dict[str, Any] = dataclasses.field(default_factory=dict)  # likewise, its options
    limit: int | None = None  # likewise: the reader applies it
    fields: str | None = None  # the path of a file with the entries' fields
    senses: int | None = None  # by default, as many as suit the source
    precision: str = "float32"
    seed: int = 0
    keys: KeyKind | None = None  # by default, what they look like
    metric: str = "cosine"
    shards: int = 1
    date_order: str | None = None  # for dates such as 3/5/2024 that no others settle


def build_space(
    batches: Iterable[Batch],
    report: ReadReport,
    target: Path,
    settings: BuildSettings,
    *,
    replace: bool = False,
    discard_writes: bool = False,
    atoms: np.ndarray | None = None,
    backend: Backend = LOCAL,
) -> dict[str, Any]:
    """Build and publish a space, and give its manifest's facts. Given `atoms` are not relearned."""
    with next_version(target, replace=replace, discard_writes=discard_writes) as (draft, earlier):
        earlier.check_no_writes()
        entries = ranked_in_order(keeping_subwords(batches, draft, settings.precision))
        source = _source_entries(entries, report, settings)
        _build(draft, source, settings, settings.keys, earlier, atoms, backend)
    return draft.info


def relearn_space(
    path: Path,
    target: Path,
    settings: BuildSettings,
    replace: bool,
    discard_writes: bool,
    backend: Backend,
) -> dict[str, Any]:
    """As `build_space`, from a space's entries. They keep their ranks."""
    is_own_source = target.exists() and target.samefile(path)
    with next_version(target, replace=replace, discard_writes=discard_writes) as (draft, earlier):
        if not is_own_source:
            earlier.check_no_writes()
        space = StoredSpace(path, READING_ONCE, read_only=True).latest()
        # Senses belong to one scale, so a space that is given some stops training itself.
        is_self_training = space.build.info.is_self_training and settings.senses == 0
        if is_own_source and is_self_training and not space.size:
            write_empty(draft, space.width, settings)
            draft.info["carried_over"] = earlier.write(draft, earlier.subsets, backend)
            earlier.continue_from(space, draft)
            return draft.info | {"size": 0, "dimensions": space.width}  # not the placeholder's
        if not space.size:
            raise SourceError(f"{path} has no entries to learn from")
        if space.model.subwords:
            space.model.subwords.copy_to(draft, settings.precision)
        report = ReadReport(format="space", words=space.size)
        source = _source_entries(space.entries(), report, settings)
        keys = settings.keys or space.build.info.keys
        _build(draft, source, settings, keys, earlier, None, backend)
        if is_own_source:
            earlier.continue_from(space, draft)
            draft.info["space"]["is_self_training"] = is_self_training
    return draft.info


def write_empty(draft: Draft, width: int, settings: BuildSettings) -> None:
    """A space with no entries, which trains itself as they come. At width 0 it takes none."""
    store_entries(draft, [placeholder(width or 1)], settings.precision, settings.shards)
    learn_scale(draft, Metric.named(settings.metric))
    write_indexes(draft, None, LOCAL)
    info = SpaceInfo(
        build=draft.version,
        next_rank=0,
        keys=settings.keys or "ids",
        sorted_by_spelling=False,
        precision=settings.precision,
        usual_length=1.0,
        is_empty=True,
        is_self_training=True,
        takes_entries=width > 0,
    )
    draft.info |= {
        "source": dataclasses.asdict(ReadReport(format="space")),
        "settings": dataclasses.asdict(settings),
        "space": dataclasses.asdict(info),
    }


def _source_entries(
    batches: Iterable[Entries], report: ReadReport, settings: BuildSettings
) -> SourceEntries:
    metric = Metric.named(settings.metric)
    return SourceEntries(batches, report, settings.precision, metric, settings.fields)


def _build(
    draft: Draft,
    source: SourceEntries,
    settings: BuildSettings,
    keys: KeyKind | None,
    earlier: CarryOver,
    atoms: np.ndarray | None,
    backend: Backend,
) -> None:
    store_entries(draft, source, settings.precision, settings.shards)
    keys = keys or guess_key_kind(Vocabulary(draft))
    source.check(keys)
    draft.info["source"] = dataclasses.asdict(source.report)
    keep_libraries_serial()
    learn_scale(draft, Metric.named(settings.metric))
    if not (draft.array("mean").any() or draft.array("deviation").any()):
        raise SourceError("every vector of the source is zero")
    subsets = earlier.subsets_for_new_model(draft, keys)  # It may stop the build: so, early.
    vectors, by_spelling = all_vectors(draft), is_sorted_by_spelling(Vocabulary(draft))
    senses = learn_senses(draft, vectors, not by_spelling, settings.senses, settings.seed, atoms)
    write_indexes(draft, senses, backend)
    info = SpaceInfo(
        build=draft.version,
        next_rank=int(draft.array("ranks")[-1]) + 1,
        keys=keys,
        sorted_by_spelling=by_spelling,
        precision=settings.precision,
        usual_length=usual_length(vectors),
    )
    draft.info |= {"settings": dataclasses.asdict(settings), "space": dataclasses.asdict(info)}
    draft.info["carried_over"] = earlier.write(draft, subsets, backend)
