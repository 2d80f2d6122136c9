"""Write a small space of the current format, which every later version must open.

    python scripts/make_fixture.py

The archive also holds the space's source, so that a test can check answers by brute force.
Once a format is released, its archive never changes.
"""

import itertools
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

from polyseme_server.build.pipeline import BuildSettings, build_space
from polyseme_server.build.subsets import create_subset
from polyseme_server.readers import Batch, ReadReport
from polyseme_server.storage.folder import FORMAT_VERSION
from polyseme_server.vectors.space.stored import open_space

ARCHIVE = Path(__file__).parents[1] / f"tests/production/format-{FORMAT_VERSION}.tar.xz"
SIZE, WIDTH, SENSES = 4200, 8, 16  # Just enough words for an IVF index.


def main() -> None:
    random = np.random.default_rng(0)
    syllables = [c + v for c in "bdgkmptvz" for v in "ao"]
    words = ["".join(parts) for parts in itertools.product(syllables, repeat=3)][:SIZE]
    centers = random.standard_normal((100, WIDTH))
    rows = centers[random.integers(100, size=SIZE)] + 0.5 * random.standard_normal((SIZE, WIDTH))
    rows = (np.round(rows * 64) / 64).astype(np.float32)  # Few digits compress well.
    documents = [
        {"id": f"d{n}", "text": " ".join(random.choice(words[:400], 12)), "shelf": n % 3}
        for n in range(40)
    ]
    source = {"words": words, "rows": rows.tolist(), "documents": documents}
    source |= {"aliases": {"another": words[7]}, "subsets": {"part": [6, 1, 3, 4]}}

    with tempfile.TemporaryDirectory() as temporary:
        path, texts = Path(temporary, "space"), Path(temporary, "documents.jsonl")
        batch = Batch(words, rows, list(source["aliases"].items()))
        build_space([batch], ReadReport(), path, BuildSettings("generated", senses=SENSES))
        space = open_space(path)
        for name, dimensions in source["subsets"].items():
            create_subset(space, name, dimensions, False, lambda count: None, lambda: None)
        texts.write_text("".join(json.dumps(document) + "\n" for document in documents))
        index = [sys.executable, "-m", "polyseme_server", "index", texts, path, "--name", "notes"]
        subprocess.run(index, check=True)
        # Senses are learned, so the source alone cannot tell them: some codes go on record.
        codes = space.codes(range(200))
        source["codes"] = [[part.tolist() for part in code] for code in codes]
        (record := Path(temporary, "source.json")).write_text(json.dumps(source))
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            for item in (path, record):
                archive.add(item, item.name, filter=_anonymous)
    print(f"Wrote {ARCHIVE}: {ARCHIVE.stat().st_size:,} bytes")


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = entry.mtime = 0
    entry.uname = entry.gname = ""
    return entry


if __name__ == "__main__":
    main()
