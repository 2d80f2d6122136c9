"""A query → the terms of a collection that answer each of its words."""

from dataclasses import dataclass

import numpy as np

from polyseme_server.search.collection import Collection
from polyseme_server.search.expand import check_word_count, read_around
from polyseme_server.search.lexicon import Lexicon
from polyseme_server.search.words import can_relate, content_words, pieces, split_words
from polyseme_server.space.queries import ContextInput
from polyseme_server.space.space import Space
from polyseme_server.store.key_table import MISSING

_RELATED_WEIGHT = 0.5  # Times its cosine, beside 1 for the query's own word.
_RELATED_WEIGHT_IN_CONTEXT = 0.01  # The context's own signal favours related words already.
_WIDENED_WORDS = 3  # Only the rarest get related words: the rest of a long query does not gain.
_ENOUGH_DOCUMENTS = 10
_FEW_WORDS = 5
_IN_SENSE = 0.3  # Of the lexicon's threshold. Lower than in Expand: a stray hit ranks last anyway.


@dataclass(slots=True)
class Matching:
    words: list[str]  # the query's content words, as it spells them
    own_terms: np.ndarray  # (words,) or MISSING
    idf: np.ndarray  # (words,)
    # Aligned, in the order of the words.
    terms: np.ndarray
    owners: np.ndarray  # the word that each term answers
    similarities: list[float]  # 1 for the word's own term
    values: np.ndarray  # the term's idf, but no more than its word's; less for a related term
    factors: np.ndarray  # what turns a stored weight into a share of the score


def match(
    space: Space,
    lexicon: Lexicon,
    collection: Collection,
    query: str,
    context: ContextInput | None,
    *,
    related: bool = True,
) -> Matching:
    spellings = _query_terms(query)
    words = list(spellings.values())
    check_word_count(words)
    own = collection.terms.find(list(spellings))
    idf = collection.idf(own)
    found = [(at, term, 1.0, 1.0) for at, term in enumerate(own.tolist()) if term != MISSING]
    if related:
        nearby = _related(space, lexicon, collection, words, own, context)
        weight = _RELATED_WEIGHT if context is None else _RELATED_WEIGHT_IN_CONTEXT
        found += [(at, term, cosine, weight * cosine) for at, term, cosine in nearby]
    owners, terms, similarities, weights = np.array(sorted(found)).reshape(-1, 4).T
    owners, terms = owners.astype(np.int64), terms.astype(np.int64)
    term_idf = collection.idf(terms)
    values = weights * np.minimum(term_idf, idf[owners])
    factors = values / term_idf / idf.sum()
    return Matching(words, own, idf, terms, owners, similarities.tolist(), values, factors)


def _query_terms(query: str) -> dict[str, str]:
    """The spelling of each term that says something."""
    found = [
        (term, w[start:end]) for w in split_words(query)[1::2] for term, start, end in pieces(w)
    ]
    spellings: dict[str, str] = {}
    for at in content_words([spelling for _, spelling in found]):
        spellings.setdefault(*found[at])
    return spellings


def _related(
    space: Space,
    lexicon: Lexicon,
    collection: Collection,
    words: list[str],
    own_terms: np.ndarray,
    context: ContextInput | None,
) -> list[tuple[int, int, float]]:
    """A query word's place, a term of the collection that can stand in for it, and their cosine."""
    if (index := collection.words) is None:
        return []
    rows = lexicon.rows(words).tolist()
    counts, asked = collection.counts(own_terms).tolist(), own_terms.tolist()
    rarest = sorted(range(len(words)), key=counts.__getitem__)
    places = [at for at in rarest if rows[at] != MISSING and can_relate(words[at])][:_WIDENED_WORDS]
    answers = index.related(lexicon, [rows[at] for at in places], [asked[at] for at in places])

    found = []
    for at, related in zip(places, answers):
        # A word's stray senses rank out of sight by themselves, given enough documents that have
        # the word, or enough other words in the query.
        in_doubt = related and counts[at] < _ENOUGH_DOCUMENTS and len(words) <= _FEW_WORDS
        if in_doubt and (reading := read_around(space, words, context)):
            sense, least = lexicon.centred(reading.vector(rows[at])), _IN_SENSE * lexicon.threshold
            related = [each for each in related if index.points[each[0]] @ sense >= least]
        for word, cosine in related:
            if (term := index.terms.data[word]) not in asked:
                found.append((at, term, min(cosine, 0.99)))
    return found
