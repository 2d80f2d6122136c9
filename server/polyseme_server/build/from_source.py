"""A build as users ask for it: any source, and options that a rebuild remembers."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from polyseme_server.build.pipeline import BuildSettings, build_space, relearn_space
from polyseme_server.errors import StoreError, UserError
from polyseme_server.options import option
from polyseme_server.readers import ReadOptions, ReadReport, read_vectors
from polyseme_server.storage.folder import is_kind, read_manifest
from polyseme_server.vectors.segments.backend import LOCAL, Backend

_MOST_SHARDS = 256  # A build has three files open for each.
_OF_THE_SPACE = ("senses", "precision", "seed", "keys", "metric", "shards", "date_order")
_OF_THE_ENTRIES = ("limit", "fields")  # A space that is its own source has these already.
_NEVER_REMEMBERED = ("limit", "trust_pickle")  # among the options for reading


class Built(NamedTuple):
    info: dict[str, Any]  # the manifest's facts
    remembered: dict[str, Any]  # the options that came from the earlier build


def build_from(
    source: Any,
    target: Path,
    options: Mapping[str, Any],
    *,
    replace: bool = False,
    discard_writes: bool = False,
    backend: Backend = LOCAL,
) -> Built:
    """`options` holds only what the user gave: `half`, or fields of BuildSettings, ReadOptions."""
    if "half" in options:
        options = {**options, "precision": "float16" if options["half"] else "float32"}
    if options.get("shards", 1) > _MOST_SHARDS:
        raise UserError(
            f"{option('shards', options['shards'])} is over the limit of {_MOST_SHARDS}"
        )
    is_path = isinstance(source, str | Path)
    name = Path(source).name if is_path else type(source).__name__
    is_space = is_path and is_kind(Path(source), "space")
    remembered = _earlier_options(target, name, is_space) if replace else {}
    remembered = {key: value for key, value in remembered.items() if key not in options}
    chosen = remembered | dict(options)
    if is_space and "metric" not in chosen:  # A copy of a space scores as that space does.
        chosen["metric"] = _earlier_options(Path(source), name, True).get("metric", "cosine")

    reading = {f.name: chosen[f.name] for f in dataclasses.fields(ReadOptions) if f.name in chosen}
    own = {key: chosen[key] for key in (*_OF_THE_SPACE, *_OF_THE_ENTRIES) if key in chosen}
    if own.get("fields"):
        own["fields"] = str(Path(own["fields"]).absolute())
    recorded = {key: str(value) for key, value in reading.items() if key not in _NEVER_REMEMBERED}
    settings = BuildSettings(source=name, reading=recorded, **own)
    if backend.address and settings.shards == 1:
        raise UserError(
            f"{option('ray')} builds a space's shards side by side; give {option('shards')} too"
        )
    if is_space:
        if given := [key for key, value in reading.items() if value]:
            raise UserError(f"{option(given[0])} is for reading a file, and {source} is a space")
        info = relearn_space(Path(source), target, settings, replace, discard_writes, backend)
        return Built(info, remembered)

    if reading.get("words"):
        reading["words"] = Path(reading["words"])
    report = ReadReport()
    batches = read_vectors(source, ReadOptions(**reading), report)
    info = build_space(
        batches,
        report,
        target,
        settings,
        replace=replace,
        discard_writes=discard_writes,
        backend=backend,
    )
    return Built(info, remembered)


def _earlier_options(target: Path, source_name: str, is_space: bool) -> dict[str, Any]:
    try:
        settings = read_manifest(target, "space")["info"]["settings"]
    except StoreError:  # There is none, or the build will say what is wrong with it.
        return {}
    defaults = BuildSettings()
    names = _OF_THE_SPACE if is_space else (*_OF_THE_SPACE, *_OF_THE_ENTRIES)
    kept = {n: settings[n] for n in names if n in settings and settings[n] != getattr(defaults, n)}
    is_same_file = not is_space and settings["source"] == source_name
    return kept | (settings.get("reading", {}) if is_same_file else {})
