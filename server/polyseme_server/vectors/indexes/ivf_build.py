"""Training and filling an IVF index, a block of rows at a time."""

import math
from collections.abc import Callable
from typing import Any

import faiss
import numpy as np
from scipy import sparse

from polyseme_server.compute.parallel import map_in_order
from polyseme_server.compute.primitives import LANES
from polyseme_server.methods.metric import Metric
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.progress import progress
from polyseme_server.storage.matrix import blocks
from polyseme_server.storage.publish import Draft
from polyseme_server.vectors.indexes import ivf
from polyseme_server.vectors.indexes.ivf_coding import encode_rows, two_lists
from polyseme_server.vectors.indexes.products import Products, write_products
from polyseme_server.vectors.indexes.scan import View

_MAX_LISTS = 8192  # Assigning rows costs rows x lists; the cap keeps that linear.
# With half of this work, searches of the reference vectors took a fifth longer.
_SAMPLE_PER_LIST, _ROUNDS = 24, 5
_CODEBOOK_SAMPLE = 4096  # FAISS uses no more than 256 for each of a part's 16 centroids.


def write_ivf(draft: Draft, view: View, checkpoint: Callable[[], None]) -> np.ndarray:
    """Each row goes into two lists, so that a query need read far fewer. Gives them: (rows, 2)."""
    size, random = view.matrix.size, np.random.default_rng(0)
    # A query then spends about as long on the centroids as on the first lists.
    lists = min(round(7 * math.sqrt(size)), size // ivf.BLOCK, _MAX_LISTS)
    weights = write_products(draft, view)
    products = Products(draft, view)
    sample = _sample(products, lists * _SAMPLE_PER_LIST, weights, random)[:, : view.width]
    centroids = _write_centroids(draft, _cluster(unit(sample), lists, checkpoint))

    def assign(points: np.ndarray) -> np.ndarray:
        """Lists go by direction, under any metric."""
        directions = unit(points[:, : view.width])
        return two_lists(directions, centroids, directions @ centroids.T)

    # A narrow view needs more precision a value, and can afford a code for each.
    part_width = 1 if view.width <= 128 else 2
    parts = 2 * math.ceil(products.width / (2 * part_width))
    quantizer = faiss.ProductQuantizer(parts * part_width, parts, 4)
    fresh = _sample(products, 4 * lists, weights, random)
    assigned = np.concatenate(
        list(map_in_order(lambda b: assign(fresh[b]), blocks(len(fresh), lists)))
    )
    cosines = np.vecdot(fresh[:, None, : view.width], centroids[assigned]).ravel()
    counts = np.bincount(assigned.ravel(), minlength=lists)
    # Each list's mean cosine to its rows. So scaled, the centroid leaves the least to encode.
    scales = (np.bincount(assigned.ravel(), cosines, lists) + cosines.mean()) / (counts + 1)
    anchors = ivf.padded(scales[:, None] * centroids, products.width)

    some = random.permutation(assigned.size)[:_CODEBOOK_SAMPLE]
    quantizer.cp.min_points_per_centroid = 1
    quantizer.train(ivf.padded(fresh[some // 2] - anchors[assigned.ravel()[some]], quantizer.d))
    codebook = faiss.vector_to_array(quantizer.centroids).reshape(parts, 16, part_width)
    draft.save("ivf_reach", scales.astype(np.float32))
    draft.save("ivf_codebook", codebook)

    assigned = np.empty((size, 2), np.int32)
    codes = np.empty((size, 2, quantizer.code_size), np.uint8)

    by_value = codebook.transpose(1, 2, 0).copy()

    def encode(block: slice) -> int:
        points = products.points(block)
        found = assign(points)
        encode_rows(points, found, anchors, by_value, codes[block])
        has_score = points.any(axis=1, keepdims=True) | (view.metric is not Metric.COSINE)
        assigned[block] = np.where(has_score, found, lists)  # or nowhere
        return len(points)

    with progress("Indexing", size) as bar:
        for done in map_in_order(encode, blocks(size, max(lists, view.width))):
            checkpoint()
            bar.update(done)
    listed = assigned.copy()
    listed[products.longest] = lists
    _write_lists(draft, ivf.fast_scan_index(codebook, lists), listed, codes)
    return assigned


def _sample(
    products: Products, count: int, weights: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """The points of distinct rows, drawn by their weights."""
    rows = np.sort(np.argpartition(random.exponential(size=len(weights)) / weights, count)[:count])
    parts = blocks(count, products.view.matrix.width)
    return np.concatenate([products.points(rows[block]) for block in parts])


def _cluster(sample: np.ndarray, lists: int, checkpoint: Callable[[], None]) -> np.ndarray:
    """Spherical k-means. FAISS has one, but its wheels multiply matrices far more slowly."""
    centroids = sample[::_SAMPLE_PER_LIST].copy()

    def nearest(block: slice) -> np.ndarray:
        return (sample[block] @ centroids.T).argmax(axis=1)

    with progress("Clustering", _ROUNDS * len(sample)) as bar:
        for _ in range(_ROUNDS):
            found = []
            for assigned in map_in_order(nearest, blocks(len(sample), lists)):
                checkpoint()
                found.append(assigned)
                bar.update(len(assigned))
            members = np.ones(len(sample), np.float32), (np.concatenate(found), range(len(sample)))
            sums = sparse.csr_array(members, shape=(lists, len(sample))) @ sample
            lengths = np.linalg.norm(sums, axis=1, keepdims=True)
            np.divide(sums, lengths, out=centroids, where=lengths > 0)
    return centroids


def _write_centroids(draft: Draft, centroids: np.ndarray) -> np.ndarray:
    """Round to int8, which queries read four times as fast, and give back the rounded ones."""
    peaks = np.maximum(np.abs(centroids).max(axis=1, keepdims=True), 1e-30)
    codes = np.rint(centroids / peaks * 127)
    steps = 1 / np.maximum(np.linalg.norm(codes, axis=1), 1)
    width = LANES * math.ceil(codes.shape[1] / LANES)
    draft.save("ivf_centroids", ivf.padded(codes, width).astype(np.int8))
    draft.save("ivf_steps", steps.astype(np.float32))
    return (codes * steps[:, None]).astype(np.float32)


def _write_lists(draft: Draft, index: Any, assigned: np.ndarray, codes: np.ndarray) -> None:
    order = np.argsort(assigned, axis=None, kind="stable")  # entry e is row e // 2
    sizes = np.bincount(assigned.ravel(), minlength=index.nlist)[: index.nlist]
    draft.save("ivf_sizes", sizes)
    codes = codes.reshape(len(order), -1)
    packer = index.get_CodePacker()
    with draft.stream("ivf_lists", np.uint8) as file:
        for entries, capacity in zip(np.split(order, sizes.cumsum()), ivf.capacities(sizes)):
            flat = np.zeros((capacity, codes.shape[1]), np.uint8)
            flat[: len(entries)] = codes[entries]
            packed = np.zeros_like(flat)
            for start in range(0, capacity, ivf.BLOCK):
                packer.pack_all(faiss.swig_ptr(flat[start:]), faiss.swig_ptr(packed[start:]))
            rows = np.full(capacity, -1, np.int64)
            rows[: len(entries)] = entries // 2
            file.append(packed)
            file.append(rows.view(np.uint8))
