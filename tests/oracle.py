"""The definitions in docs/methods.md, by brute force in float64."""

import numpy as np


def unit(rows):
    rows = np.asarray(rows, np.float64)
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


def standardized(rows):
    rows = np.asarray(rows, np.float64)
    varies = np.ptp(rows, axis=0) > 0
    return (rows - rows.mean(axis=0)) / np.where(varies, rows.std(axis=0), np.inf)


def assert_ranking(found, scores, k, candidates=None, tolerance=2e-6):
    """`found` is the best k of `scores`, (words,), among a mask of candidates.

    Rows whose scores differ by rounding may swap, but equal scores must come in rank order.
    """
    candidates = np.ones(len(scores), bool) if candidates is None else candidates
    ranks = [item.rank for item in found]
    given = [item.score for item in found]
    assert len(set(ranks)) == len(ranks)
    assert candidates[ranks].all()
    np.testing.assert_allclose(given, np.sort(scores[candidates])[::-1][:k], atol=tolerance)
    np.testing.assert_allclose(given, scores[ranks], atol=tolerance)
    order = [(-score, rank) for score, rank in zip(given, ranks)]
    assert order == sorted(order)
