"""The stages of a build, in order."""

import dataclasses
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from polyseme_server.build.carry_over import CarryOver
from polyseme_server.build.segments import store_entries, stored_schema, write_indexes
from polyseme_server.build.senses import learn_senses
from polyseme_server.build.source_entries import SourceEntries, keeping_subwords, ranked_in_order
from polyseme_server.compute.parallel import keep_libraries_serial
from polyseme_server.errors import SourceError
from polyseme_server.readers import Batch, ReadReport
from polyseme_server.storage.keys import KeyKind, guess_key_kind, is_sorted_by_spelling
from polyseme_server.storage.matrix import learn_scale, usual_length
from polyseme_server.storage.publish import Draft, publish
from polyseme_server.storage.shards import all_vectors
from polyseme_server.storage.space_info import SpaceInfo
from polyseme_server.storage.vocabulary import Vocabulary
from polyseme_server.storage.write_log import WriteLog
from polyseme_server.vectors.segments.hosting import HERE, READING_ONCE, Hosting
from polyseme_server.vectors.space.space import Space
from polyseme_server.vectors.space.stored import open_space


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
    shards: int = 1


def build_space(
    batches: Iterable[Batch],
    report: ReadReport,
    target: Path,
    settings: BuildSettings,
    *,
    replace: bool = False,
    discard_writes: bool = False,
    atoms: np.ndarray | None = None,
    hosting: Hosting = HERE,
) -> dict[str, Any]:
    """Build and publish a space, and give its manifest's facts. Given `atoms` are not relearned."""
    with _replacing(target, replace, discard_writes) as (draft, earlier):
        entries = ranked_in_order(keeping_subwords(batches, draft, settings.precision))
        source = SourceEntries(entries, report, settings.precision, settings.fields)
        _build(draft, source, settings, settings.keys, earlier, atoms, hosting)
    return draft.info


def relearn_space(
    path: Path,
    target: Path,
    settings: BuildSettings,
    replace: bool,
    discard_writes: bool,
    hosting: Hosting,
) -> dict[str, Any]:
    """As `build_space`, from a space's entries. They keep their ranks."""

    def build(draft: Draft, earlier: CarryOver) -> Space:
        space = open_space(path, READING_ONCE)
        if not space.size:
            raise SourceError(f"{path} has no entries to learn from")
        if space.model.subwords:
            space.model.subwords.copy_to(draft, settings.precision)
        report = ReadReport(format="space", words=space.size)
        source = SourceEntries(space.entries(), report, settings.precision, settings.fields)
        keys = settings.keys or space.build.info.keys
        _build(draft, source, settings, keys, earlier, None, hosting)
        return space

    if not (target.exists() and target.samefile(path)):
        with _replacing(target, replace, discard_writes) as (draft, earlier):
            build(draft, earlier)
        return draft.info
    with publish(target, "space", replace=replace) as draft:  # The log goes on, so writes can.
        space = build(draft, CarryOver(target))
        draft.info["space"] |= continued_log(space, draft)
    trim_log(target, draft.info)
    return draft.info


def continued_log(space: Space, draft: Draft) -> dict[str, Any]:
    """The part of `SpaceInfo` that ties a version with all of a space's entries to its log."""
    added = stored_schema(draft)
    fields = {*space.schema, *added}
    return {
        "log": space.build.info.log,
        "folded_writes": space.last_write,
        "next_rank": space.next_rank,
        "schema": {
            f: sorted({*space.schema.get(f, ()), *added.get(f, ())}) for f in sorted(fields)
        },
    }


def trim_log(path: Path, info: dict[str, Any]) -> None:
    WriteLog(path, info["space"]["log"]).trim(info["space"]["folded_writes"])


@contextmanager
def _replacing(
    target: Path, replace: bool, discard_writes: bool
) -> Iterator[tuple[Draft, CarryOver]]:
    """Publishing a space whose write log starts anew."""
    with ExitStack() as held, publish(target, "space", replace=replace) as draft:
        earlier = CarryOver(target)
        earlier.check_no_writes(discard_writes)
        yield draft, earlier
        # Writes go on during a build. From here until it is published, they wait.
        held.enter_context(earlier.writes_ended(discard_writes, draft.version))


def _build(
    draft: Draft,
    source: SourceEntries,
    settings: BuildSettings,
    keys: KeyKind | None,
    earlier: CarryOver,
    atoms: np.ndarray | None,
    hosting: Hosting,
) -> None:
    store_entries(draft, source, settings.precision, settings.shards)
    keys = keys or guess_key_kind(Vocabulary(draft))
    source.check(keys)
    draft.info["source"] = dataclasses.asdict(source.report)
    keep_libraries_serial()
    learn_scale(draft)
    if not (draft.array("mean").any() or draft.array("deviation").any()):
        raise SourceError("every vector of the source is zero")
    subsets = earlier.subsets_for_new_model(draft, keys)  # It may stop the build: so, early.
    vectors, by_spelling = all_vectors(draft), is_sorted_by_spelling(Vocabulary(draft))
    senses = learn_senses(draft, vectors, not by_spelling, settings.senses, settings.seed, atoms)
    write_indexes(draft, senses, hosting)
    info = SpaceInfo(
        build=draft.version,
        log=draft.version,
        folded_writes=0,
        next_rank=int(draft.array("ranks")[-1]) + 1,
        keys=keys,
        sorted_by_spelling=by_spelling,
        precision=settings.precision,
        usual_length=usual_length(vectors),
        schema={field: sorted(kinds) for field, kinds in stored_schema(draft).items()},
    )
    draft.info |= {"settings": dataclasses.asdict(settings), "space": dataclasses.asdict(info)}
    draft.info["carried_over"] = earlier.write(draft, subsets, hosting)
