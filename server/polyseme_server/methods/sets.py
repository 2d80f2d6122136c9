"""Comparing two sets of words, as gensim does."""

import numpy as np

from polyseme_server.methods.sparse_coding import precise_unit


def cosine_of_means(first: np.ndarray, second: np.ndarray) -> float:
    """For (words, width) vectors. 0 where a mean is zero."""
    means = precise_unit(
        np.array([first.mean(axis=0, dtype=float), second.mean(axis=0, dtype=float)])
    )
    return float(means[0] @ means[1])


def word_movers_distance(
    first: np.ndarray, first_counts: np.ndarray, second: np.ndarray, second_counts: np.ndarray
) -> float:
    """The least travel that turns one text's words into the other's (Kusner et al., 2015).

    For (words, width) vectors, taken at unit length, and how often each word occurs.
    """
    from scipy import optimize, sparse, spatial  # They would slow every start by a third.

    costs = spatial.distance.cdist(precise_unit(first), precise_unit(second))  # (n, m)
    n, m = costs.shape
    leaving = sparse.kron(sparse.eye(n), np.ones((1, m)))  # sums each row of the (n, m) flows
    arriving = sparse.kron(np.ones((1, n)), sparse.eye(m))  # and each column
    shares = [*first_counts / first_counts.sum(), *second_counts / second_counts.sum()]
    constraints = sparse.vstack([leaving, arriving])
    best = optimize.linprog(
        costs.ravel(), A_eq=constraints, b_eq=shares, method="highs-ds", options={"presolve": False}
    )
    return float(best.fun)
