"""Changing fields, deleting and counting by filter, and scanning, against plain dicts."""

import asyncio
import itertools
import shutil
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import polyseme
from polyseme import AsyncClient, NotFoundError
from polyseme.v1 import polyseme_pb2 as pb
from polyseme_server.api.limits import Limits
from polyseme_server.build.compaction import compact
from polyseme_server.build.from_source import build_from
from polyseme_server.storage.fields import Fields
from production.harness import Code, refusal
from shards import alike
from support import clustered, serving

FILTERS = [
    ({"n": 3}, lambda fields: fields.get("n") == 3),
    ({"n": {"$ne": 3}}, lambda fields: fields.get("n") != 3),
    ({"$or": [{"n": {"$gt": 5}}, {"rare": "yes"}]}, lambda f: f.get("n", 0) > 5 or "rare" in f),
    ({"n": 99}, lambda fields: False),
    ({}, lambda fields: True),
    (None, lambda fields: True),
]


@pytest.fixture(scope="module", params=[1, 3], ids=["whole", "sharded"])
def built(request, tmp_path_factory):
    return alike.build(tmp_path_factory.mktemp("built") / "items", request.param)


@pytest.fixture
def path(built, tmp_path):
    return shutil.copytree(built, tmp_path / "items")


@pytest.fixture
def space(path):
    """Its pages hold 50 entries."""
    with polyseme.open(path, limits={"batch_size": 50}) as space:
        yield space


@pytest.fixture
def model(space):
    """What the space holds after some writes: each key's vector and fields, in rank order."""
    keys, rows, fields = alike.entries()
    model = dict(zip(keys, zip(rows.tolist(), fields)))
    written = {"new": (rows[1] * 3, {"n": 3}), "w10": (rows[2], {"n": 1}), "w11": (rows[3], {})}
    space.upsert(list(written), *zip(*written.values()))
    model |= {key: (row.tolist(), fields) for key, (row, fields) in written.items()}
    space.delete(deleted := [f"w{n}" for n in range(100, 150)])
    return {key: entry for key, entry in model.items() if key not in deleted}


def contents(space, filters=None):
    return [(key, (vector, fields)) for key, vector, fields in space.scan(filters)]


def page(client, **request):
    return client._send("Scan", pb.ScanRequest(**request), 10)[0]


def test_count_and_scan_give_what_passes(space, model):
    for filters, passes in FILTERS:
        expected = [(key, entry) for key, entry in model.items() if passes(entry[1])]
        assert contents(space, filters) == expected
        assert space.count(filters=filters) == len(expected)
    assert next(space.scan(with_vectors=False)) == ("w0", None, model["w0"][1])
    assert refusal(space.count, {"nn": 1}).code is Code.NOT_FOUND


def test_delete_removes_what_passes(space, model):
    for filters, passes in FILTERS[2::-1]:
        kept = {key: entry for key, entry in model.items() if not passes(entry[1])}
        assert space.delete(filters=filters) == len(model) - len(kept)
        assert contents(space) == list(kept.items())
        model = kept
    assert len(space) == space.delete(filters={"n": 3}) == 0


def test_a_deletion_needs_keys_or_a_condition(space):
    for filters in ({}, {"$and": []}, {"$or": [{}]}, {"n": {"$nin": []}}, None):
        assert refusal(space.delete, filters=filters).code is Code.INVALID_ARGUMENT
    assert refusal(space.delete, ["w1"], filters={"n": 1}).code is Code.INVALID_ARGUMENT
    assert "filters=" in str(refusal(space.delete, {"w1": 1}))
    assert space.delete([]) == 0
    assert len(space) == 400


def test_an_update_keeps_all_that_it_does_not_name(space, model, path):
    assert space.update_fields(["w13", "new", "w13"], {"N": 8, "rare": None, "a": {"b": 1}}) == 2
    assert space.update_fields(["w11", "new", "w1"], [{"x": [1]}, {"a.c": 2}, None]) == 3
    changed = {"w13": {"n": 8, "a": {"b": 1}}, "new": {"n": 8, "a": {"b": 1, "c": 2}}}
    for key, fields in (changed | {"w11": {"x": [1]}}).items():
        model[key] = model[key][0], fields
    assert contents(space) == list(model.items())
    assert sorted(space.neighbors("w1", filters={"n": 8}).words) == ["new", "w13"]
    compact(path)
    assert contents(space) == list(model.items())


def test_a_refused_update_changes_nothing(space, model):
    with pytest.raises(NotFoundError, match="unknown key 'W2'; did you mean 'w2'"):
        space.update_fields(["w1", "W2"], {"n": 9})
    assert refusal(space.update_fields, ["w1", "w100"], {"n": 9}).code is Code.NOT_FOUND
    for fields in (
        [{"n": 9}],
        [{"n": 9}, {"n": float("nan")}],
        [{"n": 9}, {"text": "x" * 1_100_000}],
        [{"n": 9}, ["n"]],
        {f"field {n}": n for n in range(1000)},
        "n",
    ):
        assert refusal(space.update_fields, ["w1", "w2"], fields).code is Code.INVALID_ARGUMENT
    assert "batch_size" in str(refusal(space.update_fields, list(model), {"n": 9}))
    assert contents(space) == list(model.items())


def test_one_change_for_many_keys_keeps_within_a_calls_memory(path):
    with polyseme.open(path, limits={"call_megabytes": 2}) as space:
        error = refusal(space.update_fields, space.words(), {"text": "x" * 100_000})
        assert "call_megabytes" in str(error)
        assert space.describe().uncompacted_writes == 0


def test_fields_can_pass_over_unknown_keys(space, model):
    found = space.fields(["w100", "new", "", "W1", "other"], missing="skip")
    assert found == [None, {"n": 3}, None, {"n": 1}, None]
    assert refusal(space.fields, ["w1", "w100"]).code is Code.NOT_FOUND


def writer(path, statements):
    """A process of its own, which starts to write once its input has a line."""
    start = (
        f"import polyseme, sys\nspace = polyseme.open({str(path)!r})\nprint(flush=True)\ninput()"
    )
    command = [sys.executable, "-c", start + textwrap.dedent(statements)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    process.stdout.readline()
    print(file=process.stdin, flush=True)
    return process


@pytest.mark.parametrize("built", [1], indirect=True)
def test_updates_by_two_processes_lose_no_field(space, path):
    updates = """
        for n in range(60):
            space.update_fields(["w1", "w2"], {f"theirs{n}": n})
    """
    with writer(path, updates) as other:
        for n in range(60):
            space.update_fields(["w2", "w1"], {f"ours{n}": n})
            if n == 30:
                compact(path)
    assert other.returncode == 0
    expected = {f"{side}{n}": n for side in ("ours", "theirs") for n in range(60)}
    assert space.fields(["w1", "w2"]) == [expected | {"n": 1}, expected | {"n": 2}]


def test_a_scan_beside_a_writer_and_a_compaction_gives_each_entry_once(space, path):
    churn = """
        import random, select
        chance = random.Random(0)
        while not select.select([sys.stdin], [], [], 0)[0]:
            space.upsert([f"w{chance.randrange(400)}", f"new{chance.random()}"], [[1] * 12] * 2)
            space.delete(f"w{chance.randrange(0, 400, 4)}")
            print(flush=True)
    """
    seen = []
    with writer(path, churn) as other:
        for entry in space.scan():
            seen.append(entry.key)
            if len(seen) % 4 == 0:
                other.stdout.readline()
            if len(seen) == 120:
                compact(path)
        other.communicate("\n")
    assert other.returncode == 0
    assert len(seen) == len(set(seen))
    lasting = [f"w{n}" for n in range(400) if n % 4]
    assert [key for key in seen if key in lasting] == lasting


def test_a_scan_ends_although_each_entry_adds_another(space):
    for entry in space.scan({"n": 3}):
        space.upsert(f"{entry.key}+", [entry.vector], [entry.fields])
    assert space.count({"n": 3}) == 2 * 57


def test_later_pages_do_not_test_every_entry_again(space, built, monkeypatch):
    tested, passing = [], Fields.passing
    monkeypatch.setattr(Fields, "passing", lambda *given: tested.append(1) or passing(*given))
    assert len(list(space.scan({"n": {"$lt": 6}}))) > 6 * 50
    assert len(tested) == max(1, len(space.describe().shards))


@pytest.mark.parametrize("built", [1], indirect=True)
def test_a_cursor_lasts_until_the_entries_come_from_another_source(space, path):
    cursor = page(space, limit=7).next_cursor
    with serving(path) as other:
        assert page(other, cursor=cursor, limit=1).entries[0].key == "w7"
    build_from(path, path, {"senses": 0}, replace=True)
    (entry,) = page(space, cursor=cursor, limit=1).entries
    assert (entry.key, list(entry.vector)) == ("w7", alike.entries()[1][7].tolist())
    polyseme.build(clustered(20, 12), path, senses=0, replace=True).close()
    assert refusal(page, space, cursor=cursor).code is Code.FAILED_PRECONDITION
    for request in ({"cursor": "7"}, {"limit": -1}, {"limit": 51}):
        assert refusal(page, space, **request).field == next(iter(request))


def test_both_clients_page_through_large_entries(path):
    async def keys(address):
        async with AsyncClient(address) as client:
            assert await client.update_fields("w3", {"text": "é" * 9000}) == 1
            assert await client.delete(filters={"n": 0}) == 58
            return [entry.key async for entry in client.scan()], await client.count()

    expected = [f"w{n}" for n in range(400) if n % 7]
    with serving(path, limits=Limits(message_bytes=60_000)) as client:
        assert asyncio.run(keys(client.address)) == (expected, len(expected))
        rows = [entry.vector for entry in itertools.islice(client.scan(), 6)]
    assert np.array_equal(rows, alike.entries()[1][1:7])
