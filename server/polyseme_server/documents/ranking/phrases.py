"""Terms in a row: the phrases that a query quotes or excludes, and those that it only implies."""

from typing import NamedTuple

from polyseme_server.documents.ranking.words import Form, Word, Words
from polyseme_server.documents.storage.collection import Collection
from polyseme_server.documents.storage.queries import Query, all_of, any_of
from polyseme_server.documents.text import compounds, languages, segments
from polyseme_server.documents.text.analyzer import Analyzer

_PHRASE_WEIGHT = 0.2  # Every hit has the phrase, so it only tells which have it often.
_LONGEST_IMPLIED = 20  # terms
_MOST_IMPLIED = 8


class Phrase(NamedTuple):
    """A text has it if it has `row` in a row and all of `pairs`, or else any of `alone`."""

    text: str
    row: tuple[str, ...]
    pairs: tuple[str, ...]  # of ideographs, which keep punctuation from coming between two
    alone: tuple[str, ...]  # the terms of a single word or compound: email for e-mail

    def query(self, collection: Collection) -> Query:
        """The documents that have it in one field."""
        index, queries = collection.engine, []
        for field in range(len(collection.weights)):
            queries.append(index.terms(field, self.alone))
            if len(self.row) > 1:
                pairs = [index.term(field, pair, 1) for pair in self.pairs]
                queries.append(all_of(index.phrase(field, self.row, 0, 1), *pairs))
        return any_of(queries)

    def as_word(self, place: int) -> Word:
        """It makes the phrase a reason for a hit, and leads a snippet to it."""
        forms = dict.fromkeys(self.alone or [" ".join(self.row)], Form())
        parts = self.row if len(self.row) > 1 else ()
        word = Word(self.text, forms, parts, place=place, weight=_PHRASE_WEIGHT)
        word.continues = word.is_quoted = True
        return word


class Implied(NamedTuple):
    """A document that has one of these rows says what the query says."""

    rows: list[tuple[str, ...]]
    slop: int = 0  # other terms that may stand in between


def read_phrases(analyzer: Analyzer, texts: list[str]) -> list[Phrase]:
    """Those of the texts that have a word, once each."""
    phrases = {}
    for text in dict.fromkeys(texts):
        runs = list(segments.RUN.finditer(text))
        if not runs:
            continue
        row, pairs = analyzer.row(text), list[str]()
        alone: tuple[str, ...] = ()
        for run in runs:
            if run.lastgroup == "ideographic":
                pairs += analyzer.analyse(run[0]).others
        if len(runs) == 1 and runs[0].lastgroup == "compound":
            spans = compounds.parts(compound := runs[0][0])
            word = compound[: spans[0][1]] if len(spans) == 1 else compounds.joined(compound, spans)
            alone = analyzer.stems(word) if word else ()
        bare = text[runs[0].start() : runs[-1].end()]
        phrases[row] = Phrase(bare, row, tuple(pairs), alone or row * (len(row) == 1))
    return list(phrases.values())


def implied_phrases(
    analyzer: Analyzer, query: str, words: Words, *, is_look_up: bool
) -> list[Implied]:
    """Where stop words carry meaning: vitamin A, not working, sign out, to be or not to be.

    In a description, only negations and letters do. Its other stop words are grammar.
    """
    telling = {term for word in words.main for term in (*word.forms, *word.parts)}
    typed = words.typed
    if len(typed) == len(words.main) and not all(analyzer.is_stop_word(w.text) for w in typed):
        return []
    is_main = [word.term in telling for word in typed]
    found = []
    for at, word in enumerate(typed):
        if not is_main[at] and (is_look_up or word.text.lower() not in languages.PARTICLES):
            before = typed[at - 1] if at and is_main[at - 1] else None
            after = [typed[n] for n in range(at + 1, min(at + 3, len(typed))) if is_main[n]]
            found += _beside(word, before, after[0] if after else None, len(typed))
    row = analyzer.row(query) if is_look_up and len(typed) <= _LONGEST_IMPLIED else ()
    places = [at for at, term in enumerate(row) if term in telling]
    inner = row[places[0] : places[-1] + 1] if places else ()
    if 1 < len(inner) <= _LONGEST_IMPLIED and (len(inner) > len(places) or all(is_main)):
        found.append(Implied([inner]))
    return found[:_MOST_IMPLIED]


def _beside(stop: Word, before: Word | None, after: Word | None, count: int) -> list[Implied]:
    """A stop word with the main word that it qualifies, in a query of `count` words."""
    text = stop.text.lower().replace("’", "'")
    is_not = text in ("not", "cannot") or text.endswith("n't")
    if is_not or text in languages.NEGATIONS:
        terms = ["not", "t", "cannot"] if is_not else [stop.term]  # A row ends isn't with t.
        if after:
            return [Implied([(term, *_row(after)) for term in terms], after.place - stop.place)]
        return [Implied([(*_row(before), term) for term in terms], 1)] if before else []
    is_last, is_first = stop.place == count - 1, stop.place == 0
    is_label = len(text) == 1 and (stop.text.isupper() or is_last or stop.is_initial)
    if not is_label and text not in languages.PARTICLES:
        return []
    if before and (stop.continues or not stop.is_initial):
        return [Implied([(*_row(before), stop.term)])]
    if after and after.place == stop.place + 1 and (stop.is_initial or (is_first and count <= 3)):
        return [Implied([(stop.term, *_row(after))])]
    return []


def _row(word: Word) -> tuple[str, ...]:
    return word.parts if word.joined else (word.term,)
