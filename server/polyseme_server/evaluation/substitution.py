"""Whether a word's neighbors in a sentence could stand in for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from polyseme import Client
from polyseme_server.errors import UserError, quoted
from polyseme_server.evaluation.context_calls import (
    NONE,
    SUBSTITUTES,
    neighbors,
    usable_methods,
    why_unusable,
)
from polyseme_server.evaluation.substitute_files import Substitution
from polyseme_server.progress import progress
from polyseme_server.vectors.space.text import WORD

_NEIGHBORS = 30  # Enough for ten lemmas.


@dataclass(frozen=True)
class SubstitutionScore:
    method: str
    sentences: int
    covered: int  # Only these are scored: the space has their word.
    first: float  # how often the first neighbor is a substitute
    recall: float  # the share of the substitutes that are among the first ten
    echo: float  # the share of the first ten that are words of the sentence, and no substitute
    fitting: float  # how often the first five hold a substitute and no unfit word


def score_substitutions(
    client: Client, cases: Sequence[Substitution], methods: Sequence[str] = (), language: str = "en"
) -> list[SubstitutionScore]:
    """Without the context, and then by each method: by default all, and the Substitutes call."""
    lemma = lemmatizer(language)
    reasons = {word: why_unusable(client, word) for word in {case.word for case in cases}}
    if not (covered := [case for case in cases if not reasons[case.word]]):
        raise UserError(f"no word can be scored; {quoted(cases[0].word)} {reasons[cases[0].word]}")
    methods, scores = [NONE, *usable_methods(client, methods), *[SUBSTITUTES] * (not methods)], []
    with progress("substitutes", len(methods) * len(covered), " sentences") as bar:
        for method in methods:
            rows = []
            for case in covered:
                found = neighbors(client, case.word, case.sentence, method, _NEIGHBORS)
                rows.append(_measures(case, found, lemma))
                bar.update(1)
            means = np.mean(rows, axis=0).tolist()
            scores.append(SubstitutionScore(method, len(cases), len(covered), *means))
    return scores


def lemmatizer(language: str) -> Callable[[str], str]:
    try:
        from simplemma import lemmatize
    except ImportError as error:
        raise UserError("substitutes need lemmas: pip install 'polyseme[evaluate]'") from error
    try:
        lemmatize("a", language)
    except ValueError as error:
        raise UserError(f"there are no lemmas for the language {quoted(language)}") from error
    return cache(lambda word: lemmatize(word, language).lower())


def _measures(case: Substitution, found: list[str], lemma: Callable[[str], str]) -> list[float]:
    own = {case.word.lower(), case.lemma.lower(), lemma(case.word)}
    ten = [each for each in dict.fromkeys(map(lemma, found)) if each not in own][:10]
    fit, unfit = set(map(lemma, case.substitutes)), set(map(lemma, case.unfit))
    said = set(map(lemma, WORD.findall(case.sentence)))
    return [
        not fit.isdisjoint(ten[:1]),
        len(fit.intersection(ten)) / len(fit),
        len(said.intersection(ten) - fit) / 10,
        not fit.isdisjoint(ten[:5]) and unfit.isdisjoint(ten[:5]),
    ]
