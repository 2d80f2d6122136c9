"""Building a graph: each row searches for itself, and links to a few of the rows that it finds."""

from collections.abc import Callable

import numpy as np

from polyseme_server.compute.jit import kernel
from polyseme_server.compute.parallel import map_in_order
from polyseme_server.compute.primitives import Array
from polyseme_server.methods.metric import Metric
from polyseme_server.progress import progress
from polyseme_server.storage.matrix import blocks
from polyseme_server.storage.publish import Draft
from polyseme_server.vectors.indexes.graph import Graph
from polyseme_server.vectors.indexes.graph_codes import (
    DEGREE,
    block_columns,
    encode_blocks,
    random_rotation,
    rotate,
)
from polyseme_server.vectors.indexes.graph_walk import Effort
from polyseme_server.vectors.indexes.kernels import prefetch_row
from polyseme_server.vectors.indexes.products import Products
from polyseme_server.vectors.indexes.scan import View
from polyseme_server.vectors.indexes.selection import Selection

_CANDIDATES = 48
# The first round has only lists to go by. The second follows the first one's edges.
_ROUNDS: list[Effort] = [(0.0, 12, 0.0, 200), (0.02, 2, 0.0, 100)]
_ROWS_AT_ONCE = 1024
# A candidate is passed over while a neighbor is this many times nearer to it, in squared distance,
# than the row is. Places that are left go to the next factor (Vamana: Subramanya and others, 2019).
_CROWDING = (1.0, 1.2, np.inf)


def graph_row_bytes(width: int) -> float:
    """With its share of the lists' blocks, in two of which each row is."""
    return 8 * block_columns(width) * (1 + 2.2 / DEGREE)


def write_graph(
    draft: Draft, view: View, assigned: np.ndarray, checkpoint: Callable[[], None]
) -> None:
    """For a draft with lists, given each row's two."""
    size, rotation = view.matrix.size, random_rotation(view.width)
    draft.save("graph_rotation", rotation)
    rotation = draft.array("graph_rotation")

    def rotated(points: np.ndarray) -> np.ndarray:
        return rotate(rotation, points.astype(np.float64))

    with draft.stream("graph_points", np.float32, rotation.shape[1:]) as file:
        for some in map_in_order(lambda rows: rotated(view.points(rows)), blocks(size, view.width)):
            checkpoint()
            file.append(some)
    points = draft.array("graph_points")

    def write_blocks(name: str, bases: np.ndarray, owners: np.ndarray, members: np.ndarray) -> None:
        def encode(part: slice) -> np.ndarray:
            out = np.empty((len(members[part]), block_columns(view.width)), np.uint64)
            by_distance = view.metric is Metric.EUCLIDEAN
            encode_blocks(points, bases[owners[part]], members[part], by_distance, out)
            return out

        with draft.stream(name, np.uint64, (block_columns(view.width),)) as file:
            for some in map_in_order(encode, blocks(len(members), 4 * view.width)):
                checkpoint()
                file.append(some)

    centroids = draft.array("ivf_centroids")[:, : view.width] * draft.array("ivf_steps")[:, None]
    bases = rotated(np.vstack([centroids, np.zeros(view.width)]))
    owners, members = _list_blocks(assigned, len(centroids), Products(draft, view).longest)
    draft.save("graph_starts", np.searchsorted(owners, np.arange(len(bases) + 1)))
    write_blocks("graph_lists", bases, owners, members)

    # Rows of one list go together, as they read the same memory.
    order = np.argsort(assigned[:, 0], kind="stable")
    batches = np.split(order, range(_ROWS_AT_ONCE, size, _ROWS_AT_ONCE))
    with progress("Linking neighbors", 2 * len(_ROUNDS) * size) as bar:

        def linked(candidates: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
            def link(rows: np.ndarray) -> np.ndarray:
                return _choose(points, rows, candidates(rows), view.metric is Metric.DOT)

            edges = np.empty((size, DEGREE), np.int32)
            for rows, chosen in zip(batches, map_in_order(link, batches)):
                checkpoint()
                edges[rows] = chosen
                bar.update(len(rows))
            return edges

        def one_round(effort: Effort) -> np.ndarray:
            graph, everything = Graph(draft, view), Selection(_CANDIDATES, size)

            def found(rows: np.ndarray) -> np.ndarray:
                # A point of zeros is as near to one list as to any other, so it gets no edges.
                near, asks = np.full((len(rows), _CANDIDATES), -1), points[rows].any(axis=1)
                queries, own = view.queries(rows[asks]), rows[asks, None]
                near[asks] = graph.walk(queries, _CANDIDATES, everything, own, effort)[0]
                return near

            forward = linked(found)
            backward = _reversed(forward)
            return linked(lambda rows: np.hstack([forward[rows], backward[rows]], dtype=np.int64))

        for effort in _ROUNDS:
            write_blocks("graph_edges", points, np.arange(size), one_round(effort))
    (draft.directory / "graph_points.npy").unlink()


def _list_blocks(
    assigned: np.ndarray, lists: int, longest: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each block's list, and its (blocks, DEGREE) rows. The `longest` make one more list."""
    rows = np.flatnonzero(assigned.ravel() < lists)
    numbers = np.concatenate([assigned.ravel()[rows], np.full(len(longest), lists)])
    order, sizes = np.argsort(numbers, kind="stable"), np.bincount(numbers)
    counts = -(-sizes // DEGREE)
    spare = counts * DEGREE - sizes
    members = np.full(counts.sum() * DEGREE, -1, np.int32)
    places = np.arange(len(order)) + np.repeat(spare.cumsum() - spare, sizes)
    members[places] = np.concatenate([rows // 2, longest])[order]
    return np.repeat(np.arange(len(sizes)), counts), members.reshape(-1, DEGREE)


@kernel
def _square_distance(points: Array, first: int, second: int) -> float:
    square = np.float32(0)
    for at in range(points.shape[1]):
        square += (points[first, at] - points[second, at]) ** 2
    return float(square)


@kernel
def _choose(points: Array, rows: Array, candidates: Array, by_product: bool) -> Array:
    """(rows, DEGREE) of each row's candidates: near ones, that lie in different directions."""
    chosen, count = np.full((len(rows), DEGREE), -1, np.int32), candidates.shape[1]
    squares, keys, crowding = np.empty(count), np.empty(count), np.empty(count)
    order, compared = np.empty(count, np.int64), np.empty(count, np.int64)
    for number, row in enumerate(rows):
        own, usable = candidates[number], 0
        for other in own:
            prefetch_row(points, max(other, 0))
        for at, other in enumerate(own):
            is_new = other >= 0
            for earlier in range(at):
                is_new &= own[earlier] != other
            if not is_new:
                continue
            keys[at] = squares[at] = _square_distance(points, row, other)
            for column in range(points.shape[1] if by_product else 0):
                keys[at] -= np.float64(points[other, column]) ** 2
            crowding[at], compared[at], place = 0, 0, usable
            while place and keys[order[place - 1]] > keys[at]:
                order[place], place = order[place - 1], place - 1
            order[place] = at
            usable += 1
        kept = 0
        for allowed in _CROWDING:
            for at in order[:usable]:
                if kept == DEGREE or compared[at] < 0:
                    continue
                while crowding[at] <= allowed < np.inf and compared[at] < kept:
                    between = _square_distance(points, own[at], chosen[number, compared[at]])
                    crowding[at] = max(crowding[at], (squares[at] + 1e-30) / (between + 1e-40))
                    compared[at] += 1
                if crowding[at] <= allowed:
                    chosen[number, kept], compared[at] = own[at], -1
                    kept += 1
    return chosen


@kernel
def _reversed(edges: Array) -> Array:
    """For each row, rows that link to it. Those that chose it first come first."""
    sources, counts = np.full(edges.shape, -1, np.int32), np.zeros(len(edges), np.int32)
    for place in range(DEGREE):
        for row in range(len(edges)):
            other = edges[row, place]
            if other >= 0 and counts[other] < DEGREE:
                sources[other, counts[other]] = row
                counts[other] += 1
    return sources
