"""What a build decides about keys and fields, and what `--replace` keeps."""

import pickle
import random
import string
import uuid

import numpy as np
import pytest

from polyseme import Interchangeable, NotFoundError
from polyseme_server.build.from_source import build_from
from polyseme_server.cli import main
from polyseme_server.errors import SourceError, StoreError
from polyseme_server.starter import read_starter
from polyseme_server.vectors.space.stored import open_space
from production.harness import Code, refusal
from support import clustered, make_space, serving, write_text_vectors


@pytest.fixture
def command(capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments):
        status = main(list(map(str, arguments)))
        output = capsys.readouterr()
        assert status == 0, output.err
        return output.out

    return run


def random_keys(alphabet, length):
    rng = random.Random(0)
    return sorted({"".join(rng.choices(alphabet, k=length)) for _ in range(500)})


@pytest.mark.parametrize(
    ("keys", "kind"),
    [
        (lambda: random_keys(string.ascii_letters + string.digits, 4), "ids"),
        (lambda: random_keys(string.ascii_letters, 4), "ids"),
        (lambda: [f"SKU-{n}" for n in range(50)], "ids"),
        (lambda: [str(uuid.UUID(int=n)) for n in range(50)], "ids"),
        (lambda: [f"user:{name}" for name in random_keys(string.ascii_lowercase, 5)], "ids"),
        (lambda: read_starter().words[::20], "words"),
        (lambda: ["Paris", "New_York", "河", "река", "1984"], "words"),
    ],
)
def test_the_build_tells_ids_from_words(keys, kind, tmp_path):
    source = keys(), clustered(len(keys()), 4)[1]
    assert build_from(source, tmp_path / "s", {"senses": 0}).info["space"]["keys"] == kind


def test_ids_are_exact_with_suggestions(tmp_path, command):
    keys = ["aB3x", "SKU-1", "SKU-2", "1", "q9"]
    source = write_text_vectors(tmp_path / "items.txt", keys, clustered(5, 4)[1])
    assert "ids, looked up exactly" in command("build", source, tmp_path / "s")
    with serving(tmp_path / "s") as client:
        for asked, meant in (("AB3X", "aB3x"), ("sku_1", "SKU-1"), ("SKU-1 ", "SKU-1")):
            error = refusal(client.neighbors, asked)
            assert isinstance(error, NotFoundError)
            assert error.suggestions[0] == meant
        found = client.neighbors("q9", context="sku_1, SKU-2,", method="sum", exclude=["AB3X"])
        assert (found.skipped_words, "aB3x" in found.words) == (["sku_1", "AB3X"], True)
        command("build", source, tmp_path / "s", "--replace", "--keys", "words")
        assert client.neighbors("AB3X").resolved == {"AB3X": "aB3x"}


def test_an_id_with_two_vectors_stops_the_build(tmp_path):
    source = ["a1", "b2", "a1"], [[1, 0], [0, 1], [1, 1]]
    with pytest.raises(SourceError, match="'a1' comes again"):
        build_from(source, tmp_path / "s", {})


def test_fields_come_from_a_table_and_from_a_file(tmp_path, command):
    (table := tmp_path / "items.csv").write_text(
        'id,vector,price\ns1,"[1,0]",9\ns2,"[1,1]",10\ns3,"[0,1]",100\n'
    )
    (extra := tmp_path / "extra.csv").write_text(
        "id,serial\ns2,1234567890123456788\ns3,1234567890123456789\n"
    )
    command("build", table, tmp_path / "s", "--fields", extra)
    command("build", table, tmp_path / "s", "--replace")
    with serving(tmp_path / "s") as client:
        assert client.neighbors("s1", filters={"price": {"$gt": 20}}).words == ["s3"]
        found = client.neighbors("s1", filters={"serial": 1234567890123456788}, with_fields=True)
        assert found.fields == [{"price": 10, "serial": 1234567890123456788}]
    for test in ("price=100", "price>20", "price>=100", "price!=10", '{"price": 100}'):
        shown = command(
            *("neighbors", "s1", "--space", tmp_path / "s", "--with-fields", "--filter", test)
        )
        assert ("s2" in shown, '"price": 100' in shown) == (False, True)
    extra.write_text("id,serial\nother,1\n")
    with pytest.raises(SourceError, match="no key of"):
        build_from(table, tmp_path / "s", {}, replace=True)


def test_replace_keeps_the_options_that_are_not_given_again(tmp_path, command):
    source, path = write_text_vectors(tmp_path / "v.txt", *clustered(50, 4)), tmp_path / "s"

    def facts():
        space = open_space(path)
        return space.model.sense_count > 0, space.model.precision.name, space.size, space.word(0)

    command("build", source, path, "--senses", 0, "--half", "--limit", 20, "--prefix", "w")
    assert "as before" in command("build", source, path, "--replace")
    assert facts() == (False, "float16", 20, "0")
    command("build", path, path, "--replace", "--no-half")
    assert facts() == (False, "float32", 20, "0")
    command("build", source, path, "--replace", "--senses", "auto", "--limit", "all")
    assert facts()[:3] == (True, "float32", 50)


def test_a_relations_subset_is_worked_out_again_for_another_model(tmp_path):
    members = ["w1", "w2", "w3"]
    with serving(path := make_space(tmp_path / "s", *clustered(50, 12))) as client:
        before = client.create_subset("chosen", Interchangeable(members).top(4)).dimensions
        make_space(path, *clustered(50, 16, seed=1), replace=True)
        assert client.list_subsets()[0].dimensions == client.interchangeable(members).top(4)
        assert client.list_subsets()[0].dimensions != before
        with pytest.raises(StoreError, match=r"chosen.*'w3'"):
            make_space(path, *clustered(3, 16), replace=True)


def test_a_listed_subset_stays_with_its_model_only(tmp_path):
    words, rows = clustered(300, 12)
    with serving(path := make_space(tmp_path / "s", words[:100], rows[:100] + 5)) as client:
        client.create_subset("listed", [1, 2])
        make_space(path, words[::-1], rows[::-1] + 5, replace=True, precision="float16")
        assert client.list_subsets()[0].dimensions == [1, 2]
        with pytest.raises(StoreError, match=r"listed.*another model"):
            make_space(path, words, np.roll(rows, 1, axis=1) + 5, replace=True)


def test_a_sense_id_is_refused_by_a_build_with_other_senses(tmp_path):
    with serving(path := make_space(tmp_path / "s", *clustered(200, 12))) as client:
        sense = pickle.loads(pickle.dumps(client.contextualize("w1").senses[0]))
        make_space(path, *clustered(200, 12), replace=True)  # the same senses
        assert client.neighbors("w1", sense=sense.id)
        make_space(path, *clustered(200, 12), seed=1, replace=True)
        for call in (
            lambda: client.neighbors("w1", sense=sense.id),
            lambda: client.neighbors_batch(["w1"], sense=sense.id),
            lambda: client.top_words(sense=sense.id),
            lambda: client.top_words_batch(senses=sense.members),
        ):
            assert refusal(call).code is Code.FAILED_PRECONDITION
        assert client.top_words(sense=int(sense.id))
