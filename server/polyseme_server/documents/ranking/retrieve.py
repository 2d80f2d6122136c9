"""A query's words → the engine's query. Its scores are BM25, as a share of the most there is."""

import itertools
from collections.abc import Callable

from polyseme_server.documents.ranking.phrases import Implied
from polyseme_server.documents.ranking.pool import K1
from polyseme_server.documents.ranking.question import Question
from polyseme_server.documents.ranking.words import Form, Reason, Word, Words
from polyseme_server.documents.storage.collection import Collection
from polyseme_server.documents.storage.queries import (
    Query,
    all_of,
    any_of,
    best_of,
    lifted,
    scoring,
    without,
)

_MOST_TF = K1 + 1
_OTHER_FIELDS = 0.3  # A word counts in its best field, and for this share in the others.
_SCORED_FORMS = 16  # of a word. Rarer completions all score alike,
_RARE_FORM_WEIGHT = 0.2  # and below any of those.
_PARTS_WEIGHT = 0.9  # XJ 9000 goes just after XJ9000.
_PAIR_WEIGHT = 0.25  # for words side by side,
_PAIR_GAP = 3  # or as far apart as in the query, up to so many terms
_IMPLIED_WEIGHT = 0.4  # more than a short text gains on a long one


def matching(collection: Collection, question: Question) -> Query:
    """The documents that have a word of the query, in some form."""
    main = question.words.main
    if not main:
        return any_of([])
    extras = _expectations(collection, main) if question.is_look_up else []
    if question.implied:
        share = len(question.implied) if question.is_look_up else len(main)
        for implied in question.implied:
            extras.append(scoring(_implied(collection, implied), _IMPLIED_WEIGHT / share))
    return lifted(_bm25(collection, question.words), extras)


def required(collection: Collection, question: Question) -> Query | None:
    """What every hit passes, however it was found: the query's phrases and exclusions."""
    if not question.phrases and not question.excluded:
        return None
    wanted = all_of(*[phrase.query(collection) for phrase in question.phrases])
    unwanted = any_of([phrase.query(collection) for phrase in question.excluded])
    return without(wanted, unwanted)


def _implied(collection: Collection, implied: Implied) -> Query:
    fields = range(len(collection.weights))
    rows = itertools.product(fields, implied.rows)
    return any_of([collection.engine.phrase(f, row, implied.slop, 1) for f, row in rows])


def _bm25(collection: Collection, words: Words) -> Query:
    total = sum(word.weight * word.idf for word in words.main)
    main = any_of([_word_query(collection, word, 1 / total) for word in words.main])
    hints = [word for word in words.hints if word.frequency]
    return lifted(main, [_word_query(collection, word, 1 / total) for word in hints])


def _expectations(collection: Collection, main: list[Word]) -> list[Query]:
    """Of a few words, people expect all, then as they typed them, then side by side."""
    if not all(word.frequency or len(word.forms) > 1 or word.parts for word in main):
        return []
    extras, scale = [], _PAIR_WEIGHT / sum(word.idf for word in main)
    if any(form.reason is not Reason.SAME for word in main for form in word.forms.values()):
        extras.append(_having_all(collection, main, lambda form: form.reason is Reason.SAME))
    if len(main) == 1:
        return extras
    for first, second in itertools.pairwise(main):
        extras += _side_by_side(collection, first, second, scale)
    every = _having_all(collection, main, lambda form: form.reason is not Reason.RELATED)
    return [lifted(every, extras)]


def _word_query(collection: Collection, word: Word, scale: float) -> Query:
    index, by_field = collection.engine, []
    forms = list(word.forms.items())
    for field, field_weight in enumerate(collection.weights):
        most, queries = scale * word.weight * field_weight / _MOST_TF, []
        for term, form in forms[:_SCORED_FORMS]:
            if frequency := index.frequency(field, term):
                # One idf in all fields, and no more for a rare stand-in than for the word.
                idf = min(word.idf, index.idf(collection.frequency(term)))
                boost = most * form.weight * idf / index.idf(frequency)
                queries.append(index.term(field, term, boost))
        if rest := [term for term, _ in forms[_SCORED_FORMS:]]:
            boost = _RARE_FORM_WEIGHT * most * word.idf
            queries.append(scoring(index.terms(field, rest), boost))
        if word.parts:
            own = sum(index.idf(index.frequency(field, part)) for part in word.parts)
            queries.append(
                index.phrase(field, word.parts, 0, _PARTS_WEIGHT * most * word.idf / own)
            )
        by_field += [best_of(queries)] if queries else []
    return best_of(by_field, _OTHER_FIELDS)


def _having_all(collection: Collection, words: list[Word], counts: Callable[[Form], bool]) -> Query:
    index, fields, each = collection.engine, range(len(collection.weights)), []
    for word in words:
        terms = [term for term, form in word.forms.items() if counts(form)]
        queries = [index.terms(field, terms) for field in fields]
        queries += [index.phrase(field, word.parts, 0, 1) for field in fields if word.parts]
        each.append(any_of(queries))
    return scoring(all_of(*each), 1)


def _side_by_side(collection: Collection, first: Word, second: Word, scale: float) -> list[Query]:
    terms = first.term, second.term
    slop = min(second.place - first.place, _PAIR_GAP)
    return [
        collection.engine.phrase(field, terms, slop, scale * weight / _MOST_TF)
        for field, weight in enumerate(collection.weights)
    ]
