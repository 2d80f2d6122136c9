"""`python -m experiments` on the starter space."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from polyseme import Opposite

pytest.importorskip("matplotlib")
pytest.importorskip("sklearn")


@pytest.fixture(scope="module")
def out(starter_path, word_sets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("papers")
    # In SentiWordNet's layout: every word has one mildly negative sense, the positive ones two.
    positive, negative = (
        " ".join(f"{w}#1" for w in word_sets[s]) for s in ("positive", "negative")
    )
    lexicon = folder / "lexicon.txt"
    lexicon.write_text(f"# POS\na\t1\t1\t0\t{positive}\t\na\t2\t0\t0.5\t{positive} {negative}\t\n")
    options = [folder, "--space", starter_path, "--sentiwordnet", lexicon]
    command = [sys.executable, "-m", "experiments", *options]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True, timeout=300)
    return folder


@pytest.fixture(scope="module")
def tables(out):
    return json.loads((out / "tables.json").read_text())


def at(table, k):
    return next(row for row in table if row["k"] == k)


def test_there_is_a_figure_for_each_experiment(out):
    names = {"apple-senses", "good-and-bad", "heat-maps", "opposite", "hypernyms", "polarity"}
    assert {path.stem for path in out.glob("*.png")} == names


def test_the_context_chooses_apples_sense(tables):
    rows = [row for row in tables["apple-neighbors"] if row["method"] == "default"]
    found = {row["context"]: row["neighbors"] for row in rows}
    assert "strawberry" in found["fruit"] and "iphone" not in found["fruit"]
    assert "iphone" in found["company"] and "strawberry" not in found["company"]


def test_the_opposite_curve_is_the_servers_own_subset_cosine(tables, starter, word_sets):
    positive, negative = word_sets["positive"], word_sets["negative"]
    pairs = [(first, second) for first in positive for second in negative]
    cosines = starter.similarity(pairs, dimensions=Opposite(positive, negative).top(50))
    row = at(tables["opposite"], 50)
    assert row["opposite"] == pytest.approx(np.mean(cosines), abs=1e-4)
    assert row["two-sided"] < row["opposite"] < at(tables["opposite"], 300)["opposite"]


def test_training_on_reviews_pulls_the_sentiments_apart(starter, word_sets, tmp_path, monkeypatch):
    pytest.importorskip("fasttext")
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from experiments import reviews
    from experiments.report import Report

    random, neutral = np.random.default_rng(0), starter.words(count=100)
    for label, name in (("pos", "positive"), ("neg", "negative")):
        (tmp_path / label).mkdir()
        for number in range(50):
            words = [*random.choice(word_sets[name], 10), *random.choice(neutral, 10)]
            (tmp_path / label / f"{number}.txt").write_text(" ".join(words))
    report = Report(tmp_path)
    reviews.opposition(starter, report, word_sets, reviews.read_reviews(tmp_path))
    report.save()
    row = at(json.loads((tmp_path / "tables.json").read_text())["opposite-reviews"], 300)
    assert row["retrained"] < row["retrained, labels shuffled"] - 0.3
    assert row["fine-tuned"] < row["as given"]


def test_the_relation_brings_the_hypernyms_to_the_top(tables):
    for name in ("plum → fruit", "zucchini → vegetable", "Sony → company"):
        assert at(tables["hypernyms"], 0)[name] > 10
        assert at(tables["hypernyms"], 100)[name] == 1


def test_the_signed_sum_follows_polarity_and_the_length_does_not(tables):
    row = at(tables["polarity"], 50)
    assert row["opposite, sum"] > 0.6 > abs(row["opposite, length"])
