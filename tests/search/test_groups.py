"""`search(group_by=)` beside the ungrouped hits, thinned out in plain Python."""

import random

import numpy as np
import pytest

import polyseme
from polyseme_server.documents.ranking import groups
from polyseme_server.storage.log import Log
from support import make_space

# Each value's spellings.
VALUES = [["Acme"], ["acme"], [5, "5.0"], ["$5"], [1250, "1,250"], ["2024-05-01", "1 May 2024"]]
VALUES += [[True, "TRUE"], *([f"brand {number}"] for number in range(25))]
UNSETTLED = ["3/5/2024", "03.05.2024"]  # A sort would refuse it, so only tags have it.
MEANING = {repr(value): number for number, own in enumerate([*VALUES, UNSETTLED]) for value in own}
CROWD = 800  # documents of one brand, which match best and cost least


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    draw, documents = random.Random(0), []

    def value():
        return draw.choice(draw.choice(VALUES))

    for number in range(CROWD + 150):
        text = "lamp " * draw.randrange(1, 4) + "with a shade " * draw.randrange(1, 9)
        brand = value() if draw.random() < 0.8 else draw.choice([None, "", [], {"a": 1}])
        fields = {"text": text, "brand": brand, "price": draw.randrange(10, 99)}
        fields["tags"] = [value() for _ in range(draw.randrange(3))]
        fields["tags"] += [draw.choice(UNSETTLED)] * (number % 20 == 0)
        if number < CROWD:
            fields = {"text": "lamp lamp", "Brand": "Acme", "price": 1, "tags": ["Acme", 5]}
        documents.append({"id": number} | ({"text": text} if number % 100 == 99 else fields))
    path = tmp_path_factory.mktemp("groups") / "space"
    with polyseme.open(make_space(path, ["first"], [np.float32([1, 2])], senses=0)) as client:
        client.create_collection("shop", language="en")
        client.upsert_documents(documents)
        yield client


def thinned(hits, name):
    shown = set()
    for hit in hits:
        value = {key.lower(): value for key, value in hit.fields.items()}.get(name)
        items = value if isinstance(value, list) else [value]
        own = {MEANING[repr(item)] for item in items if repr(item) in MEANING}
        if shown.isdisjoint(own):
            shown |= own
            yield hit.id, pytest.approx(hit.score)


@pytest.mark.parametrize("name", ["brand", "tags"])
@pytest.mark.parametrize(
    "options",
    [
        {"query": "lamp"},
        {"query": "a lamp with a shade for the desk", "filters": {"price": {"$lt": 70}}},
        {"query": "lamp", "sort": "price"},
        {"sort": "-brand", "filters": {"brand": {"$ne": "Acme"}}},
        {},
    ],
    ids=["score", "filter", "sort", "sort by the field", "listing"],
)
def test_pages_of_groups(shop, name, options):
    expected = list(thinned(shop.search(k=1000, **options), name))
    assert len(expected) > 30
    for offset, k in [(0, 1), (0, 10), (17, 10), (len(expected) - 3, 10), (500, 10)]:
        hits = shop.search(k=k, offset=offset, group_by=name, **options)
        assert [(hit.id, hit.score) for hit in hits] == expected[offset : offset + k]
        if name == "brand" or offset + k >= len(expected):
            assert hits.total == len(expected)
        else:  # A hit with a list may stand for several groups.
            assert hits.total >= len(expected)


def test_a_large_group_is_not_read_to_its_end(shop, monkeypatch):
    reads, read = set(), Log.read
    monkeypatch.setattr(Log, "read", lambda log, at: reads.add(at) or read(log, at))
    hits = shop.search("lamp", group_by="brand", facets=["brand"])
    assert len(hits) == 10
    assert len(reads) < 150
    assert hits.facets["brand"]["Acme"] > 700


def test_very_many_groups_are_estimated(shop, monkeypatch):
    monkeypatch.setattr(groups, "_MOST_COUNTED", 10)
    assert shop.search(group_by="id").total == pytest.approx(CROWD + 150, rel=0.05)


def test_an_unknown_field_is_refused(shop):
    with pytest.raises(polyseme.NotFoundError, match="group_by: unknown field 'brnad'"):
        shop.search(group_by="brnad")
