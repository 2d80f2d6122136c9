"""Filters, sorting and facets, beside plain Python."""

import operator
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyseme import InvalidArgumentError, NotFoundError

VALUES = {
    "price": [-1e300, -2.5, -1, 0, 0.1, 1, 2, 2.5, 1e18],
    "serial": [2**63 - 2, 2**63 - 1, 2**63, 2**64 - 1, -(2**63)],
    "brand": ["Acme", "acme", "a b", "a", "é", "東", 'x"] TO *', "2024-01-05T10:00:00Z"],
    "tags": ["new", "sale", "used"],
    "open": [True, False],
    "size.width": [1, 2, 3],
}
ORDERS = {"$lt": operator.lt, "$lte": operator.le, "$gt": operator.gt, "$gte": operator.ge}


def draw(random, number):
    def pick(field):
        return VALUES[field][random.integers(len(VALUES[field]))]

    record = {field: pick(field) for field in ("price", "serial", "brand", "open")}
    record |= {"tags": sorted({pick("tags"), pick("tags")}), "size": {"width": pick("size.width")}}
    kept = {field: value for field, value in record.items() if random.random() < 0.8}
    return {"id": str(number), "text": "wing" if number % 3 else "tail"} | kept


RECORDS = [draw(random, n) for random in [np.random.default_rng(0)] for n in range(400)]


def values(record, field):
    found = record.get("size", {}).get("width") if field == "size.width" else record.get(field)
    return found if isinstance(found, list) else [] if found is None else [found]


def passes(record, test):
    ((name, operand),) = test.items()
    if name in ("$and", "$or"):
        return {"$and": all, "$or": any}[name](passes(record, part) for part in operand)
    if name == "$not":
        return not passes(record, operand)
    ((sign, wanted),), own = operand.items(), values(record, name)
    if sign in ORDERS:
        return any(ORDERS[sign](value, wanted) for value in own)
    if sign == "$exists":
        return bool(own) == wanted
    has = any(value in (wanted if isinstance(wanted, list) else [wanted]) for value in own)
    return has == (sign in ("$eq", "$in"))


def conditions(field):
    value = st.sampled_from(VALUES[field])
    signs = ["$eq", "$ne", *([] if field == "open" else ORDERS)]
    tests = st.tuples(st.sampled_from(signs), value) | st.tuples(st.just("$exists"), st.booleans())
    tests |= st.tuples(st.sampled_from(["$in", "$nin"]), st.lists(value, max_size=3))
    return tests.map(lambda test: {field: dict([test])})


FILTERS = st.recursive(
    st.one_of(*map(conditions, VALUES)),
    lambda parts: st.one_of(
        st.fixed_dictionaries({"$not": parts}),
        *(st.fixed_dictionaries({name: st.lists(parts, max_size=3)}) for name in ("$and", "$or")),
    ),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def shop(index):
    return index(RECORDS, "shop")


@settings(max_examples=200)
@given(FILTERS, st.sampled_from(["", "wing"]), st.sampled_from(sorted(VALUES)), st.booleans())
def test_filters_facets_and_sorting(library, shop, test, query, field, falling):
    expected = [r for r in RECORDS if passes(r, test) and query in r["text"]]
    hits = library.search(query, shop, 20, filters=test, facets=[field], sort="-" * falling + field)
    assert hits.total == len(expected)
    assert hits.facets[field] == Counter(value for r in expected for value in values(r, field))

    def first(record):
        return (max if falling else min)(values(record, field), default=None)

    keys = sorted((key for key in map(first, expected) if key is not None), reverse=falling)
    keys += [None] * (len(expected) - len(keys))
    assert [first(RECORDS[int(hit.id)]) for hit in hits] == keys[:20]
    assert all(RECORDS[int(hit.id)] in expected for hit in hits)


def test_an_empty_query_lists_in_the_order_of_writing(library, shop):
    hits = library.search(collection=shop, offset=298, k=4, facets="tags", facet_size=1)
    assert (hits.ids, hits[0].snippet) == (["298", "299", "300", "301"], "wing")
    counts = Counter(tag for record in RECORDS for tag in values(record, "tags"))
    assert [*hits.facets["tags"].items()] == counts.most_common(1)


def test_equality_forgives_how_files_respell_values(library, index):
    fields = {"year": 2020.0, "tags": ["a", "é"], "open": True, "none": None, "v": "1.10"}
    name = index([{"id": "other", "text": "", "year": 1900}, {"id": "7", "text": ""} | fields])
    for filters in [
        {"year": 2020.0, "open": "TRUE"},
        {"year": "2020", "tags": "e\u0301"},
        {"open": True, "none": None, "id": 7},
    ]:
        (hit,) = library.search("", name, filters=filters)
        assert (hit.id, hit.fields) == ("7", fields)
    assert library.search("", name, filters={"v": "1.1"}) == []


def test_a_table_has_numbers_and_headings_in_any_case(library, library_path, command, tmp_path):
    rows = "ID;Text;Price;Zip\na;pen;9,90;01234\nb;pen;100;1234\nc;pen;N/A;\nd;pen;20;99\n"
    (tmp_path / "table.csv").write_text(rows)
    command("index", tmp_path / "table.csv", library_path, "--name", "table")

    def ids(**options):
        return library.search("pen", "table", **options).ids

    assert ids(filters={"price": {"$lt": 50}}) == ["a", "d"]
    assert ids(sort="-PRICE") == ["b", "d", "a", "c"]
    assert ids(filters={"zip": "01234", "ID": "a"}) == ["a"]
    assert ids(filters={"Zip": {"$exists": False}}) == ids(filters={"Zip": ""}) == ["c"]
    with pytest.raises(InvalidArgumentError, match=r'\{"\$lt": 5\}'):
        ids(filters={"price": "<5"})


def test_mistakes_are_named(library, shop):
    for options in [{"filters": {"prize": 1}}, {"sort": "-prize"}, {"facets": ["prize"]}]:
        with pytest.raises(NotFoundError, match=r"unknown field 'prize'; did you mean 'price'"):
            library.search("wing", shop, **options)
    for filters in [{"price": "<5"}, {"price": {"$lt": "5"}}, {"price": "cheap"}]:
        with pytest.raises(InvalidArgumentError, match=r'write \{"price": 5\}'):
            library.search("wing", shop, filters=filters)
    with pytest.raises(InvalidArgumentError, match="'brand' is of type text"):
        library.search("wing", shop, filters={"brand": {"$gt": 5}})
