"""`$contains`, `$prefix` and `$elemMatch`, for entries and documents alike."""

import json
import operator
import random
import unicodedata

import pytest

from polyseme import InvalidArgumentError
from polyseme_server.cli.arguments import filter_test
from polyseme_server.fields import rereading

LONG = "Lorem ipsum " * 9  # A key holds only the first 100 characters without case.
TEXTS = [
    *("lamp", "Desk Lamp", "LAMPS", "clamp", "Émile", "E\u0301mile", "emil", "東京", "京都", ""),
    *("a.*", "a+b (c)", '"]\\', "12345", "2024-05-01", "true", LONG + "Lamp", LONG * 6 + "Émile"),
]
PARTS = [
    *("lamp", "Lamp", "amp", "k l", "EMIL", "é", "京", "", ".*", "a.*", "+b (", "\\", "234", "123"),
    *("2024-05", "RU", "v", "ipsum lamp", LONG, LONG + "la", LONG + "x"),
]
SIZES = ["S", "M", "Medium"]
ORDERS = {"$lt": operator.lt, "$gte": operator.ge}


def draw_record(draw):
    def some(make):
        return make() if draw.random() < 0.4 else [make() for _ in range(draw.randrange(4))]

    def most_of(fields):
        return {name: value for name, value in fields.items() if draw.random() < 0.85}

    def shop():
        return most_of({"city": draw.choice("ab"), "left": draw.randrange(3)})

    def variant():
        return most_of({"size": draw.choice(SIZES), "price": some(number), "shops": some(shop)})

    def number():
        return draw.randrange(5)

    name = some(lambda: draw.choice([*TEXTS, 12345, None]))
    return most_of({"name": name, "scores": some(number), "variants": some(variant)})


def draw_filter(draw, level="record", depth=2):
    if depth and draw.random() < 0.5:
        parts = [draw_filter(draw, level, depth - 1) for _ in range(draw.randrange(2, 4))]
        return draw.choice(
            [{"$and": parts}, {"$and": parts[1:]}, {"$or": parts}, {"$not": parts[0]}]
        )
    text = {draw.choice(["$contains", "$prefix"]): draw.choice(PARTS)}
    number = {draw.choice(["$eq", "$ne", "$contains", *ORDERS]): draw.randrange(4)}
    exists = {"$exists": draw.random() < 0.5}
    if level == "shop":
        return draw.choice([{"city": {"$eq": "a"}}, {"left": number}, {"left": exists}])
    if level == "variant":
        size = {draw.choice(["$eq", "$ne", "$prefix", "$contains"]): draw.choice(SIZES)}
        shops = {"$elemMatch": draw_filter(draw, "shop")}
        return draw.choice([{"size": size}, {"price": number}, {"price": exists}, {"shops": shops}])
    variants = {"variants": {"$elemMatch": draw_filter(draw, "variant")}}
    return draw.choice(
        [
            *[{"name": text}, variants] * 3,
            {"name": {"$elemMatch": text}},
            {"name": exists},
            {"scores": draw.choice([number, {"$elemMatch": number}])},
            {"variants.size": {"$contains": "ediu"}},
            {"variants.shops": {"$elemMatch": draw_filter(draw, "shop")}},
        ]
    )


def plain(text):
    letters = unicodedata.normalize("NFD", text.lower())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def listed(value):
    return value if isinstance(value, list) else [value]


def passes(record, test):
    ((name, operand),) = test.items()
    if name in ("$and", "$or"):
        return {"$and": all, "$or": any}[name](passes(record, part) for part in operand)
    if name == "$not":
        return not passes(record, operand)
    given = [record]
    for step in name.split("."):
        given = [item[step] for value in given for item in listed(value) if step in item]
    items = [item for value in given for item in listed(value)]
    ((sign, wanted),) = operand.items()
    if sign == "$exists":
        return (any(item != "" for item in items) or [] in given) == wanted
    if sign == "$elemMatch" and name in ("name", "scores"):
        return any(passes({"item": item}, {"item": wanted}) for item in items)
    if sign == "$elemMatch":
        return any(passes(item, wanted) for item in items)
    if sign in ORDERS:
        return any(ORDERS[sign](item, wanted) for item in items)
    if sign == "$prefix":
        texts = [plain(item) for item in items if item and isinstance(item, str)]
        return any(text.startswith(plain(wanted)) for text in texts)
    if sign == "$contains" and isinstance(wanted, str):
        texts = [plain(value) for value in given if isinstance(value, str)]
        return wanted in items or any(plain(wanted) in text for text in texts)
    return (wanted in items) == (sign != "$ne")


@pytest.mark.parametrize("seed", range(2))
def test_entries_and_documents_follow_plain_python(both, seed):
    draw, records, telling = random.Random(seed), {}, 0
    for step in range(3):
        keys = draw.sample([f"k{number}" for number in range(90)], 15 if step else 70)
        both.put(written := {key: draw_record(draw) for key in keys})
        both.delete(gone := draw.sample(sorted(records | written), 5))
        records = {key: record for key, record in (records | written).items() if key not in gone}
        if step == 1:
            both.client.compact()
        for _ in range(70):
            test = draw_filter(draw)
            expected = sorted(key for key, record in records.items() if passes(record, test))
            assert both.passing(test) == expected, test
            telling += 0 < len(expected) < len(records)
        assert sorted(each["id"] for each in both.client.scan_documents(test)) == expected
    assert telling > 140


def test_contains_finds_a_part_of_a_text_or_an_item_of_a_list(both):
    both.column("Wholesale prices", ["wholesale"], ["new", "sale"], [3, "4"], 34, "34")
    assert both.having({"$contains": "sale"}) == "ac"
    assert both.having({"$elemMatch": {"$contains": "sale"}}) == "abc"
    assert both.having({"$contains": 4}) == "d"
    assert both.having({"$contains": "4"}) == "df"
    assert both.having({"$not": {"$contains": "sale"}}) == "bdef"


def test_conditions_hold_for_one_object(both):
    both.column(
        [{"Size": "M", "price": "$30"}, {"size": "L", "price": 10}],
        [{"size": "M", "price": "10.00"}],
        {"size": "M", "price": 15},
        [],
        ["M", 12],
    )
    cheap = {"$gte": 5, "$lt": 20}
    assert both.passing({"x.size": "M", "x.price": cheap}) == ["a", "b", "c"]
    assert both.having({"$elemMatch": {"SIZE": "M", "price": cheap}}) == "bc"
    assert both.having({"$elemMatch": {"size": {"$ne": "M"}}}) == "a"
    assert both.having({"$elemMatch": cheap}) == "e"
    assert both.having({"$elemMatch": {"$not": {"$exists": False}}}) == "abce"


@pytest.mark.parametrize(
    ("filters", "reason"),
    [
        ({"price": {"$prefix": "1"}}, "is of type number, but $prefix tests text"),
        ({"price": {"$contains": "a"}}, "is of type number"),
        ({"name": {"$prefix": 1}}, "takes text"),
        ({"name": {"$contains": ["a"]}}, "cannot be compared with a list"),
        ({"name": {"$elemMatch": {"a": 1}}}, "holds no objects"),
        ({"sizes": {"$elemMatch": {}}}, "takes a filter"),
        ({"sizes": {"$elemMatch": {"nmae": "M"}}}, "did you mean 'sizes.name'"),
        ({"sizes": {"$elemMatch": {"$or": [{"name": "M"}] * 1000}}}, "1,000 conditions"),
    ],
)
def test_mistakes_are_refused(both, filters, reason):
    both.put({"a": {"price": 15, "name": "lamp", "sizes": [{"name": "M"}]}})
    assert both.refusal(filters).count(reason) == 2


def test_a_documents_searched_text_can_be_tested(both):
    client = both.client
    bodies = {"a": "Error E-17", "b": "Error. " * 200 + "E-17", "c": "e 17"}
    client.create_collection("two", ["title", "text"], "en")
    for name in ("all", "two"):
        client.upsert_documents([{"id": id_, "text": text} for id_, text in bodies.items()], name)
        for test in [{"$contains": "e-17"}, {"$prefix": "err", "$exists": True}]:
            assert client.search(collection=name, filters={"text": test}).ids == ["a", "b"]
    with pytest.raises(InvalidArgumentError, match="delete everything"):
        client.delete_documents(filters={"id": {"$prefix": ""}}, collection="two")


def test_only_the_records_that_keys_leave_in_doubt_are_read(both, monkeypatch):
    both.put({str(n): {"n": n, "name": f"Item {n}", "v": [{"a": n % 10}]} for n in range(200)})
    read, values_at = set(), rereading.values_at

    def noting(fields, name):
        read.update([fields["n"]] if "n" in fields else [])
        return values_at(fields, name)

    monkeypatch.setattr(rereading, "values_at", noting)
    assert len(both.passing({"name": {"$prefix": "item 1"}})) == 111
    assert not read
    assert both.passing({"name": {"$contains": "99"}}) == ["199", "99"]
    assert both.passing({"v": {"$elemMatch": {"a": 3}}, "n": {"$lt": 20}}) == ["13", "3"]
    assert read == {3, 13, 99, 199}


def test_the_command_line_has_signs_for_them():
    assert filter_test("name*=1.50") == {"name": {"$contains": "1.50"}}
    assert filter_test("path^=a=b") == {"path": {"$prefix": "a=b"}}
    test = {"v": {"$elemMatch": {"a": 1}}}
    assert filter_test(json.dumps(test)) == test
