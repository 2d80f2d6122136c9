"""A word's senses: listing them, following them into a context, and telling them apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from polyseme_server.errors import InvalidRequest, quoted, within
from polyseme_server.methods.context import Contextualized, Shift
from polyseme_server.methods.meanings import Meaning, group_meanings, shift_to
from polyseme_server.methods.metric import Metric
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.vectors.segments.plan import Plan, TopOfSense
from polyseme_server.vectors.space.contexts import (
    Method,
    Reading,
    at_length_of,
    plain_vector,
    read_context,
    read_optional_context,
)
from polyseme_server.vectors.space.queries import ContextInput, Remarks
from polyseme_server.vectors.space.space import Space

_LABEL_WORDS = 5
_LABEL_RANK = 30_000  # Rarer words would make a label that few can read.


@dataclass
class InContext:
    word: str
    vector: np.ndarray
    meanings: list[Meaning]


def label(space: Space, sense: int) -> list[str]:
    """The frequent words that have the sense most strongly, or rarer ones if there are none."""
    if sense not in space.labels:
        for max_rank in (space.frequent_ranks(_LABEL_RANK), None):
            (found,) = space.search([Plan(TopOfSense(sense), _LABEL_WORDS, max_rank)])
            if found.words:
                break
        space.labels[sense] = found.words
    return space.labels[sense]


def contextualize(
    space: Space,
    word: str,
    context: ContextInput | None,
    method: Method,
    all_senses: bool,
    remarks: Remarks,
) -> InContext:
    (rank,), (own,) = space.resolve_query([word], "word", remarks)
    reading = read_optional_context(space, context, method, remarks)
    result = reading.contextualize(rank) if reading else None
    vector = plain_vector(space, rank, method) if result is None else result.vector
    if space.model.metric is not Metric.COSINE and not method.gives_code:
        vector = at_length_of(own, vector)  # as Neighbors takes it
    if space.model.senses is None and reading:
        return InContext(remarks.resolved[word], vector, [])
    return InContext(remarks.resolved[word], vector, meanings_of(space, rank, result, all_senses))


def meanings_of(
    space: Space, rank: int, result: Contextualized | None, all_senses: bool = False
) -> list[Meaning]:
    """The word's senses before and after a context, the strongest after it first."""
    model, target = space.require_senses(), space.target(rank)
    if result is None:
        shift = Shift(target.senses, target.weights, target.weights)
    else:
        shift = result.shift or shift_to(model, target, result.vector)
    if not all_senses:
        return group_meanings(model, target, shift.senses, shift.before, shift.after)
    shifts = zip(shift.senses.tolist(), shift.before.tolist(), shift.after.tolist())
    meanings = [Meaning([sense], before, after) for sense, before, after in shifts]
    return sorted(meanings, key=lambda meaning: (-meaning.after, -meaning.before))


def discriminate(
    space: Space,
    word: str,
    context: ContextInput,
    labels: Sequence[tuple[str, Sequence[ContextInput]]],
    method: Method,
    remarks: Remarks,
    checkpoint: Callable[[], None],
) -> list[tuple[str, float]]:
    """Each label's cosine to the word in the context, best first."""
    (rank,), _ = space.resolve_query([word], "word", remarks)
    if len(labels) < 2:
        raise InvalidRequest("labels", f"at least two are needed, not {len(labels)}")

    def read(context: ContextInput, remarks: Remarks) -> Reading:
        checkpoint()
        return read_context(space, context, method, remarks)

    asked = _use(read(context, remarks), rank)
    scores: dict[str, float] = {}
    for number, (name, examples) in enumerate(labels):
        with within(f"labels[{number}]"):
            if not name or name in scores:
                raise InvalidRequest("name", f"{quoted(name)} is {'repeated' if name else 'empty'}")
            shown = Remarks(skipped=remarks.skipped)
            total = sum((_use(read(each, shown), rank) for each in examples), np.zeros_like(asked))
            # A label whose examples are all unknown words would pass for the word's main sense.
            if not shown.context_applied and not any(read(e, shown).around(rank) for e in examples):
                raise InvalidRequest("examples", "none has a known word besides the word itself")
            scores[name] = float(unit(total) @ asked)
    return sorted(scores.items(), key=lambda scored: -scored[1])


def _use(reading: Reading, rank: int) -> np.ndarray:
    """A unit vector for one use of a word. Uses in one sense tend to share a subject, too."""
    result = reading.contextualize(rank)
    if result is None:
        return plain_vector(reading.space, rank, reading.method)
    return result.vector if result.subject is None else unit(result.vector + result.subject)
