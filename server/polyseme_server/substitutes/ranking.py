"""How likely a person is to give each candidate: a logistic function of a few clues.

scripts/english/fit_ranking.py fits the weights in ranking.json.
"""

import json
from pathlib import Path

import numpy as np

from polyseme_server.language.dictionary import Links, dictionary
from polyseme_server.language.next_words import kind_of_next

Clues = dict[str, np.ndarray]  # (candidates,) each

WEIGHTS_FILE = Path(__file__).with_suffix(".json")
# By what answers, and then by clue.
WEIGHTS: dict[str, dict[str, float]] = json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))

_BEST = 5  # Logits count from the mean of so many of the best.
_LIKENESS = 12  # How fast a word's say in another's logit falls with their cosine.
_COMMON, _RARE = 50, 20_000  # Words outside these frequency ranks differ little in rarity.
# For choosing among WordNet's senses. They were set by hand, and the results depend little on them.
_FIT_BY_LOGIT, _FIT_BY_GAIN = 0.35, 8
_USUAL_FIT = 0.3  # A sense counts as having one more word, which fits so well.
_TRUST_IN_SHARES = 0.6  # Under 1, since WordNet's counts come from a small corpus.


def chances(clues: Clues, weights: dict[str, float]) -> np.ndarray:
    """(candidates,) from 0 to 1."""
    total = weights["base"] + np.dot([weights[name] for name in clues], list(clues.values()))
    return 0.5 + 0.5 * np.tanh(total / 2)


def model_clues(logits: np.ndarray, units: np.ndarray) -> Clues:
    """From (n,) logits, NaN for a word that the model cannot score, and (n, d) unit vectors.

    Such a word gets the mean logit of the candidates that are like it.
    """
    is_scored = ~np.isnan(logits)
    if not is_scored.any():
        return {"logit": np.zeros(len(logits)), "scored": is_scored}
    known = logits[is_scored]
    best = sorted(known.tolist())[-_BEST:]
    known -= sum(best) / len(best)  # Their level differs from place to place.
    says = np.exp(_LIKENESS * np.vecdot(units[~is_scored, None], units[is_scored]))
    logits = np.empty(len(logits))
    logits[is_scored], logits[~is_scored] = known, np.vecdot(says, known) / says.sum(axis=1)
    return {"logit": logits, "scored": is_scored}


def dictionary_clues(
    lemma: int, lemmas: np.ndarray, logits: np.ndarray, gains: np.ndarray, after: str
) -> Clues:
    """What the dictionary says of a word and its (n,) candidates.

    `gains` are how much nearer each candidate came when the sentence chose the word's senses.
    `after` is the text that follows the word.
    """
    known, fit = dictionary(), np.exp(_FIT_BY_LOGIT * logits + _FIT_BY_GAIN * gains)
    return {
        "wordnet": _relatedness(known.links(lemma), lemmas, fit),
        "thesaurus": (lemmas[:, None] == known.thesaurus[lemma]).any(axis=1),
        "next": known.next_odds[kind_of_next(after), lemmas] / 10,
        # A model favors frequent words, such as "get" and "make", more than a writer does.
        "rarity": np.log(np.minimum(known.ranks[lemmas], _RARE) + _COMMON),
    }


def _relatedness(links: Links, lemmas: np.ndarray, fit: np.ndarray) -> np.ndarray:
    """(n,) each candidate's link to the word, in the WordNet senses that the sentence favors.

    A sense is favored if it is a common one, and if its words have a good (n,) `fit`.
    """
    strengths = np.zeros((len(links.shares), len(lemmas)))  # (senses, n)
    link, candidate = (links.lemmas[:, None] == lemmas).nonzero()
    strengths[links.senses[link], candidate] = links.strengths[link]
    mean_fit = (strengths @ fit + _USUAL_FIT) / (strengths.sum(axis=1) + 1)
    favor = links.shares**_TRUST_IN_SHARES * mean_fit**2
    return np.sqrt(favor @ strengths / (favor.sum() or 1))
