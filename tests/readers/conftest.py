from types import SimpleNamespace

import numpy as np
import pytest

from polyseme_server.errors import SourceError
from polyseme_server.readers import ReadOptions, ReadReport, read_vectors


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """Write content, exactly as given, to a file in a folder of its own."""

    def save(content, name="vectors"):
        path = tmp_path_factory.mktemp("source") / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def read(save):
    """Read a path, an address or content, and check what read_vectors promises of any source."""

    def read(source, **options):
        is_address = isinstance(source, str) and source.startswith("hf://")
        if isinstance(source, str | bytes) and not is_address:
            source = save(source)
        report = ReadReport()
        batches = list(read_vectors(source, ReadOptions(**options), report))
        words = [word for batch in batches for word in batch.words]
        for batch in batches:
            assert batch.rows.dtype == np.float32 and batch.rows.flags.c_contiguous
            assert len(batch.rows) == len(batch.words) and np.isfinite(batch.rows).all()
        assert len(set(words)) == len(words) == report.words
        assert all(word.encode() for word in words)
        return SimpleNamespace(
            words=words,
            rows=np.concatenate([batch.rows for batch in batches]),
            aliases=[alias for batch in batches for alias in batch.aliases],
            fields=[fields for batch in batches for fields in batch.fields or []],
            subwords=batches[0].subwords,
            largest_batch=max(batch.rows.nbytes for batch in batches),
            report=report,
        )

    return read


@pytest.fixture(scope="session")
def refusal(read):
    """The message with which a source is refused."""

    def refusal(source, **options):
        with pytest.raises(SourceError) as caught:
            read(source, **options)
        return str(caught.value)

    return refusal
