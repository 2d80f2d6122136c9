"""A created space learns its statistics and its index with no call from its user."""

import os
import time

import numpy as np
import pytest

import polyseme
from polyseme import Client
from polyseme_server.build import backlog, compactor
from polyseme_server.build.backlog import entry_backlog
from polyseme_server.build.compaction import compact
from polyseme_server.storage.files import locked
from polyseme_server.storage.folder import Folder
from production.harness import eventually
from support import clustered, make_space, serving


def age_writes(path, seconds):
    then = time.time() - seconds
    os.utime(Folder(path, "space").log.path, (then, then))


def unit(rows):
    rows = np.asarray(rows, np.float64)
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def found_ranks(space, query, **options):
    return [each.rank for each in space.neighbors(vector=query, **options)]


def test_a_server_trains_a_space_once_its_writes_stop(tmp_path):
    keys, rows = clustered(4500, 16)
    with serving(data=tmp_path) as server, Client(server.address, "items") as space:
        space.create_space("items", 16)
        space.upsert(keys, rows)
        before = space.describe()
        age_writes(tmp_path / "items", 60)
        eventually(lambda: not space.describe().uncompacted_writes, 200)
        after = space.describe()
        assert (before.index, after.index[:3]) == ("Flat", "IVF")
        assert before.space_version == after.space_version
        standardized = (rows - rows.mean(axis=0)) / rows.std(axis=0)
        assert np.allclose(
            space.vectors(keys[:50], standardized=True), standardized[:50], atol=1e-4
        )
        queries = rows[:100] + 0.3
        truth = np.argsort(-unit(queries) @ unit(rows).T)[:, :10]
        hits = [len({*found_ranks(space, query)} & {*best}) for query, best in zip(queries, truth)]
        assert np.mean(hits) >= 9.8


def test_a_grown_space_has_the_very_files_of_a_built_one(tmp_path):
    keys, rows = clustered(4200, 8)
    with polyseme.create(tmp_path / "grown", 8) as space:
        for part in (slice(10), slice(10, None)):
            space.upsert(keys[part], rows[part])
            compact(tmp_path / "grown")
    make_space(tmp_path / "built", keys, rows, senses=0, keys="ids")
    assert Folder(tmp_path / "grown", "space").files == Folder(tmp_path / "built", "space").files


def test_a_program_that_keeps_a_space_open_trains_it_too(tmp_path, monkeypatch):
    monkeypatch.setattr("polyseme_server.local.transport.QUIET_SECONDS", 0)
    with polyseme.create(tmp_path / "items", 4) as space:
        space.upsert(*clustered(20, 4))
        age_writes(tmp_path / "items", 60)
        eventually(lambda: not space.describe().uncompacted_writes, 200)


def test_a_few_writes_to_a_large_space_wait_longer_and_a_built_space_for_ever(tmp_path):
    keys, rows = clustered(1000, 4)
    built, created = make_space(tmp_path / "built", keys, rows, senses=0), tmp_path / "created"

    def is_due_after(seconds, path):
        age_writes(path, seconds)
        return entry_backlog(Folder(path, "space")) >= 1

    with polyseme.create(created, 4) as space:
        assert not is_due_after(10**6, created)
        space.upsert(keys, rows)
        assert [is_due_after(seconds, created) for seconds in (0, 6)] == [False, True]
    compact(created)
    for path in (built, created):
        with polyseme.open(path) as space:
            space.delete(keys[:1])
    assert [is_due_after(seconds, created) for seconds in (60, 120)] == [False, True]
    assert not is_due_after(10**6, built)


@pytest.mark.parametrize(
    ("first", "later"),
    [((1, 0), (1, 1000)), ((1e-3, 1000), (1, 0)), ((1e-12, 0), (1e12, 0)), ((1e12, 0), (1e-12, 0))],
)
def test_vectors_far_from_the_statistics_are_found_and_then_learned(tmp_path, first, later):
    """Each pair is a spread and a mean."""
    path, random = tmp_path / "items", np.random.default_rng(0)
    old, new = (
        random.normal(mean, spread, (300, 8)).astype("f") for spread, mean in (first, later)
    )
    with polyseme.create(path, 8) as space:
        space.upsert(range(300), old)
        space.create_subset("part", [1, 3, 5])
        compact(path)
        space.upsert(range(300), new)
        for _ in range(2):
            for query in random.standard_normal((10, 8)):
                cosines = unit(new) @ unit(query)
                best = np.sort(cosines)[:-11:-1]
                assert cosines[found_ranks(space, query)] == pytest.approx(best, abs=1e-6)
            compact(path)
        exact = new.astype(np.float64)
        points = unit(((exact - exact.mean(axis=0)) / exact.std(axis=0))[:, [1, 3, 5]])
        assert found_ranks(space, new[0], subset="part") == [*np.argsort(-points @ points[0])[:10]]


def test_writes_that_are_far_ahead_of_a_compaction_are_held_back(tmp_path, monkeypatch):
    path, waits = tmp_path / "items", []
    monkeypatch.setattr(backlog, "OVERFULL_BYTES", 100_000)
    monkeypatch.setattr(compactor, "_OVERFULL_BYTES_A_SECOND", 500_000)
    with polyseme.create(path, 100) as space:
        upkeep, folder = compactor.Compactor(path), Folder(path, "space")
        with locked(path):  # as a compaction does
            space.upsert(range(100), np.ones((100, 100)))
            upkeep.after_entry_write(folder, lambda: waits.append(1))
            assert not waits
            space.upsert(range(200), np.ones((200, 100)))
            upkeep.after_entry_write(folder, lambda: waits.append(1))
            assert waits
