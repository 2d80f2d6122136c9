"""Filters, sorting and facets beside plain Python, while records are written and deleted."""

import operator
import random
from collections import Counter
from datetime import datetime

import pytest

from polyseme import InvalidArgumentError

# Each meaning with its spellings. The model looks them up, and parses nothing.
NUMBERS = {
    -1e300: [-1e300],
    -2.5: [-2.5, "-2.5", "-2.50"],
    0: [0, -0.0, "0"],
    1: [1, 1.0, "1", "1.0"],
    20.5: [20.5, "20.5", "20.50", "+20.5"],
    1250: [1250, "1,250", "1,250.00"],
    2**63 - 1: [2**63 - 1, str(2**63 - 1)],
    2**63: [2**63],
}
DATES = {
    datetime(1969, 12, 31): ["1969-12-31", "31 Dec 1969"],
    datetime(2024, 5, 1): ["2024-05-01", "2024-05-01T09:00:00+09:00", "1 May 2024", "5/1/2024"],
    datetime(2024, 5, 1, 15): ["2024-05-01 15:00:00", "2024-05-01T15:00Z", "5/1/2024 3:00 PM"],
    datetime(2024, 5, 20): ["2024/05/20", "5/20/2024"],
}
TEXTS = ["a", "a b", "acme", "Acme", "adler", "Baker", "Émile", "N/A", 'x"] TO *', "Zeller", "東"]
MEANINGS = [
    *((v, ("number", meaning)) for meaning, spellings in NUMBERS.items() for v in spellings),
    *((v, ("date", meaning)) for meaning, spellings in DATES.items() for v in spellings),
    *((text, ("text", place)) for place, text in enumerate(TEXTS)),
    ("E\u0301mile", ("text", TEXTS.index("Émile"))),
    *((v, ("boolean", True)) for v in (True, "true", "TRUE")),
    *((v, ("boolean", False)) for v in (False, "false")),
    (None, ("null", 0)),
    ("", ("empty", 0)),
]
MEANING = {repr(value): meaning for value, meaning in MEANINGS}
SORTED_TYPES = ["number", "date", "text", "boolean"]
ORDERS = {"$lt": operator.lt, "$lte": operator.le, "$gt": operator.gt, "$gte": operator.ge}
# Only text is compared with text, so that a bound has one reading in a field of any types.
FIELDS = {
    "price": ["number", "null", "empty"],
    "day": ["date", "empty"],
    "size.name": ["text"],
    "any": [*SORTED_TYPES, "null", "empty"],
}


def pick(draw, types):
    return draw.choice([value for value, (type_, _) in MEANINGS if type_ in types])


def draw_record(draw):
    record = {}
    for path, types in FIELDS.items():
        value = pick(draw, types)
        if draw.random() < 0.3:
            value = [pick(draw, types) for _ in range(draw.randrange(4))]
        if draw.random() < 0.8:
            name, _, inner = path.partition(".")
            record[draw.choice([name, name.title()])] = {inner: value} if inner else value
    return record


def draw_filter(draw, depth=2):
    if depth and draw.random() < 0.4:
        parts = [draw_filter(draw, depth - 1) for _ in range(draw.randrange(1, 4))]
        return draw.choice([{"$and": parts[1:]}, {"$or": parts[1:]}, {"$not": parts[0]}])
    path, types = draw.choice(list(FIELDS.items()))
    ordered = [draw.choice([type_ for type_ in types if type_ in SORTED_TYPES[:3]])]
    signs = draw.sample(list(ORDERS), draw.randrange(1, 3))
    bounds = {sign: pick(draw, ordered) for sign in signs}
    if ordered == ["text"] and path == "any":  # As text, it would pass "20.5" and "true" too.
        bounds = {"$gte": pick(draw, ordered), "$lte": "Baker"}
    if ordered == ["number"]:
        bounds = {sign: MEANING[repr(value)][1] for sign, value in bounds.items()}
    some = [pick(draw, types) for _ in range(draw.randrange(4))]
    tests = [
        bounds,
        bounds,
        {draw.choice(["$eq", "$ne"]): pick(draw, types)},
        {draw.choice(["$in", "$nin"]): some},
        {"$exists": draw.random() < 0.5},
    ]
    return {draw.choice([path, path.upper()]): draw.choice(tests)}


def meanings(record, path):
    value = {name.lower(): value for name, value in record.items()}
    for name in path.lower().split("."):
        if name not in value:
            return []
        value = value[name]
    if value == []:
        return [("list", 0)]
    return [MEANING[repr(item)] for item in (value if isinstance(value, list) else [value])]


def passes(record, test):
    ((name, operand),) = test.items()
    if name in ("$and", "$or"):
        return {"$and": all, "$or": any}[name](passes(record, part) for part in operand)
    if name == "$not":
        return not passes(record, operand)
    own, (sign, wanted) = meanings(record, name), next(iter(operand.items()))
    if sign == "$exists":
        return any(type_ != "empty" for type_, _ in own) == wanted
    if sign in ORDERS:
        bounds = [(ORDERS[sign], *MEANING[repr(value)]) for sign, value in operand.items()]
        return any(
            all(type_ == of_bound and holds(value, bound) for holds, of_bound, bound in bounds)
            for type_, value in own
        )
    listed = wanted if isinstance(wanted, list) else [wanted]
    return any(MEANING[repr(value)] in own for value in listed) == (sign in ("$eq", "$in"))


def in_order(records, path, falling):
    """Ties stay in the order of writing."""
    left, keys = dict(records), []
    for type_ in SORTED_TYPES:
        own = {key: [v for t, v in meanings(left[key], path) if t == type_] for key in left}
        first = {key: (max if falling else min)(values) for key, values in own.items() if values}
        keys += sorted(first, key=first.get, reverse=falling)
        left = {key: record for key, record in left.items() if key not in first}
    return keys + list(left)


def check(both, records, draw):
    test, path = draw_filter(draw), draw.choice(list(FIELDS))
    falling, offset = draw.random() < 0.5, draw.choice([0, 0, 1, 7, 25])
    expected = {key: record for key, record in records.items() if passes(record, test)}
    assert both.passing(test) == sorted(expected), test

    sort = "-" * falling + path
    hits = both.client.search(k=9, offset=offset, filters=test, sort=sort, facets=[path])
    assert hits.total == len(expected)
    assert hits.ids == in_order(expected, path, falling)[offset : offset + 9], (test, sort, offset)
    assert all(hit.fields == records[hit.id] for hit in hits)

    counts = Counter(meaning for r in expected.values() for meaning in set(meanings(r, path)))
    del counts["empty", 0], counts["list", 0]
    facet = hits.facets[path]
    assert {MEANING[repr(value)]: count for value, count in facet.items()} == counts
    assert list(facet.values()) == sorted(facet.values(), reverse=True)


@pytest.mark.parametrize("both", ["mdy"], indirect=True)
@pytest.mark.parametrize("seed", range(3))
def test_entries_and_documents_follow_the_model(both, seed):
    draw, records = random.Random(seed), {}
    for step in range(5):
        keys = draw.sample([f"k{number}" for number in range(90)], 15 if step else 70)
        written = {key: draw_record(draw) for key in keys}
        both.put(written)
        records = {key: record for key, record in records.items() if key not in written} | written
        both.delete(gone := draw.sample(sorted(records), 8))
        records = {key: record for key, record in records.items() if key not in gone}
        if step == 2:
            both.client.compact()
        for _ in range(40):
            check(both, records, draw)
    assert both.client.fields(list(records)) == list(records.values())
    with pytest.raises(InvalidArgumentError):
        both.client.search(filters={"day": {"$lt": 5}})
