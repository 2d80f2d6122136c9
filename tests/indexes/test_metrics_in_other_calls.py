"""What a metric other than the cosine means to the calls and commands around Neighbors."""

import json

import numpy as np
import pytest

import polyseme
from polyseme_server.cli import main
from polyseme_server.evaluation.recall import measure_recall
from support import clustered, make_space

WORDS, ROWS = clustered(400, 12)
ROWS *= 5


@pytest.fixture(scope="module", params=["dot", "euclidean"])
def path(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("metric") / request.param
    return make_space(folder, WORDS, ROWS, metric=request.param, senses=20)


def test_a_vector_in_context_finds_what_the_context_does(path):
    with polyseme.open(path) as space:
        assert np.allclose(space.contextualize("w3").vector, ROWS[3], atol=1e-4)
        vector = space.contextualize("w3", "w8 w9").vector
        among = WORDS[10:]
        wanted = space.neighbors("w3", context="w8 w9", allow=among)
        found = space.neighbors(vector=vector, allow=among)
    assert found.words == wanted.words
    assert found[0].score == pytest.approx(wanted[0].score, rel=1e-4)


def test_a_text_has_the_length_of_a_usual_word(path):
    with polyseme.open(path) as space:
        ((vector, _),) = space.embed(["w3 w4"])
    usual = np.median(np.linalg.norm(ROWS, axis=1))
    assert np.linalg.norm(vector) == pytest.approx(usual, rel=1e-4)


def test_an_export_says_how_to_keep_the_metric(path, tmp_path, capsys):
    assert main(["export", str(path), str(tmp_path / "out.txt")]) == 0
    assert f"--metric {path.name}" in capsys.readouterr().err


def test_the_command_line_takes_a_vector(path, capsys):
    query = -ROWS[7]
    scores = ROWS @ query if path.name == "dot" else -np.linalg.norm(ROWS - query, axis=1)
    assert main(["neighbors", "--vector", str(query.tolist()), "--space", str(path), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["neighbors"]
    assert [each["rank"] for each in found] == np.argsort(-scores)[:10].tolist()


def test_misses_count_against_recall_however_small_the_scores(tmp_path, monkeypatch):
    path = make_space(tmp_path / "tiny", WORDS, ROWS * 1e-6, metric="dot", senses=0)
    with polyseme.open(path) as space:
        search = space.neighbors_batch

        def missing_the_best(queries, k, subset, exact=False):
            return search(queries, k, exact=True, offset=0 if exact else 1)

        monkeypatch.setattr(space, "neighbors_batch", missing_the_best)
        assert [each.recall for each in measure_recall(space, 20)] == pytest.approx([0.9] * 3)


def test_weights_that_cancel_but_for_rounding_give_the_weighted_sum(path):
    with polyseme.open(path) as space:
        found = space.neighbors(positive={"w1": 0.6, "w2": 0.4}, negative=["w3"])
        vector = 0.6 * ROWS[1] + 0.4 * ROWS[2] - ROWS[3]
        wanted = space.neighbors(vector=vector, exclude=["w1", "w2", "w3"])
    assert found.words == wanted.words
    assert found[0].score == pytest.approx(wanted[0].score, rel=1e-4)


def test_weights_that_would_give_infinite_scores_are_refused(path):
    with polyseme.open(path) as space, pytest.raises(polyseme.PolysemeError, match="too large"):
        space.neighbors(positive={"w1": 1e38}, negative={"w2": 3e38})
