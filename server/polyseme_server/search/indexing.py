"""Documents → the files of a collection."""

import itertools
from array import array
from collections.abc import Iterable, Iterator

import bm25s
import numpy as np
from scipy import sparse

from polyseme_server.errors import SourceError
from polyseme_server.methods.sparse_coding import SenseModel
from polyseme_server.parallel import keep_libraries_serial, map_in_order
from polyseme_server.progress import progress
from polyseme_server.readers.documents import Document
from polyseme_server.search import topics
from polyseme_server.search.collection import subject_points, write_directions
from polyseme_server.search.documents import write_documents
from polyseme_server.search.lexicon import Lexicon
from polyseme_server.search.word_index import write_word_index
from polyseme_server.search.words import STOP_WORDS, can_relate, pieces, split_words
from polyseme_server.store.key_table import MISSING, write_key_table
from polyseme_server.store.matrix import blocks
from polyseme_server.store.publish import Draft

_BATCH_CHARACTERS = 1 << 20
_COMMON_USES = 3  # From here on a word's related words are stored, for the commonest so many:
_COMMON_WORDS = 50_000


def write_collection(
    draft: Draft, documents: Iterable[Document], lexicon: Lexicon, senses: SenseModel | None
) -> None:
    keep_libraries_serial()
    terms = _write_texts(draft, documents)
    weights = _write_postings(draft, len(terms.numbers))
    _write_topics(draft, weights, [terms.numbers[w] for w in STOP_WORDS if w in terms.numbers])

    numbers, rows, uses = terms.known_spellings(lexicon)
    word_terms, firsts = np.unique(numbers, return_index=True)  # Each term's commonest spelling.
    draft.info |= {"words": len(firsts), "subjects": bool(senses and len(firsts))}
    if len(firsts):
        leading = slice(min(np.count_nonzero(uses >= _COMMON_USES), _COMMON_WORDS))
        common = dict(zip(rows[leading].tolist(), numbers[leading].tolist()))
        draft.info["probes"] = write_word_index(draft, lexicon, word_terms, rows[firsts], common)
    if senses and len(firsts):
        points = subject_points(senses, lexicon.matrix.rows(rows[firsts]))
        _write_projection(draft, "subjects", weights[:, word_terms].sign(), points)


class _Terms(dict[str, int]):
    """Numbers the words as they are spelled, and works out each one's terms just once."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}  # by term
        self._piece_starts = array("q", [0])  # (words + 1,)
        self._pieces = array("i")  # (pieces, 3) a term's number, and its span in the word
        self._uses = array("q")  # (words,)

    def __missing__(self, word: str) -> int:
        for term, start, end in pieces(word):
            self._pieces.extend((self.numbers.setdefault(term, len(self.numbers)), start, end))
        self._piece_starts.append(len(self._pieces) // 3)
        self._uses.append(0)
        return self.setdefault(word, len(self))

    def tokens(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """How many tokens each text has; their (tokens,) terms; their (tokens, 2) spans."""
        chunks = split_words("\n".join(texts))
        offsets = np.fromiter(map(len, chunks), np.int64).cumsum()[:-1:2]  # where words start
        words = np.fromiter(map(self.__getitem__, chunks[1::2]), np.int64)
        np.add.at(np.asarray(self._uses), words, 1)

        starts = np.asarray(self._piece_starts)
        counts = starts[words + 1] - starts[words]
        places = np.arange(counts.sum()) + (starts[words + 1] - counts.cumsum()).repeat(counts)
        found, offsets = np.asarray(self._pieces).reshape(-1, 3)[places], offsets.repeat(counts)

        text_starts = np.cumsum([0, *(len(text) + 1 for text in texts)])
        lengths = np.diff(offsets.searchsorted(text_starts))
        offsets -= text_starts[:-1].repeat(lengths)
        return lengths, found[:, 0], found[:, 1:] + offsets[:, None]

    def known_spellings(self, lexicon: Lexicon) -> np.ndarray:
        """(3, n), commonest first: the term, the row and the uses of each that has a vector."""
        words, spellings, facts = list(self), [], []
        for number in np.argsort(-np.asarray(self._uses), kind="stable").tolist():
            for at in range(3 * self._piece_starts[number], 3 * self._piece_starts[number + 1], 3):
                term, start, end = self._pieces[at : at + 3]
                if can_relate(spelling := words[number][start:end]):
                    spellings.append(spelling)
                    facts.append((term, MISSING, self._uses[number]))
        table = np.array(facts, np.int64).reshape(-1, 3)
        table[:, 1] = lexicon.rows(spellings)
        return table[table[:, 1] != MISSING].T


def _write_texts(draft: Draft, documents: Iterable[Document]) -> _Terms:
    terms, lengths = _Terms(), [np.zeros(1, np.int64)]
    with (
        write_documents(draft) as stored,
        draft.stream("token_terms", np.int32) as token_terms,
        draft.stream("token_spans", np.int32, (2,)) as token_spans,
    ):
        for batch in _batches(documents):
            stored.add(batch)
            counts, numbers, spans = terms.tokens([document.text for document in batch])
            lengths.append(counts)
            token_terms.append(numbers)
            token_spans.append(spans)
    if not draft.info["documents"]:
        raise SourceError("there are no documents to index")
    counts = np.concatenate(lengths)
    draft.save("token_starts", counts.cumsum())
    with write_key_table(draft, "terms") as table:
        table.add(list(terms.numbers), range(len(terms.numbers)))
    draft.info |= {"empty": int((counts[1:] == 0).sum()), "terms": len(terms.numbers)}
    return terms


def _batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        size += len(document.text) + 200  # Empty texts fill a batch too.
        if size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class _Corpus:
    """The stored tokens as the lists that bm25s takes, without holding them all."""

    def __init__(self, draft: Draft) -> None:
        self._starts, self._terms = draft.array("token_starts"), draft.array("token_terms")
        self.bar = progress("Weighing terms", 3 * len(self), " documents")  # It reads them thrice.

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __iter__(self) -> Iterator[list[int]]:
        for start, end in itertools.pairwise(self._starts.data):
            yield self._terms[start:end].tolist()
            self.bar.update()


def _write_postings(draft: Draft, term_count: int) -> sparse.csr_array:
    """Gives the BM25 weights: (documents, terms)."""
    corpus = _Corpus(draft)
    weights = sparse.csc_array((len(corpus), term_count), dtype=np.float32)
    with corpus.bar:
        if term_count:
            scorer = bm25s.BM25(method="lucene", csc_backend="scipy")
            found = scorer.build_index_from_ids(range(term_count), corpus, show_progress=False)
            weights = sparse.csc_array(
                (found["data"], found["indices"], found["indptr"]), weights.shape
            )
    draft.save("posting_starts", weights.indptr.astype(np.int64))
    draft.save("posting_documents", weights.indices.astype(np.int32, copy=False))
    draft.save("posting_weights", weights.data)
    return weights.tocsr()


def _write_topics(draft: Draft, weights: sparse.csr_array, stop_terms: list[int]) -> None:
    counts = np.diff(draft.array("posting_starts"))
    counts[stop_terms] = 0
    commonest = np.argsort(-counts, kind="stable")[: topics.MAX_TERMS]
    chosen = np.sort(commonest[counts[commonest] > 1])  # A term in one document links no two.
    weights = weights[:, chosen]
    basis = topics.fit_topics(weights)
    draft.info["topics"] = basis.shape[1]
    if basis.shape[1]:
        rows = np.full(len(counts), -1, np.int32)
        rows[chosen] = range(len(chosen))
        draft.save("topic_rows", rows)
        draft.save("topic_basis", np.pad(basis, ((0, 1), (0, 0))))
        _write_projection(draft, "topics", weights, basis)


def _write_projection(
    draft: Draft, name: str, weights: sparse.csr_array, basis: np.ndarray
) -> None:
    size, width = weights.shape[0], basis.shape[1]

    def projected() -> Iterator[np.ndarray]:
        with progress(f"Finding {name}", size, " documents") as bar:
            for block in map_in_order(lambda rows: weights[rows] @ basis, blocks(size, width)):
                yield block
                bar.update(len(block))

    write_directions(draft, name, width, projected())
