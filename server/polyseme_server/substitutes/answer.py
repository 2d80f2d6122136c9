"""A word and its sentence → its substitutes. docs/substitutes.md describes the steps."""

import itertools
from typing import NamedTuple

from polyseme_server.errors import InvalidRequest, quoted
from polyseme_server.language.dictionary import dictionary
from polyseme_server.language.function_words import is_function_word
from polyseme_server.language.sentences import Slot, capitalised, occurrences
from polyseme_server.methods.context import Contextualized
from polyseme_server.methods.meanings import Meaning
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.storage.spellings import untagged
from polyseme_server.substitutes.language_models import FullModel
from polyseme_server.substitutes.pool import Pool, gather
from polyseme_server.substitutes.suitability import best_suitable
from polyseme_server.vectors.segments.plan import Ranked
from polyseme_server.vectors.space.contexts import SENSES, read_context
from polyseme_server.vectors.space.queries import DEFAULT_K, Remarks
from polyseme_server.vectors.space.senses import meanings_of
from polyseme_server.vectors.space.space import Space
from polyseme_server.vectors.space.unknown import query_words

_LISTED_OFFSETS = 10


class Question(NamedTuple):
    word: str
    slot: Slot
    k: int = DEFAULT_K
    max_rank: int | None = None


class Answer(NamedTuple):
    ranked: Ranked  # spelled for the sentence
    meanings: list[Meaning]
    model: str


def substitutes(
    space: Space, question: Question, model: FullModel | None, remarks: Remarks
) -> Answer:
    pool, meanings = read_question(space, question, model, remarks)
    best = best_suitable(pool, question.k)
    words = [pool.candidates.words[at] for at, _ in best]
    if not space.holds_ids:
        words = [_with_capitals(word, pool) for word in words]
    ranks = [int(pool.candidates.ranks[at]) for at, _ in best]
    return Answer(Ranked(words, [chance for _, chance in best], ranks), meanings, pool.model)


def read_question(
    space: Space, question: Question, model: FullModel | None, remarks: Remarks
) -> tuple[Pool, list[Meaning]]:
    """The word's candidates, and the senses that the sentence leaves it with."""
    (rank,), (vector,) = query_words(space, [question.word], "word", remarks, lambda: None)
    slot = question.slot
    result: Contextualized | None = None
    if space.model.senses:
        reading = read_context(space, _without_repeats(slot), SENSES, remarks)
        result = reading.contextualize(rank)
    in_context = result.vector if result else unit(vector)
    pool = gather(space, slot, rank, in_context, model, question.k, question.max_rank)
    if pool.query is not in_context:  # The senses shown are those of the vector that was searched.
        result = Contextualized(pool.query)
    return pool, meanings_of(space, rank, result) if space.model.senses else []


def find_slot(word: str, sentence: str, at: int | None = None) -> Slot:
    """`at` is the word's offset in code points, or None for its first."""
    word = untagged(word).strip()
    if not word:
        raise InvalidRequest("word", "is empty")
    spans = dict(occurrences(word, sentence))
    if not spans:
        raise InvalidRequest("sentence", f"does not have the word {quoted(word)}")
    start = next(iter(spans)) if at is None else at
    if start not in spans:
        offsets = ", ".join(map(str, itertools.islice(spans, _LISTED_OFFSETS)))
        reason = f"{quoted(word)} does not start at {start}, but at {offsets}; count code points"
        raise InvalidRequest("at", reason)
    return Slot.at(sentence, (start, spans[start]))


def _without_repeats(slot: Slot) -> str:
    """The sentence with the word only at this place, so that distances are measured from here."""

    def cut(text: str) -> str:
        for start, end in reversed(occurrences(slot.word, text)):
            text = f"{text[:start]} {text[end:]}"
        return text

    return cut(slot.before) + slot.word + cut(slot.after)


def _with_capitals(word: str, pool: Pool) -> str:
    """The capitals of an acronym, such as CEO, are its own and do not pass to a substitute."""
    slot = pool.slot
    if not pool.is_english or not slot.has_capitals or (slot.before + slot.after).isupper():
        return slot.with_capitals(word)
    capitals = dictionary().capitals
    if not is_function_word(word):  # The dictionary has OR, IT and WHO, which are other words.
        word = capitals.get(word, word)
    is_acronym = slot.word.isupper() and (slot.plain in capitals or slot.plain not in dictionary())
    if is_acronym:
        return capitalised(word) if slot.starts_sentence else word
    return slot.with_capitals(word)
