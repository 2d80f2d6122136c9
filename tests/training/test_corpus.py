"""What training reads, and the words and phrases that it makes of that."""

import csv
import gzip
import json
import tracemalloc
from collections import Counter

import numpy as np
import pytest

import polyseme
from polyseme_server.errors import SourceError
from polyseme_server.training import phrases
from polyseme_server.training.corpus import read_corpus
from polyseme_server.training.word2vec import TrainSettings, prepare
from polyseme_server.training.words import PAUSE, split_lines
from polyseme_server.vectors.space.stored import open_space
from polyseme_server.vectors.space.text import tokenize
from support import clustered, make_space

TEXTS = ['Images, text, and sound; "all" of it', "Un café, s’il vous plaît\nsecond line"]
WORDS = ["images text and sound all of it", "un café s'il vous plaît", "second line"]


def words_of(corpus, text_fields=(), encoding="utf-8"):
    lines = split_lines(read_corpus(corpus, text_fields, encoding, []))
    return [" ".join(word for word in words if word != PAUSE) for words in lines if words]


def write_table(path, heading="Text", encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows([["year", heading], *([1999, t] for t in TEXTS)])
    return path


def test_every_kind_of_corpus_gives_the_same_words(tmp_path):
    prose = "\n".join(TEXTS)
    files = {
        "plain": prose.encode(),
        "windows.txt": prose.replace("\n", "\r\n").encode("utf-8-sig"),
        "packed.txt.gz": gzip.compress(prose.encode()),
        "no-ids.jsonl": "\n".join(json.dumps({"text": t, "by": "me"}) for t in TEXTS).encode(),
        "list.json": json.dumps([{"id": 1, "TEXT": text} for text in TEXTS]).encode(),
        "folder/a.md": TEXTS[0].encode(),
        "folder/b/c.txt": TEXTS[1].encode(),
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    with polyseme.open(make_space(tmp_path / "space", *clustered(20, 4), senses=0)) as space:
        space.create_collection("notes")
        documents = [{"id": str(n), "text": text} for n, text in enumerate(TEXTS)]
        space.upsert_documents(documents, collection="notes")
    for corpus in [
        *(tmp_path / name.partition("/")[0] for name in files),
        write_table(tmp_path / "sheet.csv"),
        write_table(tmp_path / "sheet.txt", delimiter="\t"),
        tmp_path / "space/collections/notes",
        iter([TEXTS[0], None, float("nan"), TEXTS[1]]),
        [line.split() for line in prose.splitlines()],
    ]:
        assert words_of(corpus) == WORDS, corpus
    other = write_table(tmp_path / "other.csv", "body", "utf-16")
    assert words_of(other, "body", "utf-16") == WORDS
    (tmp_path / "chat.json").write_text(json.dumps([{"turns": [{"said": t} for t in TEXTS]}]))
    assert words_of(tmp_path / "chat.json", ["turns.said"]) == WORDS


def test_a_corpus_that_cannot_be_read_says_why(tmp_path):
    (tmp_path / "latin.txt").write_bytes("one\ncafé".encode("cp1252"))
    for corpus, reason in [
        (
            write_table(tmp_path / "a.csv", "body"),
            "no text in a field 'text' among .*; --text-field",
        ),
        (tmp_path / "latin.txt", "latin.txt: line 2: not UTF-8"),
        (tmp_path / "absent", "absent: No such file"),
        (["a text", b"bytes"], "item 2 is not a text"),
        (5, "cannot read a corpus"),
    ]:
        with pytest.raises(SourceError, match=reason):
            words_of(corpus)


def test_a_context_finds_the_words_that_its_text_would_be_trained_as(tmp_path):
    text = (
        "The KING’S men don't e-mail AT&T in C++, _really_! Straße ΛΌΓΟΣ cafe\u0301 ﬁne İzmir "
        "duck|NOUN 3.14 我们喜欢在北京学习中文。"
    )
    (line,) = words_of([text])
    assert line.startswith("the king men do e-mail at&t in c++ really straße λόγος café fine")
    assert " 北京 " in line
    words = list(dict.fromkeys(line.split()))
    space = open_space(make_space(tmp_path / "s", words, clustered(len(words), 4)[1], senses=0))
    assert [words[rank] for rank in tokenize(text, space).ranks] == line.split()


@pytest.mark.parametrize("as_file", [True, False])
def test_no_word_of_a_long_line_is_cut_or_out_of_gensims_reach(tmp_path, as_file):
    words = [f"word{n % 997}" for n in range(40_000)]
    (tmp_path / "line.txt").write_text(" ".join(words))
    corpus = tmp_path / "line.txt" if as_file else [" ".join(words)]
    (part,), counts, _ = prepare(corpus, TrainSettings(phrases=False), tmp_path, print)
    lines = [line.split() for line in part.path.read_text().splitlines()]
    assert [word for line in lines for word in line] == words
    assert max(map(len, lines)) <= 1000 and counts == Counter(words)


def random_lines(count, vocabulary=1000):
    random = np.random.default_rng(0)
    for _ in range(count):
        yield [f"w{n}" for n in random.integers(vocabulary, size=100).tolist()]


def test_a_phrase_is_learned_beside_its_words(tmp_path):
    extra = "Los Angeles {} of the {} yes, sir {} Emma's father"
    texts = [" ".join(words) + " " + extra.format(*words) for words in random_lines(120)]
    _, counts, found = prepare(texts, TrainSettings(), tmp_path, print)
    assert found == 1 and [word for word in counts if "_" in word] == ["los_angeles"]
    assert counts["los_angeles"] == counts["los"] == counts["angeles"] == 60


def test_the_memory_for_phrases_does_not_grow_with_the_corpus(monkeypatch):
    monkeypatch.setattr(phrases, "_FEWEST_PAIRS", 0)
    peaks = []
    for count in (200, 800):
        lines = list(random_lines(count))
        lines[-20:] = [[*words, "late", "phrase"] for words in lines[-20:]]
        counts = Counter(word for words in lines for word in words)
        tracemalloc.start()
        found = phrases.find_phrases(lines, counts, min_count=5)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert found == {("late", "phrase")}
    assert peaks[1] < 1.2 * peaks[0]
