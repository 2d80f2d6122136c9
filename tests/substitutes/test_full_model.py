"""A server with a context model."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from huggingface_hub import constants

import polyseme
from polyseme_server.models.masked import MaskedModel
from polyseme_server.serving import scheduler
from production.harness import eventually
from support import needs_hub, run_command, serving

DISTILBERT = "distilbert/distilbert-base-uncased"
SENTENCE = "They fished from the bank of the river."


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(constants.HF_HOME))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


@pytest.fixture
def tiny(tiny_models):
    return str(tiny_models / "bert")


def test_it_is_named_and_changes_only_the_default_method(connect, starter, starter_path, tiny):
    with connect(starter_path, context_model=tiny) as client:
        assert client.describe().context_model == client.substitutes("bank", SENTENCE).model == tiny
        for method in ("senses", "sum", "product"):
            asked = {"context": SENTENCE, "method": method}
            assert client.neighbors("bank", **asked) == starter.neighbors("bank", **asked)
        by_senses = starter.neighbors("bank", context=SENTENCE)
        assert by_senses == starter.neighbors("bank", context=SENTENCE, method="senses")
        assert client.neighbors("bank", context=SENTENCE) != by_senses
        for hint in (["river", "fish"], "a river full of fish"):  # Neither is the word's sentence.
            assert client.neighbors("bank", context=hint) == starter.neighbors("bank", context=hint)


def test_scores_are_cosines_to_the_vector_whose_senses_are_shown(starter_path, tiny):
    with polyseme.open(starter_path, context_model=tiny) as space:
        vector = space.contextualize("bank", SENTENCE).vector
        found = pickle.loads(pickle.dumps(space)).neighbors("bank", context=SENTENCE)
        rows = np.asarray(space.vectors(found.words))
    cosines = rows @ vector / np.linalg.norm(rows, axis=1)
    assert [each.score for each in found] == pytest.approx(cosines, abs=1e-5)


def test_quick_queries_do_not_wait_for_the_model(starter_path, tiny, monkeypatch):
    logits, release, entered = MaskedModel.logits, threading.Event(), []

    def slow(*arguments):
        entered.append(None)
        release.wait()
        return logits(*arguments)

    monkeypatch.setattr(MaskedModel, "logits", slow)
    monkeypatch.setattr(scheduler, "BLOCKED_SECONDS", 1000)  # which would free their places too
    callers = 3 * scheduler.MOST_QUICK
    with serving(starter_path, context_model=tiny) as client, ThreadPoolExecutor(callers) as pool:
        try:
            calls = [pool.submit(client.substitutes, "bank", SENTENCE) for _ in range(callers)]
            eventually(lambda: len(entered) >= 2)
            for _ in range(50):
                assert client.neighbors("bank").words
            assert len(entered) < scheduler.MOST_QUICK
        finally:
            release.set()
        assert all(call.result() == calls[0].result() for call in calls)


def test_a_folder_that_is_no_masked_model_stops_the_start(starter_path, tiny_models):
    model = tiny_models / "bert-mean"
    result = run_command("serve", starter_path, "--port", 0, "--no-http", "--context-model", model)
    assert result.returncode == 1
    assert "masked" in result.stderr


@needs_hub
def test_distilbert_reads_what_a_bag_of_words_cannot(starter, starter_path):
    with serving(starter_path, context_model=DISTILBERT) as client:
        assert client.substitutes("purchased", "They purchased a sofa.").words[0] == "bought"
        sentence = "She is a bright student."
        clever = {"smart", "intelligent", "clever", "brilliant"}
        found, without = (
            c.similarity([("bright", w) for w in clever], sentence) for c in (client, starter)
        )
        assert sum(found) > sum(without)
        senses = client.contextualize("bank", SENTENCE).senses
        assert {"river", "creek"} & set(senses[0].words)
        found = client.neighbors("book", context="Can you book a table?").words
        assert "reservation" in found
        assert "author" not in found
        labels = {"money": "The bank raised its rates.", "water": "We sat on the grassy bank."}
        assert client.discriminate("bank", SENTENCE, labels).label == "water"
        assert client.expand("bright student") != starter.expand("bright student")
