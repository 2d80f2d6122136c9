"""Creating a space that has no entries yet."""

import dataclasses
from pathlib import Path

from polyseme_server.build.carry_over import next_version
from polyseme_server.build.pipeline import BuildSettings
from polyseme_server.build.segment_writing import placeholder, store_entries, write_indexes
from polyseme_server.errors import AlreadyExists, InvalidRequest, quoted
from polyseme_server.readers import ReadReport
from polyseme_server.readers.limits import MAX_DIMENSIONS
from polyseme_server.storage.folder import is_kind
from polyseme_server.storage.matrix import learn_scale
from polyseme_server.storage.space_info import SpaceInfo
from polyseme_server.vectors.segments.backend import LOCAL


def create_space(target: Path, dimensions: int | None, metric: str) -> None:
    """Without `dimensions` it takes no entries, and is only a home for collections."""
    if dimensions is not None and not 1 <= dimensions <= MAX_DIMENSIONS:
        reason = f"must be from 1 to {MAX_DIMENSIONS:,}, not {dimensions:,}"
        raise InvalidRequest("dimensions", reason)
    if metric != "cosine":
        raise InvalidRequest("metric", f"must be 'cosine', not {quoted(metric)}")
    if is_kind(target, "space"):
        raise AlreadyExists(f"{target} is already a space; open it, or choose another path")
    settings = BuildSettings(senses=0, keys="ids")
    with next_version(target, replace=False) as (draft, _):
        store_entries(draft, [placeholder(dimensions or 1)], settings.precision, settings.shards)
        learn_scale(draft)
        write_indexes(draft, None, LOCAL)
        info = SpaceInfo(
            build=draft.version,
            keys="ids",
            sorted_by_spelling=False,
            precision=settings.precision,
            usual_length=1.0,
            next_rank=0,
            is_empty=True,
            is_self_training=True,
            takes_entries=dimensions is not None,
        )
        draft.info |= {
            "source": dataclasses.asdict(ReadReport()),
            "settings": dataclasses.asdict(settings),
            "space": dataclasses.asdict(info),
        }
