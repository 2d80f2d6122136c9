"""What a reply says of each document that was found: its passages, a snippet, and the reasons."""

from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from polyseme_server.documents.passages import Place
from polyseme_server.documents.ranking.pool import LEAST_BM25
from polyseme_server.documents.ranking.search import Ranking, Scored
from polyseme_server.documents.ranking.snippets import Explainer, Explanation
from polyseme_server.documents.storage.collection import Collection
from polyseme_server.documents.storage.outlines import Outline


class Passage(NamedTuple):
    """A part of one text field."""

    place: Place
    text: str
    score: float


class Hit(NamedTuple):
    """A document that was found."""

    id: str
    fields: dict[str, Any]
    score: float
    explanation: Explanation
    passages: list[Passage]  # best first
    cosine: float | None  # of the best passage


def explained_hits(
    collection: Collection, ranking: Ranking, passage_count: int, snippet_length: int
) -> Iterator[Hit]:
    """Each is read only when it is asked for."""
    explainer = Explainer(collection.analyzer, ranking.words, snippet_length)
    owners = {
        position: (scored, owner)
        for scored in ranking.passages
        for owner, position in enumerate(scored.pool.positions)
    }
    for position, score in zip(ranking.found.positions, ranking.found.scores):
        scored, owner = owners[position]
        describe = _long_hit if position in scored.pool.outlines else _short_hit
        yield describe(scored, owner, score, explainer, passage_count)


def _short_hit(scored: Scored, owner: int, score: float, explainer: Explainer, count: int) -> Hit:
    """Each of its text fields is a passage."""
    pool, settings = scored.pool, scored.pool.collection.settings
    record = pool.record(pool.positions[owner])
    texts = settings.texts(record)
    explanation = explainer.explain(texts)
    passages: list[Passage] = []
    best = explanation.worths[0][1]
    for field, worth in explanation.worths:
        text = texts[field].strip()
        if text and len(passages) < count and (worth or not best):
            start = texts[field].index(text[0])
            place = Place(field, start, start + len(text))
            passages.append(Passage(place, text, score * worth / best if best else score))
    cosine = None if scored.cosines is None else float(scored.cosines[pool.starts[owner]])
    return Hit(record.id, settings.other_fields(record), score, explanation, passages, cosine)


def _long_hit(scored: Scored, owner: int, score: float, explainer: Explainer, count: int) -> Hit:
    pool, position = scored.pool, scored.pool.positions[owner]
    outline, own = pool.outlines[position], slice(pool.starts[owner], pool.starts[owner + 1])
    numbers, scores = pool.numbers[own], scored.scores[own].tolist()
    order = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)
    if scored.cosines is None or not pool.collection.settings.encoder:
        bm25 = pool.bm25[own]  # A passage needs a word as its reason, if any has one.
        order = [at for at in order if bm25[at] > LEAST_BM25] or order
    best = order[0]
    read = [outline.passage(numbers[at]) for at in order[: count or 1]]
    passages = []
    for at, (place, text) in zip(order[:count], read):
        share = scores[at] / scores[best] if scores[best] else 1
        passages.append(Passage(place, text[: place.end - place.start], score * share))

    place, text = _surroundings(outline, numbers[best], *read[0], explainer.snippet_length)
    holders = pool.holders[position][: len(pool.terms.idfs)].tolist()

    def elsewhere(found: Container[int]) -> Iterator[tuple[int, str]]:
        for word, holder in enumerate(holders):
            if holder >= 0 and word not in found:
                yield word, outline.passage(holder)[1]

    explanation = explainer.explain([text], elsewhere)
    explanation = explanation._replace(field=place.field, start=place.start + explanation.start)
    cosine = None if scored.cosines is None else float(scored.cosines[own][best])
    return Hit(*outline.id_and_fields(), score, explanation, passages, cosine)


def _surroundings(
    outline: Outline, number: int, place: Place, text: str, length: int
) -> tuple[Place, str]:
    """A passage, with as many of the next and then the earlier ones as a snippet needs."""
    for step in (1, -1):
        other = number + step
        while len(text) < length and 0 <= other < outline.passage_count:
            pair = [(place, text), outline.passage(other)][::step]
            (left, left_text), (right, right_text) = pair
            if (left.field, left.start + len(left_text)) != (right.field, right.start):
                break
            place, text = left._replace(end=right.end), left_text + right_text
            other += step
    return place, text
