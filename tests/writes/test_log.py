"""The log never loses an acknowledged write in silence, and never shows half a batch."""

import os
import shutil
import subprocess
import sys

import pytest

import polyseme
from polyseme_server.build.backup import back_up, verify
from polyseme_server.build.compaction import compact
from polyseme_server.build.from_source import build_from
from polyseme_server.errors import StoreError
from polyseme_server.serving.access import Access
from polyseme_server.storage.log import START, Log, Record
from polyseme_server.vectors.space.follower import Follower
from production.harness import Code, flip_byte, mounted, refusal
from support import clustered, serving

ONES = [1.0] * 12
FIRST = [Record("a", '{"é":1}', b"\0\1", 7), Record("b", rank=8)]
SECOND = [Record("c", "{}", bytes(3000), 9), Record("a", "{}", b"", 7)]


def run_python(code, *arguments):
    subprocess.run([sys.executable, "-c", code, *map(str, arguments)], check=True)


def append(log, records):
    with log.writing() as writer:
        return writer.append(records)


@pytest.fixture
def log(tmp_path):
    append(log := Log.create(tmp_path / "log"), FIRST)
    return log


def test_records_come_back_in_order_and_by_position(log):
    other, middle = Log(log.path), log.end()
    positions = append(other, SECOND)
    assert list(log.records()) == FIRST + SECOND
    assert list(log.positioned_records(middle)) == list(zip(positions, SECOND))
    assert list(map(log.read, positions)) == SECOND


def test_any_flipped_bit_or_missing_byte_is_reported(log):
    for position in range(size := log.path.stat().st_size):
        flip_byte(log.path, position)
        with pytest.raises(StoreError, match="damaged"):
            list(Log(log.path).records())
        flip_byte(log.path, position)
    for length in reversed(range(size)):
        os.truncate(log.path, length)
        with pytest.raises(StoreError, match=r"truncated|damaged"):
            Log(log.path)


def test_a_batch_that_the_header_lacks_counts_only_if_it_is_whole(log):
    """As a killed writer leaves it, or a power cut."""
    before = log.path.read_bytes()
    append(log, SECOND)
    tail = log.path.read_bytes()[len(before) :]
    for length in [*range(0, len(tail), 97), *range(len(tail) - 30, len(tail) + 1)]:
        log.path.write_bytes(before + tail[:length])
        kept = FIRST + SECOND if length == len(tail) else FIRST
        reader = Log(log.path)
        assert list(reader.records()) == kept
        append(Log(log.path), [Record("later")])
        assert list(reader.records()) == [*kept, Record("later")]


def test_a_reader_does_not_see_a_batch_until_it_is_synced(log, monkeypatch):
    seen, reader = [], Log(log.path)

    def fail(descriptor):
        seen.extend(reader.records(START))
        raise OSError(5, "Input/output error")

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="Input/output error"):
        patch.setattr("polyseme_server.storage.log.sync_descriptor", fail)
        append(log, SECOND)
    assert seen == list(Log(log.path).records()) == FIRST


def test_copying_an_open_space_loses_no_later_write(path, tmp_path):
    keys = [f"k{number}" for number in range(100)]
    with polyseme.open(path) as space:
        space.upsert(["first"], [ONES])
        shutil.copytree(path, tmp_path / "copy")
        run_python("import polyseme, sys; polyseme.open(sys.argv[1]).close()", path)
        for key in keys:
            space.upsert([key], [ONES])
        run_python(
            "import polyseme, sys; polyseme.open(sys.argv[1]).vectors(sys.argv[2:])", path, *keys
        )
    assert verify(path)[1] == 101


def test_a_copy_made_of_links_goes_its_own_way(path, tmp_path):
    with polyseme.open(path) as space, polyseme.open(path) as reader:
        space.upsert(["shared"], [ONES])
        with polyseme.open(shutil.copytree(path, tmp_path / "copy", copy_function=os.link)) as copy:
            space.upsert(["here"], [ONES])
            copy.upsert(["else"], [ONES])
            assert reader.neighbors(vector=ONES, k=2).words == ["shared", "here"]
            assert copy.neighbors(vector=ONES, k=2).words == ["shared", "else"]


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda log: flip_byte(log, 900), "damaged at byte"),
        (lambda log: os.truncate(log, 900), "acknowledged writes are lost"),
        (lambda log: log.unlink(), "is missing"),
    ],
)
def test_lost_writes_are_reported_by_opening_and_by_verify(path, tmp_path, damage, reason):
    with polyseme.open(path) as space:
        for number in range(100):
            space.upsert([f"k{number}"], [ONES])
        killed = shutil.copytree(path, tmp_path / "killed")  # Closing would change nothing.
    damage(next(killed.glob("log-*")))
    with pytest.raises(polyseme.PolysemeError, match=reason):
        polyseme.open(killed)
    for command in (verify, lambda path: back_up(path, tmp_path / "backup")):
        with pytest.raises(StoreError, match=reason):
            command(killed)
    with pytest.raises(StoreError, match="--discard-writes"):
        build_from(clustered(40, 12), killed, {}, replace=True)
    build_from(clustered(40, 12), killed, {}, replace=True, discard_writes=True)
    assert verify(killed)[1] == 0


def test_a_full_disk_can_be_served_verified_and_backed_up(small_path, tmp_path):
    def assert_whole(client):
        assert client.fields(["new"]) == [{"a": 1}]
        assert client.search("wing").ids == ["a"]

    with mounted(tmp_path / "disk", "-t", "tmpfs", "-o", "size=2m", "tmpfs") as disk:
        with polyseme.open(path := shutil.copytree(small_path, disk / "space")) as space:
            space.upsert(["new"], [ONES], [{"a": 1}])
            space.create_collection("notes")
            space.upsert_documents([{"id": "a", "text": "wing"}])
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free))
        with serving(path, access=Access(read_only=True)) as client:
            assert_whole(client)
        assert verify(path)[1] == 1
        back_up(path, tmp_path / "backup")
    with polyseme.open(tmp_path / "backup") as restored:
        assert_whole(restored)


def test_a_call_does_not_stay_on_a_compacted_version_that_lacks_a_write(path, monkeypatch):
    monkeypatch.setattr("polyseme_server.vectors.space.follower.INSPECTION_SECONDS", 600)
    with polyseme.open(path) as space:
        space.upsert(["early"], [ONES])
        follower = Follower(path)
        space.compact()
        with follower._awaiting:  # as if another call were opening the new version
            assert follower.space().log_end.records == 1
            space.upsert(["late"], [ONES])
            assert follower.space().size == 302


def test_a_write_is_told_to_wait_while_the_newer_version_does_not_open(path):
    with polyseme.open(path) as space:
        build_from(clustered(40, 12), path, {}, replace=True)
        flip_byte(next(path.rglob("vectors.npy")), 1000)
        assert refusal(space.delete, ["w1"]).code is Code.ABORTED
        assert space.vectors(["w299"])


def test_the_log_of_another_version_is_not_taken_for_ones_own(log):
    with pytest.raises(StoreError, match="another version"):
        Log(log.path.rename(log.path.with_name("other")))


def test_an_older_copy_in_the_place_of_an_open_log_is_reported(path):
    with polyseme.open(path) as space:
        space.upsert(["first"], [ONES])
        older = (file := next(path.glob("log-*"))).read_bytes()
        space.upsert(["second"], [ONES])
        file.write_bytes(older)
        assert "acknowledged writes are lost" in str(refusal(space.upsert, ["third"], [ONES]))


def test_a_stale_manifest_does_not_get_the_newer_version_removed(path):
    stale = (manifest := path / "manifest.json").read_bytes()
    with polyseme.open(path) as space:
        space.upsert(["kept"], [ONES])
        compact(path)
    newest = manifest.read_bytes()
    manifest.write_bytes(stale)
    with pytest.raises(StoreError, match="is missing"):
        compact(path)
    manifest.write_bytes(newest)
    with polyseme.open(path) as space:
        assert space.vectors(["kept"])[0] == ONES


def test_the_names_that_lead_to_a_write_are_synced_before_it_returns(path, monkeypatch):
    """Whoever published the version may not have come to that yet."""
    synced = []
    with polyseme.open(path) as space:
        monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file).st_ino))
        space.upsert(["new"], [ONES])
        assert path.stat().st_ino in synced
        synced.clear()
        space.create_collection("notes")
        for folder in (path, path / "collections", path / "collections/notes"):
            assert folder.stat().st_ino in synced
        space.create_subset("part", [0, 1])
        assert next(path.glob("data-*")).stat().st_ino in synced
