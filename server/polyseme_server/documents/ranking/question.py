"""A query, or a document to resemble, read against a collection and its space."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from polyseme_server.documents.lexicon import Lexicon
from polyseme_server.documents.ranking import widening
from polyseme_server.documents.ranking.words import Words, read_words
from polyseme_server.documents.storage.collection import Collection, vector_of
from polyseme_server.documents.words import check_word_count
from polyseme_server.errors import NotFound
from polyseme_server.vectors.space.queries import ContextInput

_LOOK_UP_WORDS = 3
_LIKE_WORDS = 30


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


def ask(
    collection: Collection,
    lexicon: Lexicon,
    query: str,
    context: ContextInput | None,
    *,
    prefix: bool,
    operators: bool = True,
) -> Question:
    is_unfinished = prefix and not query[-1].isspace()
    words = read_words(collection.analyzer, query, keep_last=is_unfinished)
    check_word_count(words.main)
    question = _question(collection, lexicon, words, context)
    widening.count(collection, words.main + words.hints)
    if is_unfinished and words.last:
        widening.complete(collection, words.last)
    widening.widen(collection, lexicon if question.is_spoken else None, words, context)
    # To an encoder all codes look alike, and half a word means something else.
    whole = [w for w in words.main if not w.is_code and not (is_unfinished and w is words.last)]
    if collection.encoder and whole:
        question.familiarity = collection.encoder.familiarity(query)
        if question.familiarity:
            question.vector = collection.encoder.encode_query(query)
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
    if collection.encoder and text.strip():
        question.vector = vector_of(record).astype(np.float32)
    return question, positions[id_]


def _question(
    collection: Collection, lexicon: Lexicon, words: Words, context: ContextInput | None
) -> Question:
    is_spoken = lexicon.speaks(collection.info["language"], collection.info["common_words"])
    sense = None if context is None else lexicon.sense(context, [w.text for w in words.main])
    is_look_up = sum(not word.continues for word in words.main) <= _LOOK_UP_WORDS
    return Question(words, is_look_up, lexicon, is_spoken, sense if is_spoken else None)
