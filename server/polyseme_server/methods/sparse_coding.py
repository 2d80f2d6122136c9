"""Senses as a sparse non-negative code.

A word's vector x, centred and unit-normalised, gets the code c >= 0 that minimises
`|x - c @ atoms|^2 / 2 + L1_WEIGHT * sum(c)`. The atoms minimise the same sum over frequent words.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from polyseme_server.compute.jit import kernel
from polyseme_server.compute.primitives import LANES, read_only
from polyseme_server.progress import progress

TRAINING_WORDS = 50_000
MAX_ATOMS = 16_384  # Encoding holds the atoms' Gram matrix: 1 GiB at this size.
L1_WEIGHT = 0.1

_MAX_SENSES = 30  # Of one word. Only rare, noisy words come near it.
_TOLERANCE = 0.01  # A code is final when no weight would move by more than this.
_OUTLIER = 10  # times the median length. The longest word of a real model has two to five.
_PASSES = 6
_BATCH = 2048


class KernelModel(NamedTuple):
    """A `SenseModel` in a form that numba takes. Arrays are read-only and contiguous."""

    mean: np.ndarray
    common: np.ndarray
    damping: np.ndarray
    atoms: np.ndarray  # (K, d) damped, unit
    specificity: np.ndarray
    byte_atoms: np.ndarray  # the same atoms as int8, padded to LANES
    byte_steps: np.ndarray  # (K,) what 1 stands for in each of those rows
    usual_specificity: float
    mean_length: float
    function_words: float
    is_identity: bool


@dataclass(frozen=True)
class SenseModel:
    """What a space knows of senses, apart from its words' codes. Fields may be read-only."""

    atoms: np.ndarray  # (K, d) float32, unit rows
    mean: np.ndarray  # (d,) float32, taken from a vector before it is encoded
    # (r, d) float32, orthonormal: the leading principal directions. They tell more of a word's
    # frequency and grammar than of its subject.
    common: np.ndarray
    damping: np.ndarray  # (r,) float32, the share of each common direction that `damp` removes
    function_words: np.ndarray  # (1,) float32, about how many leading ranks say little
    is_identity: np.ndarray  # (1,) bool: the source's rows are their own codes

    def damp(self, rows: np.ndarray) -> np.ndarray:
        """Centred rows with their common directions weakened."""
        return rows - (rows @ self.common.T * self.damping) @ self.common

    @cached_property
    def gram(self) -> np.ndarray:
        """(K, K) cosines between atoms."""
        return np.asarray(self.atoms @ self.atoms.T)

    @cached_property
    def precise_atoms(self) -> np.ndarray:
        """As float64, to encode with. In float32, BLAS rounds a row by its place in the block.

        The descent magnifies that, and a word's code would change with its shard or a compaction.
        """
        return self.atoms.astype(np.float64)

    @cached_property
    def damped_atoms(self) -> np.ndarray:
        """(K, d) unit rows."""
        return unit(self.damp(self.atoms)) if len(self.common) else self.atoms

    @cached_property
    def specificity(self) -> np.ndarray:
        """(K,) share of each atom's energy that damping leaves. It is low for catch-all atoms."""
        return np.square(self.damp(self.atoms)).sum(axis=1)

    @cached_property
    def usual_specificity(self) -> float:
        return float(self.specificity.mean()) or 1

    @cached_property
    def for_kernels(self) -> KernelModel:
        """What the context formula reads."""

        def floats(values: np.ndarray) -> np.ndarray:
            return read_only(np.ascontiguousarray(values, np.float32))

        atoms = self.damped_atoms
        steps = np.abs(atoms).max(axis=1) / 127 + 1e-30
        codes = np.pad(np.rint(atoms / steps[:, None]), [(0, 0), (0, -atoms.shape[1] % LANES)])
        return KernelModel(
            mean=floats(self.mean),
            common=floats(self.common),
            damping=floats(self.damping),
            atoms=floats(atoms),
            specificity=floats(self.specificity),
            byte_atoms=read_only(codes.astype(np.int8, order="C")),
            byte_steps=floats(steps),
            usual_specificity=float(self.usual_specificity),
            mean_length=float(np.linalg.norm(self.mean.astype(np.float64))),
            function_words=float(self.function_words[0]),
            is_identity=bool(self.is_identity[0]),
        )


def unit(rows: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1, as float32. Zero rows stay zero."""
    return precise_unit(rows).astype(np.float32)


def precise_unit(rows: np.ndarray) -> np.ndarray:
    """As `unit`, but float64."""
    lengths = np.sqrt(np.einsum("...i,...i", rows, rows, dtype=np.float64))[..., None]
    return rows / np.where(lengths > 0, lengths, 1)


def training_rows(count: int) -> slice:
    """The rows to learn from, spread over the `count` leading ones that hold the frequent words."""
    return slice(0, count, max(1, math.ceil(count / TRAINING_WORDS)))


def default_atom_count(words: int, dimensions: int) -> int:
    """Several atoms a dimension, as long as each has some twenty words to be learned from."""
    wanted = min(2000, 7 * dimensions, words // 20)
    return max(wanted, min(words, dimensions, 16), 1)


def learn_model(
    rows: np.ndarray, atom_count: int, seed: int = 0, atoms: np.ndarray | None = None
) -> SenseModel:
    """Learn from a source's (n, d) `training_rows`. Given `atoms` are taken as they are."""
    used = _without_outliers(rows[rows.any(axis=1)])
    # The mean of a few words is mostly their meaning, not what all words have in common.
    mean = (used.sum(axis=0, dtype=np.float64) / (len(used) + 10)).astype(np.float32)
    words = _centred(used, mean)
    if atoms is None:
        atoms = _learn_atoms(words, atom_count, np.random.default_rng(seed))
    common, damping = _common_directions(words)
    return SenseModel(
        atoms=unit(np.asarray(atoms, np.float32)),
        mean=mean,
        common=common,
        damping=damping,
        function_words=_function_words(len(rows)),
        is_identity=np.array([False]),
    )


def identity_model(rows: np.ndarray) -> SenseModel:
    """The model of a source that is already sparse and non-negative: a sense per dimension."""
    dimensions = rows.shape[1]
    return SenseModel(
        atoms=np.eye(dimensions, dtype=np.float32),
        mean=np.zeros(dimensions, np.float32),
        common=np.zeros((0, dimensions), np.float32),
        damping=np.zeros(0, np.float32),
        function_words=_function_words(len(rows)),
        is_identity=np.array([True]),
    )


def encode(model: SenseModel, rows: np.ndarray) -> csr_array:
    """(n, K) float32 codes of (n, d) source rows. A zero row's code is empty."""
    if model.is_identity[0]:
        return csr_array(np.maximum(rows, 0), dtype=np.float32)
    return _sparse_codes(_centred(rows, model.mean), model.precise_atoms, model.gram)


def reconstruction_cosines(model: SenseModel, rows: np.ndarray, codes: csr_array) -> np.ndarray:
    """(n,) cosines between centred rows and what their codes decode to; 0 for an empty code."""
    decoded = codes.toarray() if model.is_identity[0] else codes @ model.atoms
    return np.einsum("nd,nd->n", _centred(rows, model.mean), unit(decoded))


def _centred(rows: np.ndarray, mean: np.ndarray) -> np.ndarray:
    return unit(rows - mean) * rows.any(axis=1, keepdims=True)


def _without_outliers(rows: np.ndarray) -> np.ndarray:
    """One huge row would be most of the mean, and all centred words would point away from it."""
    lengths = np.sqrt(np.einsum("nd,nd->n", rows, rows, dtype=np.float64))
    return rows[lengths <= _OUTLIER * np.median(lengths)] if len(rows) else rows


def _function_words(words: int) -> np.ndarray:
    return np.array([min(100, words / 50)], np.float32)


def _common_directions(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first is removed; the next are shrunk towards the variance of those that are left."""
    # In a small space the leading directions are the subjects themselves.
    count = min(32, words.shape[1] // 8, len(words) // 500)
    if count == 0:
        return np.zeros((0, words.shape[1]), np.float32), np.zeros(0, np.float32)
    if len(words) < words.shape[1]:  # The (d, d) covariance would be larger than the words.
        _, spreads, directions = np.linalg.svd(words, full_matrices=False)
        variances = np.square(spreads)
    else:
        variances, directions = np.linalg.eigh((words.T @ words).astype(np.float64))
        variances, directions = variances[::-1], directions.T[::-1]
    variances = np.maximum(variances, 1e-9)
    damping = 1 - (variances[count] / variances[:count]) ** 0.25
    damping[:1] = 1
    return directions[:count].astype(np.float32, order="C"), damping.astype(np.float32)


def _learn_atoms(words: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Alternate between encoding a batch and refitting the atoms (Mairal et al., 2009)."""
    atoms = unit(random.standard_normal((count, words.shape[1])))
    seeds = random.permutation(len(words))[:count]
    atoms[: len(seeds)] = words[seeds]
    usage = np.zeros((count, count), np.float32)  # codes.T @ codes, of recent batches
    pull = np.zeros_like(atoms)  # codes.T @ words, likewise
    with progress("Learning senses", _PASSES * len(words)) as bar:
        for done in range(_PASSES):
            order = random.permutation(len(words))
            # Early codes come from poor atoms, so they are forgotten sooner.
            memory = np.float32(0.7 + 0.25 * done / (_PASSES - 1))
            for start in range(0, len(words), _BATCH):
                batch = words[order[start : start + _BATCH]]
                codes = _sparse_codes(batch, atoms, atoms @ atoms.T)
                usage *= memory
                usage += (codes.T @ codes).toarray()
                pull = memory * pull + codes.T @ batch
                _refit_atoms(atoms, usage, pull)
                bar.update(len(batch))
    return atoms


def _refit_atoms(atoms: np.ndarray, usage: np.ndarray, pull: np.ndarray) -> None:
    """A sweep of block coordinate descent, in place. Atoms seldom overlap within a block."""
    step = max(1, len(atoms) // 32)
    for start in range(0, len(atoms), step):
        block = slice(start, start + step)
        own = usage.diagonal()[block, None] + np.float32(1e-3)  # An unused atom stays put.
        atoms[block] = unit(own * atoms[block] + pull[block] - usage[block] @ atoms)


def _sparse_codes(words: np.ndarray, atoms: np.ndarray, gram: np.ndarray) -> csr_array:
    senses = np.zeros((len(words), _MAX_SENSES), np.int32)
    weights = np.zeros((len(words), _MAX_SENSES), np.float32)
    for start in range(0, len(words), 512):  # Few enough for their cosines to stay in cache.
        block = slice(start, start + 512)
        cosines = (words[block] @ atoms.T).astype(np.float32, copy=False)
        _descend(cosines, cosines.view(np.int32), gram, senses[block], weights[block])
    starts = np.arange(len(words) + 1, dtype=np.int32) * _MAX_SENSES
    codes = csr_array((weights.ravel(), senses.ravel(), starts), shape=(len(words), len(atoms)))
    codes.eliminate_zeros()
    codes.sort_indices()
    return codes


@kernel
def _descend(
    cosines: np.ndarray, bits: np.ndarray, gram: np.ndarray, senses: np.ndarray, weights: np.ndarray
) -> None:
    """Greedy coordinate descent: always move the weight that is furthest from its optimum.

    `cosines` (n, K) is overwritten with each atom's product with the residual. `bits` is the same
    memory as int32. `senses` and `weights` (n, _MAX_SENSES) start as zeros and receive the codes.
    """
    for word in range(len(cosines)):
        left, left_bits = cosines[word], bits[word]
        count = 0
        for _ in range(8 * _MAX_SENSES):
            # Positive floats order as their bits do. With the atom's id in the low bits, argmax
            # becomes an integer maximum, which vectorises.
            top = np.int32(0)
            for k in range(len(left)):
                top = max(top, np.int32((left_bits[k] & -MAX_ATOMS) | k))
            atom = top & (MAX_ATOMS - 1)
            step = left[atom] - L1_WEIGHT
            slot = count
            for i in range(count):
                if senses[word, i] == atom:
                    slot = i
            if step < 0 or slot == _MAX_SENSES:
                step = 0.0
            for i in range(count):
                fall = min(L1_WEIGHT - left[senses[word, i]], weights[word, i])
                if fall > abs(step):
                    step, slot, atom = -fall, i, senses[word, i]
            if abs(step) < _TOLERANCE:
                break
            if slot == count:
                senses[word, slot] = atom
                count += 1
            change = np.float32(step)
            weights[word, slot] += change
            overlap = gram[atom]
            for k in range(len(left)):
                left[k] -= change * overlap[k]
