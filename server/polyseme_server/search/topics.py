"""Latent semantic analysis: the directions along which a collection's terms occur together."""

import numpy as np
from scipy import sparse

DIMENSIONS = 200
MAX_TERMS = 50_000

_LEAST_DOCUMENTS = 100  # Fewer show too little of which terms go together.
_DOCUMENTS_PER_TOPIC = 4
_SAMPLE_DOCUMENTS = 20_000
_SAMPLE_ENTRIES = 3_000_000
_ROUNDS = 3


def fit_topics(weights: sparse.csr_array) -> np.ndarray:
    """(terms, topics) leading right singular vectors of (documents, terms). There may be none."""
    documents, terms = weights.shape
    count = min(DIMENSIONS, documents // _DOCUMENTS_PER_TOPIC, terms // _DOCUMENTS_PER_TOPIC)
    if documents < _LEAST_DOCUMENTS or not count:
        return np.zeros((terms, 0), np.float32)
    random = np.random.default_rng(0)
    size = min(_SAMPLE_DOCUMENTS, _SAMPLE_ENTRIES * documents // weights.nnz)
    sample = weights[np.sort(random.permutation(documents)[: max(size, _LEAST_DOCUMENTS)])]
    lengths = np.sqrt(sample.power(2).sum(axis=1))
    sample = sparse.diags_array(1 / np.maximum(lengths, np.float32(1e-9))) @ sample

    # A randomised SVD (Halko, Martinsson and Tropp, 2011): SciPy's solvers take far longer.
    basis = random.standard_normal((terms, count + count // 2), np.float32)
    for _ in range(_ROUNDS):
        basis = sample.T @ _leading(sample @ basis)
    return np.ascontiguousarray(_leading(basis)[:, :count])


def _leading(columns: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the columns' span, strongest first, without what is only rounding."""
    energies, axes = np.linalg.eigh((columns.T @ columns).astype(np.float64))
    kept = np.flatnonzero(energies > 1e-6 * energies[-1])[::-1]
    return columns @ (axes[:, kept] / np.sqrt(energies[kept])).astype(np.float32)
