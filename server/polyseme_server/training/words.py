"""Lines to the words that are learned, spelled so that queries and contexts find them."""

from collections.abc import Iterable, Iterator

from polyseme_server.language.unicode import normalize
from polyseme_server.vectors.space.text import WORD, segmented, uncontracted

PAUSE = "."  # stands for any punctuation, which no phrase crosses

_LONGEST_WORD = 64  # Characters. Longer runs are checksums and the like.
_CACHED_CHUNKS = 200_000


def split_lines(lines: Iterable[str]) -> Iterator[list[str]]:
    """Each line's words and pauses."""
    words_of = _Chunks().__getitem__
    return (" ".join(map(words_of, line.split())).split() for line in lines)


class _Chunks(dict[str, str]):
    """The words of what stands between two spaces. A few such chunks make up most of a corpus."""

    def __missing__(self, chunk: str) -> str:
        words = " ".join(_words(chunk))
        if len(self) >= _CACHED_CHUNKS:
            self.clear()
        if len(chunk) <= _LONGEST_WORD:
            self[chunk] = words
        return words


def _words(chunk: str) -> Iterator[str]:
    for at, piece in enumerate(WORD.split(chunk)):  # Punctuation and words alternate.
        if at % 2:
            word = uncontracted(piece)
            yield from map(_spelled, segmented(word))
            if word != piece:  # "Emma's father" holds no phrase "emma father".
                yield PAUSE
        elif piece:
            yield PAUSE


def _spelled(word: str) -> str:
    """In lower case, under which any case is found. Folding would misspell straße and λόγος."""
    word, bar, tag = word.partition("|")
    word = normalize("NFKC", word).lower().strip("_")
    word = word.replace("’", "'").replace("‐", "-").replace("\xad", "")
    return word + bar + tag if 0 < len(word) <= _LONGEST_WORD else PAUSE
