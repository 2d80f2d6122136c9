"""The index's recall for each kind of request, on vectors that its rule was not fitted to.

python -m benchmarks.recall [SPACE_DIR ...]    # generated vectors, or else these spaces

With --shards N, each is also split, and the shards get the same requests.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from polyseme_server.build.from_source import build_from
from polyseme_server.build.pipeline import BuildSettings, build_space
from polyseme_server.readers import Batch, ReadReport
from polyseme_server.storage.folder import Folder
from polyseme_server.vectors.indexes.recall import Sample
from polyseme_server.vectors.indexes.selection import Hits
from polyseme_server.vectors.segments.built import BuiltSegment
from polyseme_server.vectors.segments.plan import Nearest, Plan
from polyseme_server.vectors.space.space import Space
from polyseme_server.vectors.space.stored import open_space

SIZE = 36_000


def generated() -> Iterator[tuple[str, np.ndarray]]:
    random = np.random.default_rng(11)

    def noise(width: int, rows: int = SIZE) -> np.ndarray:
        return random.standard_normal((rows, width), np.float32)

    for members, width, spread in [(3, 96, 0.2), (12, 300, 0.05), (25, 48, 0.3), (200, 200, 0.1)]:
        centers = np.repeat(noise(width, SIZE // members), members, axis=0)
        yield f"groups of {members}, {width}", random.permutation(centers + spread * noise(width))
    for width in (8, 40, 256):
        yield f"uniform, {width}", noise(width)
    yield "positive, 64", np.abs(noise(64))
    yield "sparse, 200", noise(200) * (random.random((SIZE, 200)) < 0.04)
    rows = np.repeat(noise(128, SIZE // 200), 200, axis=0) + 1.5 * noise(128)
    yield "four kinds in turn, 128", np.hstack(np.split(rows, 4)).reshape(-1, 128)
    for width in (384, 768):  # Uneven topics that mix, a falling spectrum, and a common direction.
        topics = noise(width, 2000)[random.zipf(1.1, (3, SIZE)) % 2000]
        mixed = np.tensordot([1, 0.6, 0.4], topics, 1) + noise(width)
        mixed = (mixed + 0.7 * noise(width, 1)) * np.arange(1, width + 1) ** -0.35
        yield f"sentence-like, {width}", mixed @ np.linalg.qr(noise(width, width))[0]


def report(name: str, space: Path, shards: int | None) -> None:
    folder = Folder(space, "space")
    index, info = BuiltSegment(folder).index, folder.info["index"]
    sample = Sample(index.view, lambda: None, seed=1)  # The build measured with other requests.
    figures = {
        label: kind.recall(index.search_many(kind.queries, kind.selections))
        for label, kind in sample.kinds.items()
    } | {"stored": sample.stored_recall(index)}
    show(name, info, figures)
    if shards:
        with tempfile.TemporaryDirectory() as scratch:
            built = build_from(space, Path(scratch, "split"), {"shards": shards, "senses": 0})
            figures = sharded_recalls(open_space(Path(scratch, "split")), sample)
            show(f"{name}, in {shards} shards", built.info["index"], figures)


def sharded_recalls(space: Space, sample: Sample) -> dict[str, float]:
    """For a space whose ranks are its rows."""
    figures = {}
    for label, kind in sample.kinds.items():
        is_of_words = np.array_equal(kind.queries, sample.kinds["words"].queries)
        own_ranks = sample.words if is_of_words else [None] * len(kind.queries)
        plans = [
            Plan(
                Nearest(query, own_rank=own),
                each.k,
                each.count,
                each.excluded.tolist(),
            )
            for query, own, each in zip(kind.queries, own_ranks, kind.selections)
        ]
        found = [Hits(np.array(each.ranks), np.array(each.scores)) for each in space.search(plans)]
        figures[label] = kind.recall(found)
    return figures


def show(name: str, info: dict[str, Any], figures: dict[str, float]) -> None:
    print(f"{name}: described as {info['recall']}, effort {info.get('effort', 0)}")
    print(
        "   ", "; ".join(f"{label} {recall:.3f}" for label, recall in figures.items()), flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spaces", nargs="*", type=Path)
    parser.add_argument("--shards", type=int)
    args = parser.parse_args()
    for space in args.spaces:
        report(space.name, space, args.shards)
    for name, rows in () if args.spaces else generated():
        with tempfile.TemporaryDirectory() as scratch:
            batch = Batch([f"w{row}" for row in range(SIZE)], rows.astype(np.float32), [])
            build_space([batch], ReadReport(), Path(scratch, "space"), BuildSettings(senses=0))
            report(name, Path(scratch, "space"), args.shards)


if __name__ == "__main__":
    main()
