"""A model's `tokenizer.json`, the same on every version of the tokenizers library."""

import json
import unicodedata
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any

import tokenizers

from polyseme_server.readers.messages import library_errors

CHARACTERS_PER_PIECE = 16  # at most, in any real text

# An English vocabulary has other alphabets only as single letters, and 500 Chinese characters.
# A multilingual one has thousands of letters in the pieces of each script that it was taught.
_LEAST_LETTERS = 1000
_LEAST_READ = 0.5  # of a text


class Tokenizer:
    """Cuts text into a model's pieces. Threads may share it."""

    def __init__(self, path: Path) -> None:
        with library_errors(f"tokenizers {tokenizers.__version__} cannot read {path.name}"):
            spec = json.loads(path.read_bytes()) | {"padding": None, "truncation": None}
            loaded: Any = tokenizers.Tokenizer.from_str(json.dumps(spec))
            self._tokenizer = (
                loaded if tokenizers.__version__.startswith("0.") else loaded.compile()
            )
        self.size: int = self._tokenizer.get_vocab_size()

        # A sequence is `opening + ids(text) + closing`.
        bare, whole = self.ids("a"), self._tokenizer.encode("a").ids
        start = whole.index(bare[0])
        self.opening: list[int] = whole[:start]
        self.closing: list[int] = whole[start + len(bare) :]

        self._processor = spec.get("post_processor")
        model = spec["model"]
        self.unknown: int | None = model.get(
            "unk_id", self._tokenizer.token_to_id(model.get("unk_token") or "")
        )

    def ids(self, text: str) -> list[int]:
        """The text's pieces, without those that open and close a sequence."""
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def word_ids(self, word: str) -> list[int]:
        """A word's pieces as they are inside a sentence, after a space."""
        return self.ids(" " + word)

    def pair(self, first: str, second: str, most: int) -> tuple[list[int], list[int]]:
        """Two texts as one sequence of at most so many pieces, and the type of each piece."""
        between, second_type = _pair_layout(self._processor)
        room = most - len(self.opening + between + self.closing)
        left, right = self.ids(first), self.ids(second)
        left = left[: max(room // 2, room - len(right))]
        head, tail = self.opening + left + between, right[: room - len(left)] + self.closing
        return head + tail, [0] * len(head) + [second_type] * len(tail)

    def familiarity(self, text: str, ids: list[int] | None = None) -> float:
        """The share of a text that the vocabulary can read, or 0 if that is under half.

        It cannot read unknown pieces, nor a script that it can only spell out letter by letter.
        Give the text's `ids` if they are at hand.
        """
        ids = self.ids(text) if ids is None else ids
        unknown = 0 if self.unknown is None else ids.count(self.unknown)
        share = (len(ids) - unknown) / max(len(ids), 1)
        if not text.isascii() and (letters := _letters_by_script(text)):
            share = min(share, sum(letters[script] for script in self._scripts) / letters.total())
        return share if share >= _LEAST_READ else 0.0

    @cached_property
    def _scripts(self) -> list[str]:
        """Those that the model was taught."""
        letters = _letters_by_script(self._tokenizer.decode(list(range(self.size))))
        least = min(_LEAST_LETTERS, letters.total() / 10)  # A vocabulary may be tiny.
        return [script for script, count in letters.items() if count >= least]


def _pair_layout(processor: dict[str, Any] | None) -> tuple[list[int], int]:
    """The pieces between two texts, and the second text's type. tokenizers 1.0 encodes no pairs."""
    for step in (processor or {}).get("processors", [processor or {}]):
        if step.get("type") == "BertProcessing":
            return [step["sep"][1]], 1
        if step.get("type") == "RobertaProcessing":
            return [step["sep"][1]] * 2, 0
        if step.get("type") == "TemplateProcessing":
            pair = step["pair"]
            first, second = (at for at, item in enumerate(pair) if "Sequence" in item)
            names = [item["SpecialToken"]["id"] for item in pair[first + 1 : second]]
            between = [id_ for name in names for id_ in step["special_tokens"][name]["ids"]]
            return between, pair[second]["Sequence"]["type_id"]
    return [], 0


def _letters_by_script(text: str) -> Counter[str]:
    letters: Counter[str] = Counter()
    for character, count in Counter(text).items():
        if character.isalpha():
            usual = unicodedata.normalize("NFKC", character)[0]
            letters[unicodedata.name(usual, "").partition(" ")[0]] += count
    return letters
