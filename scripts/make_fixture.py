"""Write small spaces in a released format, which every later version must open.

    pip install onnx
    PYTHONPATH=RELEASE/client:RELEASE/server python scripts/make_fixture.py

RELEASE is a checkout of the released commit. Beside the spaces, the archive has `expected.json`:
what was written to them, and what that commit answered. An archive is never written again.
"""

import contextlib
import itertools
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import polyseme

FIXTURES = Path(__file__).absolute().parents[1] / "tests/production"
SIZE, WIDTH, SENSES = 4200, 8, 16  # Just enough words for an IVF index.
SYLLABLES = [consonant + vowel for consonant in "bdgkmptvz" for vowel in "ao"]
WORDS = ["".join(parts) for parts in itertools.product(SYLLABLES, repeat=3)][:SIZE]

FIELDS: list[dict[str, Any]] = [
    {"at": "2024-05-01T09:00:00+09:00", "price": "$9.75", "sizes": [2, 50], "Hidden": True},
    {"at": "2024-05-01T03:00:00Z", "price": "$25.50", "sizes": [12, 15], "hidden": True},
    {"at": "2024-05-01 15:00:00", "price": "$310", "sizes": [], "name": "adler"},
    {"day": "3/5/2024", "mixed": 20.5, "flag": 1, "name": "Baker", "stock": {"berlin": 3}},
    {"day": "11/20/2023", "mixed": "20.5", "flag": True, "name": "Émile", "stock": {"oslo": 0}},
    {"day": "7/2/2022", "mixed": "20.50", "flag": 0, "name": "Zeller", "stock": {}},
    {"weight": "0,750", "mixed": "N/A", "flag": False, "tags": ["sale", "new"], "n": 1},
    {"weight": "1,250", "mixed": None, "tags": "sale", "n": 2, "serial": 2**63 + 1},
    {"weight": "25,5", "parts": [{"kind": "leg", "n": 4}, {"kind": "top"}], "n": 3, "a.b": 1},
    {"weight": "40", "zip": "01234", "name": "e\u0301", "blank": "", "n": -4.5, "a": {"b": 2}},
    {},
]
FILTERS = [
    {"n": 2},
    {"n": {"$gte": 1, "$lt": 3}},
    {"tags": "sale"},
    {"tags": {"$ne": "new"}},
    {"stock.berlin": {"$gt": 0}},
    {"parts.kind": {"$in": ["leg", "arm"]}},
    {"serial": 2**63 + 1},
    {"zip": "01234"},
    {"mixed": {"$exists": True}},
    {"$or": [{"name": "adler"}, {"n": {"$lt": 0}}]},
]
random = np.random.default_rng(0)


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(temporary):
        root = Path(temporary, "root")
        root.mkdir()
        expected = {
            "words": _words(root / "words", _encoder(Path("encoder"))),
            "sharded": _sharded(root / "sharded"),
            "written-over-format-1": _over_format_1(root / "written-over-format-1"),
        }
        (root / "expected.json").write_text(json.dumps(expected))
        version = json.loads((root / "words/manifest.json").read_text())["format_version"]
        with tarfile.open(path := FIXTURES / f"format-{version}.tar.xz", "x:xz") as archive:
            for item in sorted(root.iterdir()):
                archive.add(item, item.name, filter=_anonymous)
    print(f"Wrote {path}: {path.stat().st_size:,} bytes")


def _words(path: Path, encoder: Path) -> dict[str, Any]:
    """With an index, senses, a subset, compacted and live writes, and two collections."""
    entries = {word: [row, {}] for word, row in zip(WORDS, _rows(SIZE))}
    with polyseme.build(
        (WORDS, [row for row, _ in entries.values()]), path, senses=SENSES
    ) as space:
        space.create_subset("part", [6, 1, 3, 4])
        _change(space, entries, "compacted", WORDS[3:6], WORDS[10:13])
        space.compact()
        _change(space, entries, "live", [WORDS[4], "compacted-1"], [WORDS[20], "compacted-10"])
        _upsert(space, entries, [WORDS[10]])  # It was deleted, so it gets a new rank.
        collections = {
            "shop": _collection(space, "shop", "--text-field", "title:2", "--text-field", "text"),
            "meaning": _collection(space, "meaning", "--encoder", str(encoder)),
        }
        space.create_collection("empty", language="de")
        return _answers(space, entries) | {"collections": collections}


def _sharded(path: Path) -> dict[str, Any]:
    """Of ids in float16, with fields from its build."""
    keys = [f"SKU-{number}" for number in range(60)]
    entries = {key: [row, each] for key, row, each in zip(keys, _rows(60), itertools.cycle(FIELDS))}
    source = path.with_suffix(".jsonl")
    lines = (json.dumps({"id": key, "vector": row} | each) for key, (row, each) in entries.items())
    source.write_text("\n".join(lines))
    with polyseme.build(
        source, path, senses=0, shards=2, half=True, vector_column="vector"
    ) as space:
        for key, stored in zip(keys, space.fields(keys)):
            entries[key][1] = stored
        space.create_subset("part", [0, 2, 5])
        _change(space, entries, "compacted", keys[:2], keys[2:4])
        space.compact()
        _change(space, entries, "live", keys[1:2], keys[5:7])
        source.unlink()
        return _answers(space, entries)


def _over_format_1(path: Path) -> dict[str, Any]:
    """Only the folders that writes add to the space of format-1.tar.xz.

    They are copied while the log is open, so they are as a killed program leaves them.
    """
    with tempfile.TemporaryDirectory() as temporary:
        with tarfile.open(FIXTURES / "format-1.tar.xz") as archive:
            archive.extractall(temporary, filter="data")
        source = json.loads(Path(temporary, "source.json").read_text())
        entries = {word: [row, {}] for word, row in zip(source["words"], source["rows"])}
        with polyseme.open(Path(temporary, "space")) as space:
            _change(space, entries, "live", WORDS[1:3], WORDS[30:32])
            space.upsert_documents([added := {"id": "added", "text": WORDS[0], "shelf": 7}])
            space.delete_documents([source["documents"][0]["id"]])
            documents = [*source["documents"][1:], added]
            answers = _answers(space, entries) | {"documents": documents}
            for name in ("writes", "collections"):
                shutil.copytree(Path(temporary, "space", name), path / name)
    return answers


def _rows(count: int) -> list[list[float]]:
    centers = random.standard_normal((100, WIDTH))
    rows = centers[random.integers(100, size=count)] + 0.5 * random.standard_normal((count, WIDTH))
    return (np.round(rows * 16) / 16).tolist()  # Few digits compress well, and fit float16.


def _upsert(space: polyseme.Client, entries: dict[str, Any], keys: list[str]) -> None:
    rows, fields = _rows(len(keys)), [FIELDS[n % len(FIELDS)] for n in range(len(keys))]
    space.upsert(keys, rows, fields)
    entries |= {key: [row, each] for key, row, each in zip(keys, rows, fields)}


def _change(
    space: polyseme.Client, entries: dict[str, Any], label: str, replace: list, delete: list
) -> None:
    _upsert(space, entries, [f"{label}-{number}" for number in range(len(FIELDS) + 1)])
    _upsert(space, entries, replace)
    space.delete(delete := [*delete, f"{label}-{len(FIELDS)}"])
    for key in delete:
        del entries[key]


def _answers(space: polyseme.Client, entries: dict[str, Any]) -> dict[str, Any]:
    described, keys = space.describe(), list(entries)
    asked = [*keys[:3], *keys[-3:]]
    return {
        "entries": entries,  # the vector and the fields of each key
        "ranks": dict(zip(keys, space.vectors(keys).ranks)),
        "space_version": described.space_version,
        "uncompacted_writes": described.uncompacted_writes,
        "keys": described.keys,
        "subsets": {subset.name: subset.dimensions for subset in space.list_subsets()},
        "neighbors": {key: space.neighbors(key, exact=True).words for key in asked},
        "neighbors_in_part": {
            key: space.neighbors(key, subset="part", exact=True).words for key in asked
        },
        "senses": {
            key: [int(sense.id) for sense in space.contextualize(key).senses]
            for key in (asked if described.senses else ())
        },
        "filters": [
            [each, space.neighbors(vector=[1] * WIDTH, k=20, filters=each, exact=True).words]
            for each in FILTERS
        ],
    }


def _collection(space: polyseme.LocalClient, name: str, *options: str) -> dict[str, Any]:
    def document(id_: str, number: int) -> dict[str, Any]:
        title, text = (" ".join(random.choice(WORDS[:100], count)) for count in (2, 12))
        return {"id": id_, "title": title, "text": text} | FIELDS[number % len(FIELDS)]

    source = space.path.with_name("documents.jsonl")
    source.write_text("\n".join(json.dumps(document(f"d{n}", n)) for n in range(30)))
    index = ["index", str(source), str(space.path), "--name", name, *options]
    subprocess.run([sys.executable, "-m", "polyseme_server", *index], check=True)
    source.unlink()
    space.upsert_documents([document(f"d{n}", n + 1) for n in range(25, 36)], name)
    space.delete_documents(["d12", "d26"], name)
    space.upsert_documents([document("d12", 3)], name)

    ids = space.search(collection=name, k=100).ids
    documents, described = space.get_documents(ids, name), space.describe_collection(name)
    return {
        "documents": documents,  # in the order in which an empty query lists them
        "deleted": ["d26"],
        "text_fields": described.text_fields,
        "language": described.language,
        "encoder_revision": described.encoder_revision,
        "searches": {
            text: [[hit.id, hit.encoder_similarity] for hit in space.search(text, name)]
            for text in [each["text"] for each in documents[::7]]
        },
        "filters": [[each, space.search("", name, 100, filters=each).ids] for each in FILTERS],
    }


def _encoder(folder: Path) -> Path:
    """A sentence model that only looks its tokens up in a random table."""
    from onnx import TensorProto, helper, numpy_helper
    from tokenizers import Tokenizer, models, pre_tokenizers

    folder.mkdir()
    vocabulary = {word: number for number, word in enumerate(["[UNK]", *WORDS[:100]])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    table = random.standard_normal((len(vocabulary), 16)).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
        "encoder",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "tokens"])],
        [
            helper.make_tensor_value_info(
                "last_hidden_state", TensorProto.FLOAT, ["batch", "tokens", 16]
            )
        ],
        [numpy_helper.from_array(table, "table")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = entry.mtime = 0
    entry.uname = entry.gname = ""
    return entry


if __name__ == "__main__":
    main()
