"""The command line."""

import json
import re
import shutil
from pathlib import Path

import pytest

import polyseme_server
from polyseme_server.api.limits import Limits
from polyseme_server.cli import main
from polyseme_server.options import option
from support import run_command, write_text_vectors


@pytest.fixture
def polyseme(capsys, starter):
    def run(*arguments, status=0):
        assert main([*arguments, "--server", starter.address]) == status
        return capsys.readouterr()

    return run


def test_build_then_query_the_folder(tmp_path):
    words = ["cat", "[red]dog\x1b[2J", "car"]
    source = write_text_vectors(tmp_path / "v.txt", words, [[1, -1], [1, -0.9], [-1, 1]])
    built = run_command("build", source, tmp_path / "pets")
    assert built.returncode == 0
    assert all(fact in built.stdout for fact in ("reconstruction", "per word", "unused"))
    lines = run_command("neighbors", "cat", "--space", tmp_path / "pets").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["word", "[red]dog\\x1b[2J", "car"]

    again = run_command("build", source, tmp_path / "pets")
    assert again.returncode == 1
    assert "--replace" in again.stderr
    assert "Traceback" not in again.stderr


def test_with_no_space_the_starter_answers(starter, starter_data, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(starter_data))
    facts = json.loads(run_command("info", "--json").stdout)
    assert facts["space_version"] == starter.describe().space_version


def test_neighbors(polyseme, starter, tmp_path):
    (tmp_path / "allow.txt").write_text("Queen\r\nprince\r\nzzzz\r\n")
    arguments = ["king", "Woman", "--negative", "man", "--allow", f"@{tmp_path}/allow.txt"]
    shown = polyseme("neighbors", *arguments)
    assert "Woman was read as woman" in shown.err
    assert "zzzz" in shown.err
    found = starter.neighbors(["king", "woman"], negative="man", allow=["queen", "prince"])
    as_json = json.loads(polyseme("neighbors", *arguments, "--json").out)
    assert as_json["neighbors"] == [item._asdict() for item in found]
    assert "did you mean" in polyseme("neighbors", "aplpe", status=1).err


def test_senses_show_as_bars(polyseme):
    lines = polyseme("senses", "apple", "--context", "she baked an apple pie").out.splitlines()
    assert lines[0].split() == ["sense", "before", "after", "label"]
    assert "█" * 12 in lines[1]


def test_top_words(polyseme, starter):
    shown = json.loads(polyseme("top-words", "--dimension", "3,5-6", "--lowest", "--json").out)
    assert [entry["dimension"] for entry in shown] == [3, 5, 6]
    assert [item["word"] for item in shown[2]["words"]] == starter.top_words(6, lowest=True).words


def test_relation(polyseme, starter):
    shown = polyseme("relation", "opposite", "good", "nice", "--negative", "bad", "--top", "3")
    dimensions = [int(line.split()[0]) for line in shown.out.splitlines()[1:]]
    assert dimensions == starter.opposite(["good", "nice"], ["bad"]).top(3)
    applied = polyseme("relation", "relative", "fruit", "pear", "grape", "lemon", "--apply", "plum")
    assert applied.out.splitlines()[1].startswith("fruit")
    assert "opposite" in polyseme("relation", "relative", "a", "b", "--two-sided", status=1).err


def test_documents_go_into_the_starter_by_default(starter, starter_data, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(shutil.copytree(starter_data, tmp_path / "data")))
    (documents := tmp_path / "notes.jsonl").write_text('{"id": "a", "text": "a physician came"}')
    assert "polyseme index" in run_command("build", documents, tmp_path / "space").stderr
    assert run_command("index", documents, "--name", "notes").returncode == 0
    assert "physician" in run_command("search", "doctor").stdout
    assert run_command("delete-collection", "--name", "notes").returncode == 0


def test_the_pages_address_is_not_taken_for_the_servers(capsys):
    assert main(["info", "--server", "http://127.0.0.1:8051/"]) == 1
    assert "HOST:PORT" in capsys.readouterr().err


def test_messages_name_only_real_options_and_only_through_one_function():
    root = Path(polyseme_server.__file__).parent
    texts = {path: path.read_text() for path in root.rglob("*.py")}
    commands = "".join(text for path, text in texts.items() if path.parent.name == "cli")
    for path, text in texts.items():
        for name in re.findall(r"\boption\(['\"](\w+)['\"]", text):
            assert f'"{option(name)}"' in commands or name.removeprefix("max_") in vars(Limits())
        if path.parent.name != "cli":
            assert not re.findall(r'(?m)^(?!\s*""").*"(?:[^"\n]* )?--[a-z{].*', text), path
