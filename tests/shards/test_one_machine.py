"""A sharded folder, built and served without Ray."""

import shutil

import numpy as np
import pytest

from oracle import unit
from polyseme_server.build.backup import back_up
from polyseme_server.build.compaction import compact
from polyseme_server.build.from_source import build_from
from polyseme_server.cli import main
from polyseme_server.errors import StoreError
from polyseme_server.storage.files import locked
from polyseme_server.storage.folder import Folder
from polyseme_server.storage.publish import holding_version, reading
from polyseme_server.vectors.segments.backend import _LocalShards
from polyseme_server.vectors.space.stored import open_space
from production.harness import Code, eventually, flip_byte, refusal
from shards.alike import PART, answers, build, entries, write
from support import clustered, make_space, serving


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    paths = build(folder / "whole"), build(folder / "sharded", 3)
    for path in paths:
        with serving(path) as client:
            client.create_subset("part", PART)
    return paths


@pytest.fixture
def paths(built, tmp_path):
    return [shutil.copytree(path, tmp_path / path.name) for path in built]


def sizes(path):
    return [state.size for state in open_space(path).build.built.shard_states()]


def test_shards_answer_as_the_whole_space_does_throughout_its_life(paths, tmp_path):
    assert [sizes(path) for path in paths] == [[], [134, 133, 133]]
    with serving(paths[0]) as whole, serving(paths[1]) as sharded:
        assert (first := answers(sharded)) == answers(whole)
        for client in (whole, sharded):
            write(client)
        assert first != (written := answers(sharded)) == answers(whole)
        back_up(paths[1], tmp_path / "copy")
        for path in paths:
            compact(path)
        assert sizes(paths[1]) == [132, 132, 132]
        assert answers(sharded) == answers(whole)
        for client in (whole, sharded):
            client.delete(["w45", "w46"])  # Ranks have gaps now.
        assert answers(sharded) == answers(whole)
        for path in paths:
            build_from(path, path, {"senses": 9}, replace=True)
        assert sizes(paths[1]) == [132, 131, 131]
        assert answers(sharded) == answers(whole)
    with serving(tmp_path / "copy") as copy:
        assert answers(copy) == written


@pytest.mark.parametrize("option", [[], ["--senses"]])
def test_exports_are_the_same(built, tmp_path, option):
    for path in built:
        main(["export", str(path), str(tmp_path / path.name), "--binary", *option])
    assert (tmp_path / "sharded").read_bytes() == (tmp_path / "whole").read_bytes()


def test_a_space_can_be_split_and_joined_again_with_its_subsets(paths):
    whole, sharded = paths
    build_from(whole, whole, {"shards": 5}, replace=True)
    build_from(sharded, sharded, {"shards": 1}, replace=True)
    assert [sizes(path) for path in paths] == [[80] * 5, []]
    with serving(whole) as split, serving(sharded) as joined:
        assert answers(split) == answers(joined)


def test_there_are_never_more_shards_than_entries(tmp_path):
    path = make_space(tmp_path / "few", ["a", "b", "c"], np.eye(3) + 1, shards=8)
    assert sizes(path) == [1, 1, 1]
    with serving(path) as client:
        client.delete(["a", "c"])
        compact(path)
        assert sizes(path) == [1]
        client.upsert(["d", "e"], np.eye(3)[:2])
        compact(path)
        assert sizes(path) == [1, 1, 1]
        assert client.neighbors("b").words == ["e", "d"]


def test_the_indexes_of_shards_find_the_true_neighbors(tmp_path):
    words, rows = clustered(9000, 24)
    path = make_space(tmp_path / "indexed", words, rows, shards=2, senses=0)
    asked = np.arange(0, 9000, 45)
    cosines = unit(rows[asked]) @ unit(rows).T
    cosines[np.arange(len(asked)), asked] = -1
    with serving(path) as client:
        assert client.describe().index != "Flat"
        found = client.neighbors_batch([words[row] for row in asked], 10)
    truth = np.argsort(-cosines, axis=1)[:, :10]
    shares = [np.isin([item.rank for item in each], true) for each, true in zip(found, truth)]
    assert np.mean(shares) >= 0.98


@pytest.fixture
def asked(monkeypatch):
    """Each question that a shard is put."""
    noted, ask = [], _LocalShards.ask
    monkeypatch.setattr(
        _LocalShards,
        "ask",
        lambda self, questions: noted.extend(questions.values()) or ask(self, questions),
    )
    return noted


def test_the_items_of_a_batch_share_their_round_trips(built, asked):
    words = [f"w{n}" for n in range(10, 30)]
    calls = [
        lambda client: client.top_words_batch(range(6), 5),
        lambda client: client.embed([f"{word} w30, and w31" for word in words]),
        lambda client: client.similarity([(word, "w30") for word in words]),
    ]
    with serving(built[0]) as whole, serving(built[1]) as sharded:
        for call in calls:
            asked.clear()
            assert call(sharded) == call(whole)
            assert len(asked) == 3  # one for each shard


def test_fields_come_with_the_answer_to_a_search(built, asked):
    vectors = entries()[1][20:30]
    calls = [
        lambda client: client.neighbors(vector=vectors[0], k=100, with_fields=True),
        lambda client: client.neighbors(vector=vectors[0], k=3, group_by="name"),
        lambda client: client.neighbors_batch(vectors, with_fields=True),
        lambda client: client.top_words_batch(range(6), 5, with_fields=True),
    ]
    with serving(built[0]) as whole, serving(built[1]) as sharded:
        for call in calls:
            asked.clear()
            assert call(sharded) == call(whole)
            assert len(asked) == 3  # one for each shard


def test_fields_that_find_no_room_in_the_answer_are_asked_for(built, asked, monkeypatch):
    monkeypatch.setattr("polyseme_server.vectors.segments.shards._SENT_FIELDS", 3000)
    options = {"vector": entries()[1][20], "k": 100, "with_fields": True}
    with serving(built[0]) as whole, serving(built[1]) as sharded:
        assert sharded.neighbors(**options).fields == whole.neighbors(**options).fields
    assert 0 < sum(len(each.arguments[0]) for each in asked if each.method == "fields") < 100


def test_a_call_asks_the_shards_once_for_an_entry(built, asked):
    whole, space = map(open_space, built)
    call = space.for_one_call()
    for ranks in ([7, 3, 7], [3, 8], [8, 7]):
        call.vectors(ranks).fill(0)  # Callers may write in what they are given.
        np.testing.assert_array_equal(call.vectors(ranks), whole.vectors(ranks))
    assert sorted(np.concatenate([question.arguments[0] for question in asked])) == [3, 7, 8]
    space.vectors([7])
    assert len(asked) == 4  # Nothing is kept beyond the call.
    call.expect(["w3"] * 50_000 + ["w9"])
    assert asked[-1].arguments[0].tolist() == [9]


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_held_version_is_cleared_when_it_is_let_go_and_only_if_replaced(paths, is_replaced):
    with reading(path := paths[1], "space") as earlier:
        with holding_version(earlier.directory):
            if is_replaced:
                build(path, 2, replace=True)
        earlier.verify()
    assert earlier.is_cleared() == is_replaced
    assert list(path.glob("data-*")) == [Folder(path, "space").directory]


def test_a_held_version_that_is_restored_from_a_backup_stays(paths, tmp_path):
    back_up(path := paths[1], tmp_path / "backup")
    with holding_version((earlier := Folder(path, "space")).directory):
        build(path, 2, replace=True)
        shutil.copytree(tmp_path / "backup", path, dirs_exist_ok=True)
    earlier.verify()


def test_the_next_holder_clears_what_a_stopped_one_left(paths):
    earlier = Folder(path := paths[1], "space")
    with locked(earlier.directory, shared=True):
        build(path, 2, replace=True)
    assert not earlier.is_cleared()
    with holding_version(Folder(path, "space").directory):
        assert earlier.is_cleared()


def test_damage_to_a_shard_is_noticed(paths, capsys):
    path = paths[1]
    with serving(path) as client:
        flip_byte(next(path.glob("data-*/shard-2/vectors.npy")), 500)

        def is_refused():
            try:
                client.neighbors("w1")
            except Exception:
                return True

        eventually(is_refused)
        assert refusal(client.neighbors, "w1").code == Code.UNAVAILABLE
    with pytest.raises(StoreError, match=r"shard-2/vectors\.npy is damaged"):
        open_space(path)
    assert main(["verify", str(path)])
    assert "shard-2/vectors.npy is damaged" in capsys.readouterr().err
