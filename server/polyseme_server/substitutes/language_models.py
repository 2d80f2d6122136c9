"""The two kinds of model that read a sentence, and score other words at one place in it."""

from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polyseme_server.language.sentences import Slot
from polyseme_server.models.masked import MaskedModel
from polyseme_server.models.session import open_session
from polyseme_server.models.tokenizer import Tokenizer

BUILT_IN = "built-in"
_FOLDER = Path(__file__).with_name("english")
_MOST_PIECES_OF_WORD = 8
_KEPT_WORDS = 50_000
_KEPT_LOGITS = 8_000_000  # 32 MB

# For some words: each one's logit at the place, or NaN if the model has no single piece for it.
Scorer = Callable[[list[str]], np.ndarray]


class Pieces:
    """Text as one model's word pieces."""

    def __init__(self, tokenizer: Tokenizer, each_side: int) -> None:
        self._tokenizer, self._each_side = tokenizer, each_side
        self._piece = lru_cache(_KEPT_WORDS)(self._only_piece)

    def around(self, slot: Slot) -> tuple[list[int], int]:
        """A sequence, and the place of the word's first piece in it.

        The word is left in. Masked, it would give words that fit but mean something else.
        """
        tokenizer, before = self._tokenizer, slot.before.rstrip()
        left = tokenizer.opening + tokenizer.ids(before)[-self._each_side :]
        # Some vocabularies join a space to the word after it.
        word = tokenizer.ids(slot.before[len(before) :][-1:] + slot.word)[:_MOST_PIECES_OF_WORD]
        right = tokenizer.ids(slot.after)[: self._each_side] + tokenizer.closing
        return left + word + right, len(left)

    def scorer(self, logits: Callable[[np.ndarray], np.ndarray]) -> Scorer:
        def score(words: list[str]) -> np.ndarray:
            pieces = np.fromiter(map(self._piece, words), np.int64, len(words))
            return np.where(pieces < 0, np.nan, logits(pieces))

        return score

    def _only_piece(self, word: str) -> int:
        pieces = self._tokenizer.word_ids(word)
        return pieces[0] if len(pieces) == 1 and pieces[0] != self._tokenizer.unknown else -1


class EnglishReading(NamedTuple):
    score: Scorer
    tags: dict[str, float]  # The chance of each Penn Treebank tag. "" is any function word's.


class BuiltInModel:
    """Our own model of English, distilled by scripts/english. It also tags the word."""

    def __init__(self) -> None:
        self._pieces = Pieces(Tokenizer(_FOLDER / "tokenizer.json"), each_side=12)
        self._session = open_session(_FOLDER / "model.onnx")
        self._rows = np.asarray(np.load(_FOLDER / "rows.npy", mmap_mode="r"))  # (pieces, 256) int8
        with np.load(_FOLDER / "pieces.npz") as file:
            self._steps, self._bias, self._tags = file["steps"], file["bias"], file["tags"].tolist()

    def read(self, slot: Slot) -> EnglishReading:
        ids, place = self._pieces.around(slot)
        inputs = {"rows": self._rows[ids] * self._steps[ids, None], "place": np.array([place])}
        state, tags = self._session.run(None, inputs)

        def logits(pieces: np.ndarray) -> np.ndarray:
            return np.vecdot(self._rows[pieces], state) * self._steps[pieces] + self._bias[pieces]

        return EnglishReading(self._pieces.scorer(logits), dict(zip(self._tags, tags.tolist())))


@cache
def built_in_model() -> BuiltInModel:
    return BuiltInModel()


class FullModel:
    """A masked language model from the hub or a folder."""

    def __init__(self, name: str) -> None:
        model = MaskedModel(name)
        self.name = name
        self.pieces = Pieces(model.tokenizer, each_side=16)
        # Discriminate is sent the same examples again and again, and each takes a pass.
        self._logits = lru_cache(_KEPT_LOGITS // model.tokenizer.size)(model.logits)

    def read(self, slot: Slot) -> Scorer:
        ids, place = self.pieces.around(slot)
        return self.pieces.scorer(self._logits(tuple(ids), place).take)
