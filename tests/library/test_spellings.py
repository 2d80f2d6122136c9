"""Words found without their accents or their tags, and ids that are not."""

import pytest

import polyseme
from polyseme import NotFoundError
from support import clustered

KEYS = ["река_NOUN", "duck|VERB", "duck|NOUN", "Apple|ORG", "apple|NOUN", "нью::йорк_PROPN"]
KEYS += ["еж_NOUN", "стол_S", "ran_VBD", "tea|NOUN", "tea", "Washington_DC", "pond|NOUN"]
KEYS += ["café", "résumé", "resume", "οδός", "ёлка", "мой", "İstanbul", "كتاب", "שָׁלוֹם", "कल", "が"]
ROWS = clustered(len(KEYS), 6)[1]


@pytest.fixture(scope="module", params=["built", "written"])
def space(request, tmp_path_factory):
    count = len(KEYS) if request.param == "built" else 1
    path = tmp_path_factory.mktemp("s") / "s"
    with polyseme.build((KEYS[:count], ROWS[:count]), path, senses=0, keys="words") as space:
        space.upsert(KEYS, ROWS) if count == 1 else None
        yield space


@pytest.mark.parametrize(
    ("asked", "key"),
    [
        ("река", "река_NOUN"),
        ("РЕКА", "река_NOUN"),
        ("река\u0301", "река_NOUN"),
        ("duck", "duck|VERB"),  # the more frequent
        ("duck|noun", "duck|NOUN"),
        ("apple", "apple|NOUN"),
        ("Apple", "Apple|ORG"),
        ("Нью Йорк", "нью::йорк_PROPN"),
        ("ёж", "еж_NOUN"),
        ("стол", "стол_S"),
        ("ran", "ran_VBD"),
        ("Tea", "tea"),
        ("cafe", "café"),
        ("Resume", "resume"),
        ("RÉSUMÉ", "résumé"),
        ("ΟΔΟΣ", "οδός"),
        ("Елка", "ёлка"),
        ("istanbul", "İstanbul"),
        ("كِتَاب", "كتاب"),
        ("שלום", "שָׁלוֹם"),
    ],
)
def test_the_closest_spelling_wins(space, asked, key):
    assert space.neighbors(asked).resolved == {asked: key}


@pytest.mark.parametrize("asked", ["Washington", "мои", "काल", "か", "река_VERB"])
def test_marks_that_make_another_word_count(space, asked):
    with pytest.raises(NotFoundError):
        space.vectors([asked])


def test_tagged_words_are_suggested(space):
    for asked in ("рекка", "река_VERB"):
        with pytest.raises(NotFoundError) as raised:
            space.vectors([asked])
        assert raised.value.suggestions[0] == "река_NOUN"


def test_a_context_is_read_as_tagged_words(space):
    expected = space.neighbors("duck|NOUN", context=["pond|NOUN", "Apple|ORG"], method="sum")
    for text in ("Pond, duck, Apple", "pond|NOUN duck|NOUN Apple|ORG"):
        found = space.neighbors("duck|NOUN", context=text, method="sum")
        assert (found, found.skipped_words) == (expected, [])


def test_ids_stay_exact(tmp_path):
    space = polyseme.build((KEYS, ROWS), tmp_path / "ids", senses=0, keys="ids")
    for asked in ("река", "cafe"):
        with pytest.raises(NotFoundError):
            space.vectors([asked])
