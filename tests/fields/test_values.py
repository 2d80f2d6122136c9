"""What each kind of value means, for entries and documents alike."""

import itertools
import json
import re
from collections import Counter
from datetime import datetime

import pytest

import polyseme
from polyseme import InvalidArgumentError, NotFoundError
from polyseme_server.fields.values import keys_of
from support import run_command


def test_dates_compare_as_moments(both):
    both.column("2024-05-01T09:00:00+09:00", "2024-05-01T03:00:00Z", "2024-05-01 15:00:00")
    assert both.having({"$gte": "2024-05-01T02:00:00Z"}) == "bc"
    assert both.having({"$gte": datetime(2024, 5, 1, 12)}) == "c"
    assert both.having("2024-04-30T18:30:00-05:30") == "a"
    assert both.having({"$gte": "2024-05", "$lt": "2025"}) == "abc"
    assert both.having({"$lte": "2024-05"}) == ""
    assert both.order("-x") == "cba"


def test_a_fields_other_dates_settle_their_order(both):
    both.column("3/5/2024", "11/20/2023", "7/2/2022")
    assert both.having({"$gte": "2024-01-01"}) == both.having("2024-03-05") == "a"
    assert (both.order(), both.facet()) == ("cba", {"3/5/2024": 1, "11/20/2023": 1, "7/2/2022": 1})
    both.put({"b": {"x": "20/11/2023"}})
    assert both.having("2024-05-03") == "a"


def test_dates_that_could_be_read_two_ways_are_not_guessed(both):
    both.column("3/5/2024", "11/20/2023", "7/2/2022", "2024-03-05")
    both.delete("b")
    for test in ({"$gte": "2024-01-01"}, "2024-03-05", {"$lt": "1/2/2024"}):
        assert both.refusal({"x": test}).count("day or the month first") == 2
    with pytest.raises(InvalidArgumentError, match=r"date.order"):
        both.order()
    assert (both.having("03/05/2024"), both.having({"$exists": True})) == ("a", "acd")
    assert both.facet() == {"3/5/2024": 1, "7/2/2022": 1, "2024-03-05": 1}
    both.delete("ac")
    assert both.having({"$gte": "2024-01-01"}) == "d"


@pytest.mark.parametrize(("both", "expected"), [("dmy", "a"), ("mdy", "b")], indirect=["both"])
def test_an_option_settles_the_order(both, expected):
    both.column("3/5/2024", "5/3/2024")
    for _ in range(2):
        assert both.having({"$gte": "2024-04-01"}) == expected == both.order("-x")[0]
        both.client.compact()


def test_the_order_can_be_given_later(both):
    both.column("3/5/2024", "5/3/2024")
    polyseme.build(both.path, both.path, replace=True, date_order="dmy").close()
    own = both.path / "collections/all"
    run_command("index", own, both.path, "--name", "all", "--replace", "--date-order", "dmy")
    assert both.having({"$gte": "2024-04-01"}) == "a"


def test_a_table_is_read_alike_by_build_and_index(tmp_path):
    rows = ["ID;Text;Price;Weight;Zip;Day", "a;pen;$310;1,250;01234;3/5/2024"]
    rows += ["b;pen;$9.75;25,5;1234;5/3/2024", "c;pen;N/A;0,750;;", "d;pen;$25.50;40;99;"]
    (table := tmp_path / "table.csv").write_text("\n".join(rows))
    space, vectors = tmp_path / "space", (list("abcd"), [[1, 2]] * 4)
    with pytest.warns(UserWarning):
        polyseme.build(vectors, space, fields=table, senses=0, date_order="dmy")
    indexed = run_command("index", table, space, "--name", "all", "--date-order", "dmy")
    assert "Price (number)" in indexed.stdout, indexed.stderr
    with polyseme.open(space) as client:
        for filters, expected in [
            ({"price": {"$lt": 100}}, "bd"),
            ({"weight": {"$lt": 2}}, "ac"),
            ({"zip": "01234"}, "a"),
            ({"zip": {"$gte": "01000", "$lt": "02000"}}, "ab"),
            ({"zip": {"$exists": False}}, "c"),
            ({"day": {"$gt": "2024-04-01"}}, "a"),
        ]:
            assert "".join(client.neighbors(vector=[1, 2], filters=filters).words) == expected
            assert "".join(client.search(filters=filters).ids) == expected
        orders = ["".join(client.search(sort=name).ids) for name in ("price", "-PRICE", "weight")]
        assert orders == ["bdac", "adbc", "cabd"]
        for fields in (client.fields(["b"])[0], client.get_documents(["b"])[0]):
            assert (fields["Price"], fields["Day"]) == ("$9.75", "5/3/2024")


def test_a_null_in_a_file_is_kept_only_by_a_document(tmp_path):
    records = [{"id": "a", "price": 5}, {"id": "b", "price": None}, {"id": "c"}]
    (file := tmp_path / "items.json").write_text(json.dumps([r | {"text": "pen"} for r in records]))
    polyseme.build((list("abc"), [[1, 2]] * 3), space := tmp_path / "space", fields=file, senses=0)
    assert run_command("index", file, space, "--name", "all").returncode == 0
    with polyseme.open(space) as client:
        for rule, entries, documents in [({}, "a", "ab"), ({"$ne": None}, "a", "a")]:
            filters = {"price": {"$exists": True} | rule}
            assert "".join(client.neighbors(vector=[1, 2], filters=filters).words) == entries
            assert "".join(client.search(filters=filters).ids) == documents
        assert client.get_documents(["b"]) == [{"id": "b", "price": None, "text": "pen"}]


def test_a_fields_other_numbers_settle_its_decimal_mark(both):
    both.column("0,750", "1,250", "25,5", "40")
    assert (both.order(), both.having({"$lt": 2}), both.having("1,250")) == ("abcd", "ab", "b")
    both.delete("ac")
    assert (both.order(), both.having(1250)) == ("db", "b")


def test_a_range_holds_for_one_item_of_a_list(both):
    both.column([2, 50], [12, 15])
    assert both.having({"$gte": 10, "$lte": 20}) == "b"
    assert both.passing({"$and": [{"x": {"$gte": 10}}, {"x": {"$lte": 20}}]}) == ["a", "b"]


def test_numbers_sort_whatever_else_the_field_has_held(both):
    both.column("TBD", "TBD", "TBD", "N/A", "N/A", "N/A")
    both.column(30, 10, 20)
    assert (both.order(), both.order("-x")) == ("bcadef", "acbdef")
    both.delete("def")
    assert both.client.describe_collection().fields["x"] == "number"
    assert both.client.describe().fields["x"] == ["number"]


def test_text_is_in_a_dictionarys_order(both):
    both.column("Zeller", "Émile", "Baker", "adler")
    assert (both.order(), both.having({"$gte": "b", "$lt": "f"})) == ("dcba", "bc")
    assert both.having("baker") == ""


def test_long_texts_are_told_apart(both):
    both.column(*(texts := ["É" * 400 + end for end in "ab"]))
    assert (both.having(texts[1]), both.facet()) == ("b", {"É" * 250 + "…": 2})


def test_a_name_counts_in_any_case(both):
    both.put({"a": {"Hidden": True}, "b": {"hidden": True}, "c": {"HIDDEN": False}})
    assert both.passing({"hidden": {"$ne": True}}) == ["c"]


def test_a_facet_keeps_true_apart_from_one(both):
    both.column(1, 1, 1, True, True, 0, False, False)
    assert both.facet() == {1: 3, "true": 2, "false": 2, 0: 1}
    assert [len(both.having(value)) for value in both.facet()] == [3, 2, 2, 1]


def test_spellings_of_a_number_are_equal(both):
    both.column(20.5, "20.5", "20.50", "07", 7)
    assert {both.having(value) for value in (20.5, "20.5", "20.50")} == {"abc"}
    assert (both.having(7), both.having("07"), both.having({"$lte": 7})) == ("e", "d", "de")
    assert both.facet() == {"20.5": 3, 7: 1, "07": 1}


@pytest.mark.parametrize("number", [0, 7, 10**15 - 1, 10**15, 2**53 + 1, 10**19 - 1])
def test_plain_digits_have_the_key_of_their_number(number):
    assert keys_of(str(number)) == (*keys_of(number), ("spelled", str(number).encode().hex()))


def test_two_currencies_differ(both):
    both.column("$5", "€5", "5.00 $", 5, "($7.00)", "USD 310", "+6%", "05")
    assert (both.having("$5"), both.having("5 €"), both.having(5)) == ("acd", "bd", "abcd")
    assert (both.having({"$gt": "$5"}), both.having({"$lt": 5})) == ("fg", "e")
    assert (both.having({"$gte": "€5"}), both.having("05")) == ("abcdfgh", "h")
    assert (both.facet()["$5"], both.facet()["€5"]) == (2, 1)


def test_a_range_of_text_passes_text_that_spells_a_number(both):
    both.column("A100", "100", "B7", "9X", "2024-05-01", 150)
    assert (both.having({"$gte": "1", "$lt": "A"}), both.having({"$lt": "B"})) == ("bde", "abde")


def test_months_compare_with_dates(both):
    both.column("2024-03", "2023-11")
    assert both.having({"$gte": "2024-01-01"}) == both.having({"$gte": "2024-03"}) == "a"
    both.put({"c": {"x": "2024-07-01"}})
    assert both.having({"$gte": "2024-01-01"}) == both.having({"$gte": "2024-03"}) == "ac"
    assert (both.order(), both.order("-x")) == ("bac", "cab")


def test_dates_as_programs_and_people_write_them(both):
    both.column(
        "Wed, 01 May 2024 00:00:00 GMT",
        "2024-05-01 02:00:00 +0200 CEST",
        "2024-05-01T09:00+09:00[Asia/Tokyo]",
        "Wednesday, May 1st, 2024",
        "1st May 2024",
        "May 1 2024",
        "Apr. 30, 2024 11:00 PM -01:00",
    )
    assert both.having("2024-05-01") == "abcdefg"


def test_the_command_line_asks_entries_and_documents_alike(both):
    both.put({"a": {"x": "1.250"}, "b": {"x": "2,5"}, "c": {"x": None}})
    for command in (["neighbors", "b"], ["search"]):
        for test, key in [("x=1.250", "a"), ("x=null", "c")]:
            result = run_command(*command, "--space", both.path, "--filter", test, "--json")
            assert re.findall(r'"(?:id|word)": "(.)"', result.stdout) == [key], result.stderr


def test_a_nested_field_past_the_limit_is_never_missed_in_silence(both):
    client, late = both.client, {"map.late": 1}
    wide = {"id": "wide", "text": "", "map": {f"k{number}": 1 for number in range(1000)}}
    client.upsert_documents([wide, {"id": "a", "text": "", "map": {"k1": 1, "late": 1}}])
    assert client.search(filters={"map.k1": 1}).ids == ["wide", "a"]
    assert client.search(filters={"map.late": {"$exists": True}}).ids == ["a"]
    client.delete_documents(["wide"])
    client.upsert_documents([{"id": "b", "text": "", "map": {"late": 1}}])
    for options in [{"filters": late}, {"sort": "map.late"}, {"facets": ["MAP.late"]}]:
        with pytest.raises(InvalidArgumentError, match="stored but not indexed"):
            client.search(**options)
    client.compact()
    assert client.search(filters=late).ids == ["a", "b"]


def test_a_text_field_exists(both):
    both.client.upsert_documents([{"id": "a", "text": "word"}, {"id": "b", "text": ""}])
    assert both.client.search(filters={"text": {"$exists": True}}).ids == ["a"]


def test_the_commonest_of_very_many_tags_is_first(both):
    """Each batch is a segment, in which `zz` is as rare as any other tag."""
    numbers = itertools.count()
    for batch in "ab":
        tags = [f"t{number}" for number in itertools.islice(numbers, 54_000)]
        both.client.upsert_documents([{"id": batch, "text": "", "x": [*tags, "zz"]}])
    assert next(iter(both.facet().items())) == ("zz", 2)


def test_deep_sorted_pages(both):
    prices = [number * 7919 % 1701 for number in range(4000)]
    documents = [
        {"id": n, "text": "word", "x": price, "y": [f"é{n}", n] if n % 2 else f"é{n}"}
        for n, price in enumerate(prices)
    ]
    for start in range(0, 4000, 1000):
        both.client.upsert_documents(documents[start : start + 1000])
    by_x = sorted(range(4000), key=prices.__getitem__)
    by_y = [*range(3999, 0, -2), *sorted(range(0, 4000, 2), key=str, reverse=True)]
    for sort, expected in [("x", by_x), ("-y", by_y)]:
        for offset in (777, 1995, 3210, 3995):
            found = both.client.search(sort=sort, offset=offset).ids
            assert list(map(int, found)) == expected[offset : offset + 10]
    found = both.client.search("word", sort="-x", offset=3995, facets="x", facet_size=3)
    assert [hit.fields["x"] for hit in found] == sorted(prices)[4::-1]
    assert [*found.facets["x"].values()] == [n for _, n in Counter(prices).most_common(3)]


def test_a_field_that_nothing_has(both):
    assert both.passing({"x": {"$lt": 5}, "y": "a"}) == []
    assert (both.order(), both.facet()) == ("", {})
    both.put({"a": {"price": 5}, "b": {"sale": True}})
    assert (both.having({"$exists": True}), both.having({"$exists": False})) == ("", "ab")
    assert both.refusal({"prize": 1}).count("did you mean 'price'") == 2
    for options in [{"sort": "-prize"}, {"facets": ["prize"]}]:
        with pytest.raises(NotFoundError, match="unknown field 'prize'"):
            both.client.search(**options)
    both.delete("b")
    for _ in range(2):
        assert both.passing({"sale": {"$ne": True}}) == ["a"]
        both.client.compact()


@pytest.mark.parametrize(
    ("filters", "reason"),
    [
        ({"price": "<5"}, 'write {"price": 5} or {"price": {"$lt": 5}}'),
        ({"price": "cheap"}, "is of type number, but is compared with the text 'cheap'"),
        ({"brand": {"$gt": 5}}, "is of type text, but is compared with the number 5"),
        ({"day": {"$gt": "last week"}}, "write dates as 2024-03-05"),
        ({"short": {"$gt": "2024-01-01"}}, "is of type text, but is compared with the date"),
    ],
)
def test_a_value_that_the_field_could_not_hold_is_refused(both, filters, reason):
    both.put({"a": {"price": 5, "brand": "Acme", "day": "2024-03-05", "short": "3/5/24"}})
    assert both.refusal(filters).count(reason) == 2


def test_only_the_fields_of_records_that_exist_count_toward_the_limit(both):
    def wide(letter):
        return {f"{letter}{number}": 1 for number in range(990)}

    both.put({"a": wide("a"), "nested": {"map": {"n": 1}}})
    with pytest.raises(InvalidArgumentError, match="1,000"):
        both.put({"b": wide("b")})
    with pytest.raises(InvalidArgumentError, match="1,000"):
        both.client.upsert_documents([{"id": "b", "text": ""} | wide("b")])
    both.put({"a": wide("b")})
    both.delete("a")
    both.put({"c": {"map": wide("c")}})
    both.delete("c")
    both.put({"d": {"other": wide("d")}})
    assert both.passing({"other.d989": 1}) == ["d"]


def test_ids_are_exact_however_they_read(both):
    ids = ["1.1", "1.10", "1,250", "3/5/2024", "true", "007", "7"]
    both.client.upsert_documents({"id": id_, "text": id_} for id_ in ids)
    assert both.client.delete_documents(["1.1"]) == 1
    assert [d and d["text"] for d in both.client.get_documents(ids)] == [None, *ids[1:]]
    assert both.client.search(filters={"id": 7}).ids == ["7"]


def test_nan_in_a_document_is_refused(both):
    with pytest.raises(InvalidArgumentError, match=r"NaN|nan"):
        both.client.upsert_documents([{"id": "a", "text": "", "x": float("nan")}])
