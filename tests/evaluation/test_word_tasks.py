"""Similarity, analogies and recall, against gensim and brute force."""

import json
from pathlib import Path

import numpy as np
import pytest

from polyseme_server.evaluation.recall import measure_recall, sample_words
from polyseme_server.evaluation.word_files import Analogy, Pair, read_analogies, read_pairs
from polyseme_server.evaluation.word_tasks import score_analogies, score_pairs
from polyseme_server.starter import read_starter
from support import clustered, make_space, run_command, serving


def datapath(name):
    return pytest.importorskip("gensim.test.utils").datapath(name)


def keyed(words, rows):
    vectors = pytest.importorskip("gensim.models").KeyedVectors(rows.shape[1])
    vectors.add_vectors(words, rows)
    return vectors


@pytest.fixture(scope="module")
def gensim():
    batch = read_starter()
    return keyed(batch.words, batch.rows)


def assert_pairs_match(client, gensim, path, max_rank):
    pearson, spearman, unknown = gensim.evaluate_word_pairs(path, restrict_vocab=max_rank)
    ours = score_pairs(client, read_pairs(Path(path)), max_rank)
    assert (ours.pearson, ours.spearman) == pytest.approx((pearson[0], spearman[0]), abs=1e-4)
    assert 100 * (1 - ours.covered / ours.pairs) == pytest.approx(unknown)


def assert_analogies_match(client, gensim, path, max_rank):
    accuracy, sections = gensim.evaluate_word_analogies(path, restrict_vocab=max_rank)
    ours = score_analogies(client, read_analogies(path), max_rank)
    assert [(each.correct, each.covered - each.correct) for each in ours] == [
        (len(each["correct"]), len(each["incorrect"])) for each in sections
    ]
    assert 0 < ours[-1].accuracy == pytest.approx(accuracy)


@pytest.mark.parametrize("name", ["wordsim353.tsv", "simlex999.txt"])
@pytest.mark.parametrize("max_rank", [5000, 300_000])
def test_similarity_equals_gensims(starter, gensim, name, max_rank):
    assert_pairs_match(starter, gensim, datapath(name), max_rank)


def test_analogies_equal_gensims(starter, gensim, tmp_path):
    lines = Path(datapath("questions-words.txt")).read_text().splitlines(keepends=True)
    path = tmp_path / "some.txt"
    path.write_text("".join(x for n, x in enumerate(lines) if x[0] == ":" or n % 30 == 0))
    assert_analogies_match(starter, gensim, path, 15_000)


def test_the_most_frequent_case_stands_for_a_word_as_in_gensim(tmp_path):
    random = np.random.default_rng(0)
    stems = [f"word{letter}" for letter in "abcdefghijkl"]
    spellings = [s for w in stems for s in (w, w.title(), w.upper(), w.replace("r", "R"))]
    words = random.permutation(spellings).tolist()
    rows = random.standard_normal((len(words), 6)).astype(np.float32)
    pairs, analogies = tmp_path / "pairs.tsv", tmp_path / "analogies.txt"
    drawn = [random.choice(stems, 4, replace=False) for _ in range(200)]
    pairs.write_text("".join(f"{a}\t{b.title()}\t{random.random()}\n" for a, b, _, _ in drawn))
    analogies.write_text(": random\n" + "".join(" ".join(four) + "\n" for four in drawn))
    with serving(make_space(tmp_path / "cased", words, rows, senses=0)) as client:
        for max_rank in (12, 48):
            assert_pairs_match(client, keyed(words, rows), pairs, max_rank)
            assert_analogies_match(client, keyed(words, rows), analogies, max_rank)


def test_without_coverage_there_is_no_figure(small):
    scores = score_pairs(small, [Pair("w1", "w2", 1), Pair("w1", "nothing", 2)], 300)
    assert (scores.pairs, scores.covered, scores.spearman) == (2, 1, None)
    (total,) = score_analogies(small, [Analogy("", ("w1", "w2", "w3", "nothing"))], 300)
    assert (total.questions, total.covered, total.accuracy) == (1, 0, None)


def test_a_zero_vector_counts_as_unknown(tmp_path):
    words, rows = clustered(20, 4)
    rows[3] = 0
    with serving(make_space(tmp_path / "zero", words, rows, senses=0)) as client:
        assert score_pairs(client, [Pair("w0", word, 1) for word in words], 20).covered == 19
        assert [each.recall for each in measure_recall(client, 50)] == [1, 1, 1]


def test_sampled_words_are_spread_over_the_ranks(starter, gensim):
    words = sample_words(starter, 400, None, np.random.default_rng(0))
    places = np.array([gensim.get_index(word) for word in words]) / len(gensim)
    assert len(set(words)) == 400
    assert np.quantile(places, [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.08)


def test_recall_equals_a_count_against_gensim(starter, gensim):
    words = sample_words(starter, 60, 30_000, np.random.default_rng(1))
    right = [
        len({word for word, _ in gensim.most_similar(word, topn=300)} & set(found.words))
        for word, found in zip(words, starter.neighbors_batch(words, 300))
    ]
    assert sum(right) < 60 * 300, "the index must miss something for this to be a test"
    assert measure_recall(starter, 60, 300)[0].recall == pytest.approx(np.mean(right) / 300, 2e-4)


def test_the_command_prints_tables_and_json(small_path, tmp_path):
    (tmp_path / "p.csv").write_text("w1,w2,1\nw3,w4,2\nw5,w6,3\nw7,nothing,4\n")
    (tmp_path / "a.txt").write_text(": first\nw1 w2 w3 w4\n")
    (tmp_path / "s.tsv").write_text("w1\ta\tw2 w3\nw1\ta\tw3 w2\nw1\tb\tw9\nw2\ta\tw5\n")
    files = ["--similarity", "p.csv", "--analogies", "a.txt", "--senses", "s.tsv"]
    command = ["evaluate", "--space", small_path, "--recall", *files]
    report = json.loads(run_command(*command, "--json", cwd=tmp_path).stdout)
    assert report["recall"][0]["recall"] == 1
    assert report["similarity"]["p.csv"]["covered"] == 3
    assert [each["section"] for each in report["analogies"]["a.txt"]] == ["first", "all"]
    assert report["senses"]["s.tsv"]["scores"]["sum"] == 1
    shown = run_command(*command, cwd=tmp_path)
    assert f"{report['similarity']['p.csv']['pearson']:.3f}" in shown.stdout
    assert "skipped w2, which has only one sense" in shown.stderr
