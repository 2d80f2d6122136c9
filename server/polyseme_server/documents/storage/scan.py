"""Going through a collection in the order of its ids' digests.

A position changes with every write to a document, and with every compaction, but a digest never
does. So the last digest of a page is all the state that a cursor needs.
"""

from collections.abc import Iterator

from polyseme_server.documents.storage import filtering
from polyseme_server.documents.storage.collection import Collection
from polyseme_server.documents.storage.values import BUCKET, BUCKET_DIGITS, id_digest
from polyseme_server.fields.filters import Filter, Keys
from polyseme_server.storage.files import Checkpoint

_BUCKETS = 16**BUCKET_DIGITS
_STEPS_A_PAGE = 4  # What is read of the last step is partly in vain, and each step is a query.
_STEP_BYTES = 1 << 20


def scan(
    collection: Collection, tree: Filter, after: str, page_size: int, checkpoint: Checkpoint
) -> Iterator[tuple[str, int]]:
    """The digests and positions of the documents that pass. It reads a few buckets at a time."""
    info = collection.info
    documents, live_bytes = max(info["documents"], 1), info["log_bytes"] - info["wasted_bytes"]
    step_size = min(page_size // _STEPS_A_PAGE, documents * _STEP_BYTES // live_bytes) + 1
    start, width = int(after[:BUCKET_DIGITS] or "0", 16), _BUCKETS * step_size // documents + 1
    while start < _BUCKETS:
        checkpoint()
        buckets = range(start, min(start + width, _BUCKETS))
        keys = Keys(BUCKET, tuple(f"{bucket:0{BUCKET_DIGITS}x}" for bucket in buckets))
        query = filtering.passing(collection, tree, checkpoint, collection.engine.holding(keys))
        positions = filtering.positions(collection, query, 2 * step_size)
        pairs = [(id_digest(collection.log.read(at).key), at) for at in positions]
        yield from sorted(pair for pair in pairs if pair[0] > after)
        start = buckets.stop
        if 2 * len(positions) < step_size:  # The filter passes few.
            width *= 2
