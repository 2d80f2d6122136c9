"""What a space should answer after any writes: a dict, and NumPy."""

import operator
from typing import NamedTuple

import numpy as np

from oracle import unit

_ORDERS = {"$lt": operator.lt, "$lte": operator.le, "$gt": operator.gt, "$gte": operator.ge}


class Entry(NamedTuple):
    rank: int
    vector: np.ndarray
    fields: dict


class Reference:
    def __init__(self, keys, rows, fields=None):
        self.entries, self.next_rank = {}, 0
        self.upsert(keys, rows, fields)
        rows = np.asarray(rows, np.float64)
        self.mean, self.deviation = rows.mean(axis=0), rows.std(axis=0)  # frozen at the build

    def upsert(self, keys, rows, fields=None):
        for key, row, values in zip(keys, rows, fields or [{}] * len(keys)):
            rank = self.entries[key].rank if key in self.entries else self.next_rank
            self.next_rank += key not in self.entries
            self.entries[key] = Entry(rank, np.asarray(row, np.float64), values)

    def delete(self, keys):
        return sum(self.entries.pop(key, None) is not None for key in keys)

    def point(self, vector, dimensions=None):
        if dimensions is not None:
            vector = ((vector - self.mean) / self.deviation)[dimensions]
        return unit(vector)

    def cosines(self, vector, dimensions=None):
        query = self.point(vector, dimensions)
        return {key: self.point(e.vector, dimensions) @ query for key, e in self.entries.items()}

    def assert_ranking(self, found, scores, k, *, left_out=(), filters=None, max_rank=None):
        """`scores` is by key, highest first. Near ties may swap, but equal scores go by rank."""
        candidates = {
            key: scores[key]
            for key, entry in self.entries.items()
            if key not in left_out
            and entry.rank < (max_rank or np.inf)
            and passes(entry.fields, filters or {})
        }
        given = [item.score for item in found]
        assert len(set(found.words)) == len(found)
        np.testing.assert_allclose(given, sorted(candidates.values())[::-1][:k], atol=1e-5)
        np.testing.assert_allclose(given, [candidates[key] for key in found.words], atol=1e-5)
        assert [item.rank for item in found] == [self.entries[key].rank for key in found.words]
        order = [(-item.score, item.rank) for item in found]
        assert order == sorted(order)
        if found:  # Of equal vectors at the cut, the lower ranks are in.
            last = self.entries[found[-1].word]
            for key in candidates.keys() - set(found.words):
                other = self.entries[key]
                assert other.rank > last.rank or not np.array_equal(other.vector, last.vector)


def passes(fields, filters):
    return all(_holds(fields, name, test) for name, test in filters.items())


def _holds(fields, name, test):
    if name in ("$and", "$or"):
        return (all if name == "$and" else any)(passes(fields, part) for part in test)
    if name == "$not":
        return not passes(fields, test)
    value = fields
    for part in name.split("."):
        value = value.get(part, ...) if isinstance(value, dict) else ...
    values = [] if value is ... else value if isinstance(value, list) else [value]
    tests = test if isinstance(test, dict) else {"$eq": test}
    return all(_meets(values, value is not ..., *each) for each in tests.items())


def _meets(values, exists, name, operand):
    if name == "$exists":
        return exists == operand
    if name in _ORDERS:
        return any(_kind(v) == _kind(operand) and _ORDERS[name](v, operand) for v in values)
    wanted = operand if name in ("$in", "$nin") else [operand]
    is_among = any(_kind(v) == _kind(w) and v == w for v in values for w in wanted)
    return is_among == (name in ("$eq", "$in"))


def _kind(value):
    return float if type(value) is int else type(value)
