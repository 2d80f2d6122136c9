"""A query, or a document to resemble, read against a collection and its space."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from polyseme_server.documents.lexicon import Lexicon
from polyseme_server.documents.ranking import widening
from polyseme_server.documents.ranking.phrases import Implied, Phrase, implied_phrases, read_phrases
from polyseme_server.documents.ranking.words import Words, read_words
from polyseme_server.documents.storage.collection import Collection
from polyseme_server.documents.text.operators import Operators, read_operators
from polyseme_server.documents.words import MAX_WORDS, check_word_count
from polyseme_server.errors import InvalidRequest, NotFound
from polyseme_server.vectors.space.queries import ContextInput

_LOOK_UP_WORDS = 3
_LIKE_WORDS = 30
_SENTENCE_WORDS = 5  # outside the quotes, stop words too


@dataclass
class Question:
    words: Words
    # A few words name what is wanted, and must all be there. More describe it, and are re-ranked.
    is_look_up: bool
    lexicon: Lexicon
    is_spoken: bool  # The space is of the collection's language.
    sense: np.ndarray | None  # what a context tells, among the space's subjects
    vector: np.ndarray | None = None  # the encoder's
    familiarity: float = 1.0  # the share of the query that the encoder can read
    text: str = ""  # the query without what it excludes, for a model to read
    phrases: list[Phrase] = field(default_factory=list)  # A hit has all of these,
    excluded: list[Phrase] = field(default_factory=list)  # and none of these.
    implied: list[Implied] = field(default_factory=list)  # These only add to its score.


def ask(
    collection: Collection,
    lexicon: Lexicon,
    query: str,
    context: ContextInput | None,
    *,
    prefix: bool,
    operators: bool = True,
) -> Question:
    analyzer = collection.analyzer
    text, quoted, unwanted = read_operators(query) if operators else Operators(query)
    phrases = read_phrases(analyzer, [text[start:end] for start, end in quoted])
    excluded = read_phrases(analyzer, list(unwanted))
    if (count := sum(len(phrase.row) for phrase in phrases + excluded)) > MAX_WORDS:
        raise InvalidRequest("query", f"quotes or excludes {count} words; the limit is {MAX_WORDS}")
    ends_in_phrase = bool(quoted) and quoted[-1][1] == len(text)
    is_unfinished = prefix and not text[-1].isspace() and not ends_in_phrase
    words = read_words(analyzer, text, quoted, keep_last=is_unfinished)
    check_word_count(words.main)
    if phrases and sum(not word.is_quoted for word in words.typed) >= _SENTENCE_WORDS:
        # Who asks a question may misquote, and still wants its answer.
        phrases = [each for each in phrases if collection.engine.count(each.query(collection))]

    question = _question(collection, lexicon, words, context)
    question.text = " ".join(text.split()) if unwanted else text
    question.phrases, question.excluded = phrases, excluded
    question.implied = implied_phrases(analyzer, text, words, is_look_up=question.is_look_up)
    words.implied = [*dict.fromkeys(row for each in question.implied for row in each.rows)]
    own = {word.term for word in words.main}
    as_words = [phrase.as_word(place) for place, phrase in enumerate(phrases, len(words.typed))]
    words.main += [word for word in as_words if word.term not in own]
    widening.count(collection, words.main + words.hints)
    if is_unfinished and words.last and not words.last.is_quoted:
        widening.complete(collection, words.last)
    widening.widen(collection, lexicon if question.is_spoken else None, words, context)
    # To an encoder all codes look alike, and half a word means something else.
    whole = [w for w in words.main if not w.is_code and not (is_unfinished and w is words.last)]
    if collection.encoder and whole:
        question.familiarity = collection.encoder.familiarity(question.text)
        if question.familiarity:
            question.vector = collection.encoder.encode_query(question.text)
    return question


def ask_like(
    collection: Collection, lexicon: Lexicon, id_: str, context: ContextInput | None
) -> tuple[Question, int]:
    """By the words that the document uses much and few others do. With its position."""
    if not (positions := collection.positions([id_])):
        raise NotFound("like", "document", id_)
    record = collection.read(positions[id_])
    text = collection.settings.opening(record)
    uses, words = Counter(collection.analyzer.terms.of(text)), read_words(collection.analyzer, text)
    widening.count(collection, words.main)
    for word in words.main:
        word.weight = 1 + math.log(uses[word.term] or 1)
    shared = sorted((w for w in words.main if w.frequency > 1), key=lambda w: -w.weight * w.idf)
    telling = Words(sorted(shared[:_LIKE_WORDS], key=lambda word: word.place))
    question = _question(collection, lexicon, telling, context)
    question.is_look_up = not shared
    return question, positions[id_]


def _question(
    collection: Collection, lexicon: Lexicon, words: Words, context: ContextInput | None
) -> Question:
    is_spoken = lexicon.speaks(collection.info["language"], collection.info["common_words"])
    sense = None if context is None else lexicon.sense(context, [w.text for w in words.main])
    is_look_up = sum(not word.continues for word in words.main) <= _LOOK_UP_WORDS
    # Stop words alone describe nothing, however many they are.
    is_look_up = is_look_up or all(collection.analyzer.is_stop_word(w.text) for w in words.main)
    return Question(words, is_look_up, lexicon, is_spoken, sense if is_spoken else None)
