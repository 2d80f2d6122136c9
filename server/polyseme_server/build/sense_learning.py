"""Learning a space's senses and encoding every word."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from polyseme_server.compute.parallel import map_in_order
from polyseme_server.errors import UserError
from polyseme_server.methods import sparse_coding
from polyseme_server.methods.sparse_coding import SenseModel
from polyseme_server.options import option
from polyseme_server.progress import progress
from polyseme_server.storage.codes import Lists, write_codes
from polyseme_server.storage.matrix import Matrix, blocks
from polyseme_server.storage.publish import Draft
from polyseme_server.storage.shard_files import Vectors
from polyseme_server.vectors.segments.model import code_precision, save_senses


def learn_senses(
    draft: Draft,
    vectors: Vectors,
    by_frequency: bool,
    count: int | None,
    seed: int,
    atoms: np.ndarray | None,
) -> SenseModel | None:
    """Save the model and give it, or None if `count` is 0."""
    if count == 0:
        return None
    if count is not None and count > sparse_coding.MAX_ATOMS:
        raise UserError(
            f"{option('senses', count)} is over the limit of {sparse_coding.MAX_ATOMS:,}"
        )
    size, width = vectors.shape
    leading = min(size, sparse_coding.TRAINING_WORDS) if by_frequency else size
    frequent = vectors[sparse_coding.training_rows(leading)].astype(np.float32, copy=False)
    if count is None and _is_sparse_code(vectors):
        model = sparse_coding.identity_model(frequent)
    else:
        count = count or sparse_coding.default_atom_count(size, width)
        model = sparse_coding.learn_model(frequent, count, seed, atoms)
    save_senses(draft, model)
    return model


def write_sense_codes(draft: Draft, matrix: Matrix, model: SenseModel) -> dict[str, Any]:
    """Gives the manifest's facts about the senses."""
    cosine_sums = []

    def encode(block: slice) -> csr_array:
        rows = matrix.rows(block)
        codes = sparse_coding.encode(model, rows)
        cosines = sparse_coding.reconstruction_cosines(model, rows, codes)
        cosine_sums.append(float(cosines.sum(dtype=np.float64)))
        return codes

    def encoded() -> Iterator[csr_array]:
        with progress("Encoding words", matrix.size) as bar:
            for codes in map_in_order(encode, blocks(matrix.size, matrix.width)):
                bar.update(codes.shape[0])
                yield codes

    write_codes(draft, encoded(), len(model.atoms), code_precision(model, matrix.vectors.dtype))
    list_lengths = np.diff(Lists(draft).starts)
    words = int(np.count_nonzero(matrix.norms)) or 1
    return {
        "count": len(model.atoms),
        "learned": not model.is_identity[0],
        "reconstruction_cosine": round(sum(cosine_sums) / words, 4),
        "per_word": round(int(list_lengths.sum()) / words, 2),
        "unused": int((list_lengths == 0).sum()),
    }


def summed_facts(draft: Draft) -> dict[str, Any]:
    """As `write_sense_codes` gives them, over all of a draft's shards."""
    shards = draft.info["shards"]
    sizes, facts = [shard["size"] for shard in shards], dict(shards[0]["senses"])
    for name, digits in (("reconstruction_cosine", 4), ("per_word", 2)):
        mean = np.average([shard["senses"][name] for shard in shards], weights=sizes)
        facts[name] = round(float(mean), digits)
    lengths = np.sum([np.diff(Lists(draft.shard(n)).starts) for n in range(len(shards))], axis=0)
    return facts | {"unused": int((lengths == 0).sum())}


def _is_sparse_code(vectors: Vectors) -> bool:
    """Whether no value is negative and at least a third are zero, as in NNSE and SPINE."""
    zeros, (size, width) = 0, vectors.shape
    for block in blocks(size, width):
        values = vectors[block]
        if values.min() < 0:
            return False
        zeros += int((values == 0).sum())
    return 3 * zeros >= size * width and width <= sparse_coding.MAX_ATOMS
