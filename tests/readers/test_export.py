import argparse

import numpy as np
import pytest

from polyseme_server.build.pipeline import BuildSettings, build_space
from polyseme_server.build.word2vec_export import write_word2vec
from polyseme_server.cli import export
from polyseme_server.errors import UserError
from polyseme_server.readers import Batch, ReadReport
from polyseme_server.storage.codes import Codes
from polyseme_server.storage.folder import Folder

WORDS = ["ice cream", "ice_cream", "a\nb", "川", *(f"w{i}" for i in range(36))]
WRITTEN = ["ice_cream_2", "ice_cream", "a_b", *WORDS[3:]]
ROWS = np.random.default_rng(7).normal(size=(40, 6)).astype(np.float32)


def build(path, senses):
    build_space([Batch(WORDS, ROWS)], ReadReport(), path, BuildSettings(senses=senses))
    return path


def run_export(*arguments):
    parser = argparse.ArgumentParser()
    export.register(parser.add_subparsers())
    args = parser.parse_args(["export", *map(str, arguments)])
    args.run(args)


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    return build(tmp_path_factory.mktemp("export") / "space", senses=10)


@pytest.fixture
def load():
    return pytest.importorskip("gensim.models").KeyedVectors.load_word2vec_format


@pytest.mark.parametrize("name", ["out", "out.gz", "out.bz2", "out.xz"])
@pytest.mark.parametrize("flags", [[], ["--binary"]])
def test_gensim_loads_the_vectors(space, load, tmp_path, capsys, name, flags):
    run_export(space, tmp_path / name, *flags)
    keyed = load(str(tmp_path / name), binary=bool(flags))
    assert keyed.index_to_key == WRITTEN and np.array_equal(keyed.vectors, ROWS)
    assert "2 (first: 'ice cream' as 'ice_cream_2')" in capsys.readouterr().err


def test_gensim_loads_the_sense_codes(space, load, tmp_path):
    run_export(space, tmp_path / "out", "--senses")
    codes, exported = Codes(Folder(space, "space")), load(tmp_path / "out").vectors
    assert exported.shape == (40, 10) and exported.any()
    for row, code in enumerate(exported):
        senses, weights = codes.of(row)
        assert np.array_equal(code.nonzero()[0], senses) and np.array_equal(code[senses], weights)


def test_nothing_is_overwritten_unasked(space, tmp_path):
    (output := tmp_path / "out").write_text("mine")
    with pytest.raises(UserError, match="--replace"):
        run_export(space, output)
    assert output.read_text() == "mine"
    for target in (tmp_path, space / "manifest.json", tmp_path / "absent" / "out"):
        with pytest.raises(UserError):
            run_export(space, target, "--replace")
    run_export(space, output, "--replace")
    assert output.read_bytes().startswith(b"40 6\n")


def test_a_space_without_senses_says_so(tmp_path):
    with pytest.raises(UserError, match="--senses 0"):
        run_export(build(tmp_path / "space", senses=0), tmp_path / "out", "--senses")


def test_an_interrupted_export_leaves_the_old_file_and_nothing_else(tmp_path):
    def blocks():
        yield ROWS[:10]
        raise KeyboardInterrupt

    (output := tmp_path / "out").write_text("mine")
    with pytest.raises(KeyboardInterrupt):
        write_word2vec(output, WORDS, blocks(), 6, replace=True)
    assert list(tmp_path.iterdir()) == [output] and output.read_text() == "mine"
