"""scripts/fit_context.py, on the starter and a few sentences."""

import json
import runpy
from pathlib import Path

import numpy as np

from polyseme_server.evaluation.substitute_files import read_substitutions
from polyseme_server.methods import reweighting

SCRIPTS = Path(__file__).parents[2] / "scripts"
SCRIPT = runpy.run_path(str(SCRIPTS / "fit_context.py"))


def test_the_script_fits_the_weights_that_are_shipped():
    shipped = json.loads(reweighting.WEIGHTS_FILE.read_text(encoding="utf-8"))
    assert [(step, *terms) for step, terms in shipped.items()] == [
        (step, *terms) for step, terms in SCRIPT["START"].items()
    ]


def test_a_fit_is_repeatable_and_improves_the_answers_of_queries(starter_path, monkeypatch):
    words = SCRIPT["Vocabulary"](starter_path)
    cases = read_substitutions(SCRIPTS / "everyday" / "fitted.tsv")
    examples = list(SCRIPT["substitute_examples"](words, cases))

    def fit():
        return SCRIPT["fit"](words, {"everyday": examples}, np.random.default_rng(0), steps=20)

    def fitting_words_less_unfit(weights):
        monkeypatch.setattr(reweighting, "WEIGHTS", reweighting.weight_records(weights))
        total = 0
        for example in examples:
            result = reweighting.reweight(words.model, example.target, example.context)
            ranks = np.argsort(-(words.points @ (result or example.target).vector))[:30]
            five = ranks[~np.isin(ranks, example.ignored)][:5]
            total += np.isin(five, example.fit).sum() - np.isin(five, example.unfit).sum()
        return total

    fitted = fit()
    assert fitted == fit()
    assert fitting_words_less_unfit(fitted) > fitting_words_less_unfit(SCRIPT["START"])
