"""The stages of a build, in order."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from polyseme_server.build.carry_over import CarryOver
from polyseme_server.build.senses import write_senses
from polyseme_server.errors import SourceError, quoted
from polyseme_server.indexes.extremes import write_extremes
from polyseme_server.indexes.index_build import write_index
from polyseme_server.indexes.scan import View
from polyseme_server.parallel import keep_libraries_serial
from polyseme_server.readers import Batch, ReadReport
from polyseme_server.store.matrix import Matrix, write_derived_arrays
from polyseme_server.store.publish import Draft, publish
from polyseme_server.store.vocabulary import write_vocabulary


@dataclass(frozen=True)
class BuildSettings:
    source: str = ""  # its name, for the record
    limit: int | None = None  # likewise: the reader applies it
    senses: int | None = None  # by default, as many as suit the source
    precision: str = "float32"
    seed: int = 0


def build_space(
    batches: Iterable[Batch],
    report: ReadReport,
    target: Path,
    settings: BuildSettings,
    *,
    replace: bool = False,
    atoms: np.ndarray | None = None,
) -> dict[str, Any]:
    """Build and publish a space, and give its manifest's facts. Given `atoms` are not relearned."""
    keep_libraries_serial()
    with publish(target, "space", replace=replace) as draft:
        carry_over = CarryOver(target)
        _write_source(draft, batches, settings.precision)
        write_derived_arrays(draft)
        matrix = Matrix(draft)
        if not matrix.norms.any():
            raise SourceError("every vector of the source is zero")
        carry_over.check(matrix)
        write_extremes(draft, matrix)
        draft.info = {
            "built_by": f"polyseme {version('polyseme')}",
            "settings": dataclasses.asdict(settings),
            "source": dataclasses.asdict(report),
            "size": matrix.size,
            "dimensions": matrix.width,
            "senses": write_senses(draft, matrix, settings.senses, settings.seed, atoms),
            "index": write_index(draft, View(matrix)),
        }
        draft.info["carried_over"] = carry_over.write(draft, matrix)
    return draft.info


def _write_source(draft: Draft, batches: Iterable[Batch], precision: str) -> None:
    batches = iter(batches)
    batch: Batch | None = next(batches)
    assert batch
    width = batch.rows.shape[1]
    # A row's length is stored as float32, too.
    largest = min(float(np.finfo(precision).max), float(np.finfo(np.float32).max) / (2 * width))
    with (
        write_vocabulary(draft) as vocabulary,
        draft.stream("vectors", precision, (width,)) as file,
    ):
        while batch:
            if batch.words and (peaks := np.abs(batch.rows).max(axis=1)).max() > largest:
                word = quoted(batch.words[peaks.argmax()])
                raise SourceError(
                    f"{word} has the value {peaks.max():g}, too large for {precision}"
                )
            vocabulary.add(batch.words, batch.aliases)
            file.append(batch.rows)
            batch = next(batches, None)
