"""The few documents that were written since tantivy's last commit, searched in memory.

A commit takes tens of times as long as a write to the log. So small writes wait in the log, and
each reader answers for them here, by tantivy's rules.
"""

import bisect
import copy
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from polyseme_server.documents.text.engine_texts import GAP

Scores = dict[int, float]  # by position, of the documents that match

_K1, _B = 1.2, 0.75  # of BM25
_EXACT_LENGTH, _LENGTH_BITS = 24, 4  # tantivy rounds what a length exceeds this by to so many bits.


class Row(NamedTuple):
    """A document as the engine takes it. A short one has 0 for the last two."""

    position: int
    texts: Sequence[str]  # terms with spaces between them
    spellings: str
    columns: dict[str, list[str]]  # their keys
    outline: int
    passages: int


class Recent:
    """It never changes, so threads may share it."""

    def __init__(self) -> None:
        self.rows: dict[int, Row] = {}  # those that exist, by rising position
        self.hidden: list[int] = []  # the positions of committed documents that are gone
        # As in tantivy, the rest also count documents that are gone.
        self.size = 0
        self.spellings: Counter[str] = Counter()
        self._sorted_spellings: list[str] = []
        self._places: dict[tuple[int, str], dict[int, list[int]]] = {}  # by field, term, position
        self._lengths: dict[tuple[int, int], int] = {}  # by field and position

    def changed(self, rows: Sequence[Row], gone: Iterable[int]) -> "Recent":
        """With further rows, and then without some documents."""
        new = Recent()
        vars(new).update({name: copy.copy(value) for name, value in vars(self).items()})
        for row in rows:
            new._add(row)
        new.hidden += [position for position in gone if not new.rows.pop(position, None)]
        new._sorted_spellings += itertools.islice(new.spellings, len(self.spellings), None)
        new._sorted_spellings.sort()
        return new

    def frequency(self, field: int, term: str) -> int:
        return len(self._places.get((field, term), ()))

    def starting_with(self, prefix: str) -> Iterable[str]:
        """Spellings."""
        later = self._sorted_spellings[bisect.bisect_left(self._sorted_spellings, prefix) :]
        return itertools.takewhile(lambda spelling: spelling.startswith(prefix), later)

    def where(self, passes: Callable[[Row], object]) -> Scores:
        return {position: 1.0 for position, row in self.rows.items() if passes(row)}

    def having(self, field: int, terms: Iterable[str]) -> Scores:
        found = (self._places.get((field, term), ()) for term in terms)
        return {at: 1.0 for at in itertools.chain.from_iterable(found) if at in self.rows}

    def occurrences(self, field: int, terms: Sequence[str], slop: int) -> dict[int, int]:
        """How often each document has the terms in a row, or at most `slop` moves from it."""
        first, *others = (self._places.get((field, term), {}) for term in terms)
        positions = first.keys() & self.rows.keys()
        if not others:
            return {position: len(first[position]) for position in positions}
        counts = {
            position: _count_rows([places[position] for places in (first, *others)], slop)
            for position in positions.intersection(*others)
        }
        return {position: count for position, count in counts.items() if count}

    def bm25(self, field: int, counts: dict[int, int], weight: float, mean_length: float) -> Scores:
        """`weight` has the idf in it."""
        most, least, slope = weight * (_K1 + 1), _K1 * (1 - _B), _K1 * _B / mean_length
        return {
            position: most * count / (count + least + slope * self._lengths[field, position])
            for position, count in counts.items()
        }

    def key_counts(self, positions: Iterable[int], column: str) -> Counter[str]:
        """How many of these documents have each key."""
        return Counter(key for at in positions for key in {*self.rows[at].columns.get(column, ())})

    def _add(self, row: Row) -> None:
        self.rows[row.position] = row
        self.size += 1
        self.spellings.update(set(row.spellings.split()))
        for field, text in enumerate(row.texts):
            terms = text.split()
            places: dict[str, list[int]] = {}
            for place, term in enumerate(terms):
                places.setdefault(term, []).append(place)
            self._lengths[field, row.position] = _rounded(len(terms) - len(places.pop(GAP, ())))
            for term, own in places.items():  # An earlier state shares the inner dicts.
                earlier = self._places.get((field, term), {})
                self._places[field, term] = earlier | {row.position: own}


def in_all(parts: Sequence[Scores]) -> Scores:
    """Scores add up."""
    return {at: sum(part[at] for part in parts) for at in set(parts[0]).intersection(*parts[1:])}


def in_any(parts: Sequence[Scores], others: float) -> Scores:
    """A document has its best score, plus a share of its others."""
    parts = [part for part in parts if part]
    if len(parts) <= 1:
        return parts[0] if parts else {}
    best: Scores = {}
    total: Scores = {}
    for part in parts:
        for position, score in part.items():
            best[position] = max(best.get(position, 0), score)
            total[position] = total.get(position, 0) + score
    return {at: score + others * (total[at] - score) for at, score in best.items()}


def _rounded(length: int) -> int:
    excess = max(length - _EXACT_LENGTH, 0)
    return length - excess % (1 << max(excess.bit_length() - _LENGTH_BITS, 0))


def _count_rows(places: Sequence[list[int]], slop: int) -> int:
    """From the places of each term in one text. A place of the last term ends one row at most."""
    count, ended = 0, set[int]()
    following = list(map(set, places[1:]))
    for start in places[0]:
        moves = {start: 0}  # the fewest that lead to each place of the latest term
        for own in following:
            reached: dict[int, int] = {}
            for place, spent in moves.items():
                for step in range(spent - slop, slop - spent + 1):
                    if (next_ := place + 1 + step) in own:
                        reached[next_] = min(reached.get(next_, slop), spent + abs(step))
            moves = reached
        if ends := moves.keys() - ended:
            count += 1
            ended.add(min(ends))
    return count
