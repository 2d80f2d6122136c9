"""Fit the weights that rank substitutes, and show what each kind of clue adds.

    python scripts/english/fit_ranking.py SPACE_DIR COINCO_FILE

SPACE_DIR holds the reference vectors. COINCO_FILE is as for `polyseme evaluate --substitutes`. Its
cases whose lemma has a CRC-32 divisible by 3 are held out, as are the files named so in
scripts/everyday.
"""

import json
import sys
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from polyseme_server.errors import UserError
from polyseme_server.evaluation.substitute_files import Substitution, read_substitutions
from polyseme_server.evaluation.substitution import lemmatizer
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.substitutes import ranking
from polyseme_server.substitutes.answer import Question, find_slot, read_question
from polyseme_server.substitutes.language_models import FullModel
from polyseme_server.substitutes.pool import gather
from polyseme_server.substitutes.suitability import is_suitable
from polyseme_server.vectors.space.queries import DEFAULT_K, Remarks
from polyseme_server.vectors.space.space import Space
from polyseme_server.vectors.space.stored import open_space

FULL_MODEL = "distilbert/distilbert-base-uncased"
EVERYDAY = Path(__file__).parents[1] / "everyday"
# How much a case of each file counts, beside one of CoInCo's. CoInCo's annotators gave lemmas, and
# many vague ones such as "get", so it says little of what fits as it is written.
FILE_WEIGHTS = {"fitted.tsv": 2, "writing_fitted.tsv": 8}
VECTORS, MODEL = ["cosine", "echo"], ["logit", "scored"]
DICTIONARY = ["wordnet", "thesaurus", "next", "rarity"]
lemma = lemmatizer("en")


class Example(NamedTuple):
    clues: ranking.Clues  # of the suitable candidates
    is_given: np.ndarray  # (candidates,)
    given: int  # how many substitutes people gave
    weight: float


def examples(
    space: Space, cases: list[Substitution], model: FullModel | None, weight=1, uses_senses=True
) -> list:
    found = []
    for case in cases:
        try:
            slot = find_slot(case.word, case.sentence)
            pool, _ = read_question(space, Question(case.word, slot), model, Remarks())
        except UserError:  # The space lacks the word.
            continue
        if not uses_senses:
            (rank,), vectors = space.resolve_query([case.word], "word", Remarks())
            pool = gather(space, slot, rank, unit(vectors[0]), model, DEFAULT_K, None)
        words, given = pool.candidates.words, set(map(lemma, case.substitutes))
        if kept := [at for at in range(len(words)) if is_suitable(pool, at)]:
            clues = {name: values[kept] for name, values in pool.clues.items()}
            is_given = np.array([lemma(words[at]) in given for at in kept])
            found.append(Example(clues, is_given, len(given), weight))
    return found


def fit(some: list[Example], names: list[str]) -> dict[str, float]:
    """The clues' weights order each case's candidates. A second step makes chances of the sums."""
    some = [each for each in some if each.is_given.any()]
    clues = np.concatenate([np.stack([each.clues[n] for n in names], axis=1) for each in some])
    sizes = [len(each.is_given) for each in some]
    starts, case = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(some)), sizes)
    wanted = np.concatenate([e.weight * e.is_given / e.is_given.sum() ** 0.5 for e in some])
    wanted, spread = wanted / wanted.sum(), clues.std(axis=0)
    of_case, clues = np.add.reduceat(wanted, starts), clues / spread

    def ordering(weights: np.ndarray) -> tuple[float, np.ndarray]:
        sums = clues @ weights
        totals = np.logaddexp.reduceat(sums, starts)
        chances = np.exp(sums - totals[case]) * of_case[case]
        return of_case @ totals - wanted @ sums, (chances - wanted) @ clues

    weights = minimize(ordering, np.zeros(len(names)), jac=True).x
    sums = np.stack([clues @ weights, np.ones(len(clues))], axis=1)

    def calibration(line: np.ndarray) -> tuple[float, np.ndarray]:
        odds, is_given = sums @ line, wanted > 0
        loss = np.mean(np.logaddexp(0, odds) - odds * is_given)
        return loss, (expit(odds) - is_given) @ sums / len(sums)

    slope, base = minimize(calibration, np.zeros(2), jac=True).x
    fitted = zip(["base", *names], [base, *(slope * weights / spread)])
    return {name: round(float(weight), 3) for name, weight in fitted}


def quality(some: list[Example], weights: dict[str, float]) -> str:
    rows = []
    for each in some:
        clues = {name: values for name, values in each.clues.items() if name in weights}
        ten = each.is_given[np.argsort(-ranking.chances(clues, weights))[:10]]
        rows.append([ten[0], ten.sum() / each.given])
    return "{:.3f} / {:.3f}".format(*np.mean(rows, axis=0))


def main(folder: Path, coinco: Path) -> None:
    space, cases = open_space(folder), read_substitutions(coinco, "utf-8")
    held_out = [case for case in cases if zlib.crc32(case.lemma.encode()) % 3 == 0]
    fitted = [case for case in cases if zlib.crc32(case.lemma.encode()) % 3]
    weights = {}
    print("first / recall, held out")
    for name, model in (("built-in model", None), ("full model", FullModel(FULL_MODEL))):
        seen = examples(space, fitted, model)
        for file, weight in FILE_WEIGHTS.items():
            seen += examples(space, read_substitutions(EVERYDAY / file, "utf-8"), model, weight)
        unseen = examples(space, held_out, model)
        weights[name] = fit(seen, VECTORS + MODEL + DICTIONARY)
        print(f"{name}: {quality(unseen, weights[name])}")
        plain = examples(space, held_out, model, uses_senses=False)
        print(f"    without the senses: {quality(plain, weights[name])}")
        print(f"    without the model's clues: {quality(unseen, fit(seen, VECTORS + DICTIONARY))}")
        print(f"    without the dictionary's: {quality(unseen, fit(seen, VECTORS + MODEL))}")
    # Other languages have no dictionary.
    weights |= {"full model alone": fit(seen, VECTORS + MODEL), "senses alone": fit(seen, VECTORS)}
    print(f"senses alone: {quality(unseen, weights['senses alone'])}")
    ranking.WEIGHTS_FILE.write_text(json.dumps(weights, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
