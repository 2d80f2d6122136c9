"""`polyseme upsert`, `update`, `delete`, `fields`, `count` and `scan`."""

import json
import shutil

import pytest

import polyseme
from polyseme_server.cli import main
from support import serving

COLUMNS = ",".join(f"d{n}" for n in range(12))


@pytest.fixture
def run(path, capsys):
    """Gives the printed lines or, after a failure, the error."""

    def run(*arguments, where=("--space", path)):
        status = main([*map(str, arguments), *map(str, where)])
        printed = capsys.readouterr()
        return printed.err if status else printed.out.splitlines()

    return run


def write(file, *lines):
    file.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return file


def row(key, price, value=1):
    return f"{key},{price}," + ",".join([str(value)] * 12)


def test_keeping_house_for_entries(run, tmp_path):
    rows = row("a", "5.5"), row("b", 20, 2), row("w1", 30, 3)
    source = write(tmp_path / "items.csv", f"id,price,{COLUMNS}", *rows)
    assert run("upsert", source) == ["Added 2 and replaced 1"]
    assert run("update", "a", "b", "--set", "brand=Café", "--set", "tags=[1]") == ["Updated 2"]
    assert run("update", "b", "--unset", "tags") == ["Updated 1"]
    changes = write(tmp_path / "prices.csv", "id,price", "a,6", "w1,7")
    assert run("update", "--fields", changes) == ["Updated 2"]
    assert list(map(json.loads, run("fields", "a", "none", "b"))) == [
        {"price": 6, "brand": "Café", "tags": [1]},
        None,
        {"price": 20, "brand": "Café"},
    ]
    assert run("count", "--filter", "price<10") == ["2"]
    (line,) = run("scan", "--filter", "price=7")
    assert json.loads(line) == {"key": "w1", "vector": [3] * 12, "fields": {"price": 7}}
    options = ["--filter", "price>0", "--group-by", "brand", "--json"]
    found = json.loads("".join(run("neighbors", "w2", "--offset", 1, *options)))
    assert len(found["neighbors"]) == 1
    assert run("delete", "--filter", "brand=Café") == ["Deleted 2"]
    assert run("delete", "w1", "a") == ["Deleted 1"]
    assert run("count") == ["299"]


def test_what_scan_prints_can_be_written_to_a_served_space(run, path, tmp_path):
    copy = shutil.copytree(path, tmp_path / "copy")
    with polyseme.open(path) as space:
        fields = {"word": "x", "vector": [1.5, 2.5], "key": 5, "a": {"b": "07"}}
        space.upsert(["007", " a b"], [[0.1] * 12, [1e-9] * 12], [fields, {"fields": {"a": 1}}])
        expected = list(space.scan())
    source = write(tmp_path / "all.jsonl", *run("scan"))
    with serving(copy) as client:
        served = ("--server", client.address)
        assert run("upsert", source, where=served) == ["Added 2 and replaced 300"]
        assert list(client.scan()) == expected


def test_keeping_house_for_documents(run, path, tmp_path):
    with polyseme.open(path) as space:
        space.create_collection("shop", language="en")
    shop = ("--collection", "shop")
    source = write(tmp_path / "shop.csv", "sku,Text,price", "1,w1 w2,5", "2,w3,20", "3,w4,30")
    assert run("upsert", source, "--id-field", "sku", *shop) == ["Added 3 and replaced 0"]
    assert run("update", "3", "--set", "price=6", *shop) == ["Updated 1"]
    assert run("count", "--filter", "price<10", *shop) == ["2"]
    assert run("delete", "--filter", "price>10", *shop) == ["Deleted 1"]
    assert run("delete", "1", *shop) == ["Deleted 1"]
    expected = [{"id": "3", "text": "w4", "price": 6}]
    assert list(map(json.loads, run("scan", *shop))) == expected
    assert list(map(json.loads, run("fields", "3", *shop))) == expected


def test_a_mistake_changes_nothing(run, tmp_path):
    source = write(tmp_path / "items.csv", f"id,price,{COLUMNS}", row("a", 1), row("b", 2, "x"))
    assert "line 3" in run("upsert", source)
    assert "12 dimensions" in run("upsert", write(tmp_path / "short.txt", "a 1 2", "b 3 4"))
    assert "--space" in run("delete", "the", where=())
    assert "keys or --filter" in run("delete")
    assert "delete everything" in run("delete", "--filter", "{}")
    assert "--set" in run("update", "w1")
    assert "unknown key 'a'" in run("update", "w1", "a", "--set", "n=1")
    assert json.loads("".join(run("info", "--json")))["uncompacted_writes"] == 0
