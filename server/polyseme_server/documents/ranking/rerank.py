"""New scores for the passages of the best documents. They only rise, so the others stay behind."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polyseme_server.documents.hashes import concatenated
from polyseme_server.documents.ranking import signals
from polyseme_server.documents.ranking.pool import LEAST_BM25, Pool
from polyseme_server.documents.ranking.question import Question
from polyseme_server.models.reranker import Reranker

RERANKED = 20  # passages that a cross-encoder reads

_RERANKED_DOCUMENTS = 12  # that have a passage among those for certain
_LOGIT_SCALE = 4  # Logits reach about ±10. This keeps the low ones apart as 32-bit scores.
_RUNNERS_UP = 5  # passages that are read beside each document's best, at least


class Weights(NamedTuple):
    """Beside 1 for the best BM25 score. The quality benchmark turns them off one by one."""

    closeness: float = 0.3
    subject: float = 0.7
    feedback: float = 12.0
    vector: float = 3.5
    feedback_with_vector: float = 1.0
    sense: float = 20.0


def rescored(
    pool: Pool,
    question: Question,
    bm25: np.ndarray,
    similarities: np.ndarray | None,
    depth: int,
    weights: Weights,
) -> np.ndarray:
    """(passages,) from the documents' BM25, and the passages' similarities to a vector."""
    # Its length sinks a book's BM25, so a document is worth at least its best passage.
    scores = np.array(pool.bm25)
    scores += np.maximum(bm25 - pool.maxima(scores), 0)[pool.owners]
    best = scores.max() if scores.max() > LEAST_BM25 else 1.0
    if similarities is not None:
        scores += best * weights.vector * question.familiarity * similarities
    if question.sense is None and (question.is_look_up or not question.words.main):
        return scores

    collection, count = pool.collection, len(pool.positions)
    read = pool.leading(scores, count, max(_RUNNERS_UP, depth - count))
    if question.sense is not None:
        cosines = question.lexicon.text_subjects(pool.texts(read)) @ question.sense
        scores[read] *= np.exp(weights.sense * (cosines - cosines.min()))
        return scores

    hashes = pool.hashes(read)
    scores[read] += best * weights.closeness * signals.closeness(pool.terms, *concatenated(hashes))
    if question.is_spoken and similarities is None:
        query = " ".join(word.text for word in question.words.main)
        subjects = question.lexicon.text_subjects([query, *pool.texts(read)])
        cosines = subjects[1:] @ subjects[0]
        scores[read] += best * weights.subject * np.maximum(cosines, 0)

    documents = [b""] * count
    for owner, terms in zip(pool.owners[read].tolist(), hashes):
        outline = pool.outlines.get(pool.positions[owner])
        documents[owner] = outline.sampled_terms() if outline else terms
    likeness = signals.feedback(
        collection.bucket_idfs, *concatenated(documents), pool.maxima(scores) + 1e-30
    )
    weight = weights.feedback if similarities is None else weights.feedback_with_vector
    return np.asarray(scores + scores.max() * weight * likeness[pool.owners])


def cross_encoded(
    pool: Pool,
    query: str,
    scores: np.ndarray,
    reranker: Reranker,
    before_slow_step: Callable[[], None],
) -> np.ndarray:
    """The best passages rise above all others, in the order that the model gives them."""
    documents = min(len(pool.positions), _RERANKED_DOCUMENTS)
    read = pool.leading(scores, documents, RERANKED - documents)
    logits = np.empty(len(read))
    for at, text in enumerate(pool.texts(read)):
        before_slow_step()
        (logits[at],) = reranker.scores(query, [text])
    best, scores = scores.max() or 1.0, scores.copy()
    scores[read] = best * (1 + np.logaddexp(0, logits / _LOGIT_SCALE))
    return scores
