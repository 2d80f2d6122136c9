"""Writing a space's one built segment, or its shards: first the entries, and then their indexes."""

from collections.abc import Iterable
from functools import partial
from importlib.metadata import version

import numpy as np
from numpy.typing import DTypeLike

from polyseme_server.build.sense_learning import summed_facts, write_sense_codes
from polyseme_server.build.shard_jobs import write_shards
from polyseme_server.compute.parallel import keep_libraries_serial
from polyseme_server.errors import SourceError
from polyseme_server.fields.values import MAX_FIELDS, folded_name
from polyseme_server.methods.sparse_coding import SenseModel
from polyseme_server.storage.entries import Entries, stored_tags, write_entries
from polyseme_server.storage.fields import write_fields
from polyseme_server.storage.files import Checkpoint
from polyseme_server.storage.folder import Data
from polyseme_server.storage.matrix import Matrix, Scale, blocks, copy_scale, write_columns
from polyseme_server.storage.publish import Draft
from polyseme_server.storage.shard_files import deal_entries
from polyseme_server.storage.texts import Texts
from polyseme_server.storage.vocabulary import Vocabulary, write_vocabulary
from polyseme_server.vectors.indexes.extremes import write_extremes
from polyseme_server.vectors.indexes.index_build import STORED_WORDS, write_index
from polyseme_server.vectors.indexes.scan import View
from polyseme_server.vectors.segments.backend import Backend
from polyseme_server.vectors.segments.model import read_senses


def placeholder(width: int) -> Entries:
    """The one row of a space that has no entries. See `SpaceInfo.is_empty`."""
    return Entries([""], np.zeros(1, np.int64), np.zeros((1, width)), ["{}"])


def store_entries(
    draft: Draft, batches: Iterable[Entries], precision: DTypeLike, shards: int
) -> None:
    if shards == 1:
        draft.info["fields"] = write_entries(draft, batches, precision)
    else:
        deal_entries(draft, batches, precision, shards)


def write_indexes(draft: Draft, senses: SenseModel | None, backend: Backend) -> None:
    """Complete a draft whose entries and model are written."""
    draft.info["built_by"] = f"polyseme {version('polyseme')}"
    if not (count := draft.shard_count()):
        _index_segment(draft, senses, STORED_WORDS)
        return
    write_shards(draft, count, partial(_write_shard, Data(draft.directory), bool(senses)), backend)
    draft.info |= {
        "size": sum(shard["size"] for shard in draft.info["shards"]),
        "dimensions": Scale(draft).width,
        "senses": senses and summed_facts(draft),
    }
    if len(set(map(folded_name, stored_tags(draft.info)))) > MAX_FIELDS:
        raise SourceError(f"the entries have over {MAX_FIELDS:,} different fields, the limit")


def _index_segment(draft: Draft, senses: SenseModel | None, stored_words: int) -> None:
    keep_libraries_serial()
    write_columns(draft)
    matrix = Matrix(draft)
    write_extremes(draft, matrix)
    draft.info |= {
        "size": matrix.size,
        "dimensions": matrix.width,
        "senses": senses and write_sense_codes(draft, matrix, senses),
        "index": write_index(draft, View(matrix), stored_words=stored_words),
    }


def _write_shard(
    space: Data, has_senses: bool, draft: Draft, number: int, checkpoint: Checkpoint
) -> None:
    """Make a whole built segment of the vectors and fields that were dealt to it."""
    count, keys, dealt = (
        space.shard_count(),
        Vocabulary(space),
        Texts(space.shard(number), "fields"),
    )
    rows, scale = range(number, len(keys), count), Scale(space)
    with write_vocabulary(draft) as vocabulary, write_fields(draft) as fields:
        for block in blocks(len(rows), scale.width):
            vocabulary.add(keys.words(rows[block]))
            fields.add(dealt.get(range(block.start, block.stop)))
    draft.info["fields"] = fields.info
    draft.save("ranks", np.array(space.array("ranks")[number::count]))
    copy_scale(scale, draft)
    # No stored neighbors: a query waits for the other shards, which have to search.
    _index_segment(draft, read_senses(space) if has_senses else None, stored_words=0)
