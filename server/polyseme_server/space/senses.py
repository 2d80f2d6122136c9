"""A word's senses: listing them, following them into a context, and telling them apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from polyseme_server.errors import InvalidRequest, quoted, within
from polyseme_server.indexes.inverted import top_of_sense
from polyseme_server.indexes.selection import Selection
from polyseme_server.methods import baselines
from polyseme_server.methods.context import Contextualized
from polyseme_server.methods.meanings import Meaning, group_meanings
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.space.contexts import plain_vector, read_context
from polyseme_server.space.frequency import frequent_count
from polyseme_server.space.queries import ContextInput, Method, Notes
from polyseme_server.space.space import Space

_LABEL_WORDS = 5
_LABEL_RANK = 30_000  # Rarer words would make a label that few can read.


@dataclass
class InContext:
    word: str
    vector: np.ndarray
    meanings: list[Meaning]


def label(space: Space, sense: int) -> list[str]:
    """The frequent words that have the sense most strongly, or rarer ones if there are none."""
    senses = space.require_senses()
    if sense not in senses.labels:
        for count in (frequent_count(space.vocabulary, _LABEL_RANK), space.matrix.size):
            words = space.ranked(top_of_sense(senses.lists, sense, Selection(_LABEL_WORDS, count)))
            if words.words:
                break
        senses.labels[sense] = words.words
    return senses.labels[sense]


def contextualize(
    space: Space,
    word: str,
    context: ContextInput | None,
    method: Method,
    all_senses: bool,
    notes: Notes,
) -> InContext:
    (row,) = space.query_rows([word], "word", notes)
    reading = read_context(space, context, method, notes)
    result = reading.contextualize(row) if reading else None
    vector = plain_vector(space, row, method) if result is None else result.vector
    if space.senses is None and reading:
        return InContext(notes.resolved[word], vector, [])

    model, target = space.require_senses().model, space.target(row)
    if result is None:
        result = Contextualized(vector, target.senses, target.weights, target.weights)
    elif method is Method.SUM:
        result = baselines.senses_of_sum(model, target, vector)
    if all_senses:
        shifts = zip(result.senses.tolist(), result.before.tolist(), result.after.tolist())
        meanings = [Meaning([sense], before, after) for sense, before, after in shifts]
        meanings.sort(key=lambda meaning: (-meaning.after, -meaning.before))
    else:
        meanings = group_meanings(model, target, result.senses, result.before, result.after)
    return InContext(notes.resolved[word], vector, meanings)


def discriminate(
    space: Space,
    word: str,
    context: ContextInput,
    labels: Sequence[tuple[str, Sequence[ContextInput]]],
    method: Method,
    notes: Notes,
    checkpoint: Callable[[], None],
) -> list[tuple[str, float]]:
    """Each label's cosine to the word in the context, best first."""
    (row,) = space.query_rows([word], "word", notes)
    if len(labels) < 2:
        raise InvalidRequest("labels", f"at least two are needed, not {len(labels)}")

    def in_context(context: ContextInput, notes: Notes) -> np.ndarray:
        checkpoint()
        reading = read_context(space, context, method, notes)
        assert reading
        return reading.vector(row)

    def has_known_word(example: ContextInput) -> bool:
        checkpoint()
        # Unlike the other methods, a sum is moved by any known word.
        reading = read_context(space, example, Method.SUM, Notes())
        return reading is not None and reading.contextualize(row) is not None

    asked = in_context(context, notes)
    scores: dict[str, float] = {}
    for number, (name, examples) in enumerate(labels):
        with within(f"labels[{number}]"):
            if not name or name in scores:
                raise InvalidRequest("name", f"{quoted(name)} is {'repeated' if name else 'empty'}")
            shown = Notes(skipped=notes.skipped)
            total = sum((in_context(example, shown) for example in examples), np.zeros_like(asked))
            # A label whose examples are all unknown words would pass for the word's main sense.
            if not (shown.context_applied or any(map(has_known_word, examples))):
                raise InvalidRequest("examples", "none has a known word besides the word itself")
            scores[name] = float(unit(total) @ asked)
    return sorted(scores.items(), key=lambda scored: -scored[1])
