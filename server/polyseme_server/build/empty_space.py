"""Creating a space that has no entries yet."""

from pathlib import Path

from polyseme_server.build.carry_over import next_version
from polyseme_server.build.pipeline import BuildSettings, write_empty
from polyseme_server.errors import AlreadyExists, InvalidRequest, quoted
from polyseme_server.methods.metric import METRIC_NAMES
from polyseme_server.readers.limits import MAX_DIMENSIONS
from polyseme_server.storage.folder import is_kind


def create_space(target: Path, dimensions: int | None, metric: str) -> None:
    """Without `dimensions` it takes no entries, and is only a home for collections."""
    if dimensions is not None and not 1 <= dimensions <= MAX_DIMENSIONS:
        reason = f"must be from 1 to {MAX_DIMENSIONS:,}, not {dimensions:,}"
        raise InvalidRequest("dimensions", reason)
    if metric not in METRIC_NAMES:
        raise InvalidRequest("metric", f"must be cosine, dot or euclidean, not {quoted(metric)}")
    if is_kind(target, "space"):
        raise AlreadyExists(f"{target} is already a space; open it, or choose another path")
    settings = BuildSettings(senses=0, keys="ids", metric=metric)
    with next_version(target, replace=False) as (draft, _):
        write_empty(draft, dimensions or 0, settings)
