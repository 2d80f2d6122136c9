"""`_repr_html_`, read back by an XML parser, which also proves it well formed."""

from xml.etree import ElementTree

import pytest

from polyseme import Client
from web.harness import IMAGE, QUOTES, SCRIPT


@pytest.fixture
def odd(site):
    with Client(site.address, "odd") as client:
        yield client


def rows(html):
    found = ElementTree.fromstring(html).iterfind(".//tbody/tr")
    return [["".join(cell.itertext()).strip() for cell in row] for row in found]


def test_a_ranking_shows_its_first_words_with_bars_to_scale(client):
    found = client.neighbors("apple", k=100)
    html = found._repr_html_()
    assert rows(html) == [[item.word, f"{item.score:.3f}"] for item in found[:25]]
    assert f"width:{round(100 * found[0].score)}px" in html
    assert "75 more" in html


def test_senses_show_before_and_after(client):
    result = client.contextualize("apple", "a new phone")
    assert rows(result._repr_html_()) == [
        [str(sense.id), ", ".join(sense.words), f"{sense.before:.3f}", f"{sense.after:.3f}"]
        for sense in result.senses
    ]


def test_a_relation_shows_its_top_dimensions(client, word_sets):
    scores = client.interchangeable(word_sets["fruits"])
    assert [int(row[0]) for row in rows(scores._repr_html_())] == scores.top(10)


def test_words_stay_text(odd):
    for result in [
        odd.neighbors(QUOTES),
        odd.neighbors("w9", k=1, exclude=[SCRIPT + "x"]),
        odd.top_words(0, k=25, max_rank=25),
        odd.contextualize(SCRIPT, "w5 w6"),
        odd.discriminate("w9", "w5", {SCRIPT: "w6", IMAGE: "w7"}),
        odd.vectors([SCRIPT]),
        odd.similarity([("w5", "w6")], context=["w7", SCRIPT + "x"]),
    ]:
        tree = ElementTree.fromstring(result._repr_html_())
        assert SCRIPT in "".join(tree.itertext())
        assert not list(tree.iter("script"))


def test_hits_mark_their_words(odd):
    hits = odd.search("w5", k=1)
    html = hits._repr_html_()
    assert rows(html) == [[IMAGE, f"{hits[0].score:.3f}", hits[0].snippet]]
    assert next(ElementTree.fromstring(html).iter("mark")).text == "w5"


def test_facts_and_empty_results(odd):
    assert ["size", "400"] in rows(odd.describe()._repr_html_())
    assert rows(odd.neighbors("w5", allow=[])._repr_html_()) == []
    assert [row[0] for row in rows(odd.expand("w5 w6")._repr_html_())] == ["w5", "w6"]
