"""Other terms of a collection that answer a query's words: completions, typos, related words."""

from collections.abc import Iterable
from functools import cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from polyseme_server.documents.lexicon import Lexicon
from polyseme_server.documents.ranking.words import Form, Reason, Word, Words
from polyseme_server.documents.storage.collection import Collection
from polyseme_server.documents.text.analyzer import ENDING, INNER
from polyseme_server.documents.text.languages import PARTICLES
from polyseme_server.documents.text.segments import LONGEST_WORD
from polyseme_server.language.obscenity import is_obscene
from polyseme_server.vectors.space.queries import ContextInput

_WEIGHTS = {Reason.PREFIX: 0.8, Reason.TYPO: 0.6, Reason.COMPOUND: 0.5, Reason.RELATED: 0.4}
_AS_PART = 0.8  # the similarity of a word to a longer one that holds it
_COMPLETIONS = 2000
_COMPOUNDS = 50
_MOST_JOINED = 4  # words of a query that may be one word of a document
_CORRECTIONS = 5
_LEAST_PART = 4  # letters in each half of a compound
_LETTERS_FOR_EDITS = (4, 8)  # for one typo, and for two
_FEW_DOCUMENTS = 3  # A typo in the query may be in a document or two as well.
_ENOUGH_DOCUMENTS = 10  # From here on, related words would rank out of sight.
_WIDENED_WORDS = 3  # Only the rarest get related words: the rest of a long query does not gain.
_CORRECTED_WORDS = 12


def count(collection: Collection, words: Iterable[Word]) -> None:
    """Fill in the words' frequencies and idfs."""
    for word in words:
        word.frequency = max(map(collection.frequency, word.forms))
        word.idf = collection.engine.idf(word.frequency)


def complete(collection: Collection, word: Word) -> None:
    """Add the spellings that start with an unfinished word."""
    if not (typed := collection.analyzer.spelling(word.joined or word.text)):
        return
    for start, most in ((typed, _COMPLETIONS), (INNER + typed, _COMPOUNDS)):
        for spelling in collection.engine.spellings(start, most):
            if spelling != INNER + typed:  # `widen` adds that one.
                _add(collection, word, spelling, Reason.PREFIX, len(start) / len(spelling))


def widen(
    collection: Collection, lexicon: Lexicon | None, words: Words, context: ContextInput | None
) -> None:
    """`lexicon` is None if the space is of another language."""
    loose = [word for word in words.main if not word.is_quoted and len(word.text) <= LONGEST_WORD]
    plain = [word for word in loose if not word.is_code]
    _join(collection, words.typed, plain)
    for word in loose:
        if collection.frequency(INNER + word.term):  # user → getUserName
            _add(collection, word, INNER + word.text, Reason.COMPOUND, _AS_PART)
    rarest = sorted(plain, key=lambda word: word.frequency)
    for word in rarest[:_CORRECTED_WORDS]:
        if collection.analyzer.has_compounds:
            _find_in_compounds(collection, word)
        is_completed = any(form.reason is Reason.PREFIX for form in word.forms.values())
        is_inner = INNER + word.term in word.forms
        is_rare = word.frequency < _FEW_DOCUMENTS and not is_completed and not is_inner
        if is_rare and not (lexicon and lexicon.is_common(word.text)):
            _correct(collection, word)
    if lexicon:
        rare = [word for word in rarest[:_WIDENED_WORDS] if word.frequency < _ENOUGH_DOCUMENTS]
        _relate(collection, lexicon, rare, words.main, context)


def _relate(
    collection: Collection,
    lexicon: Lexicon,
    rare: list[Word],
    words: list[Word],
    context: ContextInput | None,
) -> None:
    def is_wanted(other: str) -> bool:
        terms = collection.analyzer.terms[other]
        is_new = len(terms) == 1 and not any(terms[0] in word.forms for word in words)
        return is_new and collection.frequency(terms[0]) > 0

    query = [word.text for word in words]
    for word in rare:
        widely = not word.frequency
        for other, cosine in lexicon.stand_ins(word.text, query, context, is_wanted, widely=widely):
            _add(collection, word, other, Reason.RELATED, cosine)


def _add(
    collection: Collection, word: Word, spelling: str, reason: Reason, similarity: float
) -> None:
    is_guess = reason is not Reason.RELATED  # The lexicon has judged those.
    if is_guess and is_obscene(spelling.lstrip(INNER)) and not is_obscene(word.text):
        return
    weight = _WEIGHTS[reason] * (1 if reason is Reason.PREFIX else similarity)
    for term in collection.analyzer.stems(spelling):
        word.forms.setdefault(term, Form(reason, min(similarity, 0.99), weight))


def _join(collection: Collection, typed: list[Word], plain: list[Word]) -> None:
    """note book → notebook, log in → login, and a short query whole: isUserValid."""
    by_place = {word.place: word for word in plain}
    seconds = {word.place for word in typed if word.text.lower() in PARTICLES}.union(by_place)
    rows = [range(at, at + 2) for at in by_place if at + 1 in seconds]
    if 2 < len(typed) <= _MOST_JOINED:
        rows.append(range(len(typed)))
    for row in rows:
        spelling = collection.analyzer.spelling("".join(typed[at].text for at in row))
        if collection.engine.has_spelling(spelling):
            for at in by_place.keys() & row:
                _add(collection, by_place[at], spelling, Reason.COMPOUND, 1)


def _find_in_compounds(collection: Collection, word: Word) -> None:
    """Schlauch → Gartenschlauch and Schlauchwagen."""
    if len(part := collection.analyzer.spelling(word.text)) < _LEAST_PART:
        return
    backwards = collection.engine.spellings(ENDING + part[::-1], _COMPOUNDS)
    starting = collection.engine.spellings(part, _COMPOUNDS)
    for spelling in [*(each[:0:-1] for each in backwards), *starting]:
        if len(spelling) >= len(part) + _LEAST_PART - 1:
            _add(collection, word, spelling, Reason.COMPOUND, _AS_PART)


def _correct(collection: Collection, word: Word) -> None:
    typed, engine = collection.analyzer.spelling(word.text), collection.engine
    if not (edits := sum(len(typed) >= least for least in _LETTERS_FOR_EDITS)):
        return
    # The engine lists spellings by their start, so typos in the first two letters are tried out.
    known = [*engine.spellings(typed[:2]), *filter(engine.has_spelling, _early_typos(typed))]
    known = [each for each in dict.fromkeys(known) if each != typed]
    close = process.extract(typed, known, scorer=OSA.distance, score_cutoff=edits, limit=None)
    close = [found for found in close if not any(map(str.isdigit, found[0]))]
    for spelling, distance, _ in close[:_CORRECTIONS]:
        if distance == close[0][1]:
            _add(collection, word, spelling, Reason.TYPO, 1 - distance / len(typed))


def _early_typos(word: str) -> Iterable[str]:
    for at in (0, 1):
        head, letter, tail = word[:at], word[at], word[at + 1 :]
        yield from (head + tail, head + tail[0] + letter + tail[1:])
        for other in _alphabet(ord(word[0]) // 128):
            yield from (head + other + tail, head + other + letter + tail)


@cache
def _alphabet(block: int) -> list[str]:
    """The small letters among 128 code points, which mostly are one script's."""
    letters = map(chr, range(128 * block, 128 * block + 128))
    return [letter for letter in letters if letter.isalpha() and letter == letter.lower()]
