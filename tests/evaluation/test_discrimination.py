import itertools

import numpy as np
import pytest

from polyseme_server.errors import UserError
from polyseme_server.evaluation.discrimination import discrimination, score_senses
from support import clustered, make_space, serving

BANK = {
    "river": ["we fished from the bank of the river", "reeds grow on the muddy bank of a stream"],
    "money": ["the bank raised its interest rates", "she asked the bank for a loan"],
}


def by_every_draw(senses):
    """Each way to draw one example a sense, spelled out."""
    accuracies = []
    for own, rows in enumerate(senses):
        outcomes = []
        for draw in itertools.product(*(range(len(sense)) for sense in senses)):
            examples = np.array([sense[at] for sense, at in zip(senses, draw)])
            for row in np.delete(rows, draw[own], axis=0):
                cosines = (examples @ row).round(6)
                margins = cosines[own] - np.delete(cosines, own)
                outcomes.append(np.prod((np.sign(margins) + 1) / 2))
        if outcomes:
            accuracies.append(np.mean(outcomes))
    return np.mean(accuracies)


@pytest.mark.parametrize("sizes", [(2, 2), (5, 3, 4), (4, 1), (3, 2, 1, 3)])
def test_it_is_the_mean_over_every_draw_of_examples(sizes):
    random = np.random.default_rng(0)
    points = random.standard_normal((6, 3))  # Few, so that there are ties.
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    senses = [points[random.integers(6, size=size)] for size in sizes]
    cosines = [[rows @ examples.T for examples in senses] for rows in senses]
    assert discrimination(cosines) == pytest.approx(by_every_draw(senses))


def test_real_senses_are_told_apart_and_unfit_words_are_named(starter):
    cases = {
        "bank": BANK,
        "zzqx": BANK,
        "dog": {"pet": ["a", "b"]},
        "cat": {"a": ["x"], "b": ["y"]},
    }
    result = score_senses(starter, cases)
    assert list(result.scores) == ["none", "default", "sum", "product"]
    assert (result.scores["none"], result.scores["default"]) == (0.5, 1)
    assert list(result.skipped) == ["zzqx", "dog", "cat"]
    with pytest.raises(UserError, match="'zzqx' is not in the space"):
        score_senses(starter, {"zzqx": BANK})


def test_a_space_without_senses_is_scored_by_sum(tmp_path):
    with serving(make_space(tmp_path / "plain", *clustered(50, 8), senses=0)) as client:
        result = score_senses(client, {"w0": {"a": ["w1 w2", "w2 w1"], "b": ["w3", "w3 w0"]}})
    assert result.scores == {"none": 0.5, "sum": 1}
