"""Spellings and scripts. The cases are model-written."""

import pytest

from polyseme import InvalidArgumentError
from polyseme_server.documents.text import languages

GERMAN = [
    "Die Kinder spielen am Nachmittag mit ihren Freunden in den Gärten.",
    "Der Zug fährt morgen früh nicht, weil die Strecke gesperrt ist.",
    "Wir verkaufen gebrauchte Fahrradschläuche und neue Luftpumpen.",
]


@pytest.mark.parametrize(
    ("query", "first", "other"),
    [
        ("แมว", "บ้านของฉันมีแมวสองตัว", "เขาชอบอ่านหนังสือ"),
        ("ភាសា", "ខ្ញុំរៀនភាសាខ្មែរ", "ថ្ងៃនេះក្តៅ"),
        ("大学", "他在北京大学读书", "学大字"),
        ("猫", "我家有两只猫", "我家有狗"),
        ("ガイド", "東京のｶﾞｲﾄﾞブック", "イカのドア"),
        ("도서관", "나는 도서관에서 책을 읽는다", "관서도"),
        ("كتاب", "قَرَأْتُ الكِتَابَ أَمْسِ", "البحر هادئ"),
        ("2024", "عام ٢٠٢٤", "عام ٢٠٢٣"),
        ("שלום", "שָׁלוֹם לכולם", "בוקר טוב"),
        ("ΟΔΟΣ", "Η οδός είναι κλειστή", "Το σπίτι είναι μικρό"),
        ("зеленые", "Зелёный чай без сахара", "Чёрный кофе"),
        ("किताब", "मेज़ पर किताबें हैं", "आज मौसम अच्छा है"),
        ("Lodz", "Flights to Łódź", "Flights to Lyon"),
        ("ışık", "IŞIK VE GÖLGE İÇİN", "Kitap ve defter"),
        ("izmir", "İZMİR OTELLERİ", "Bursa otelleri"),
        ("oeuvre", "Une œuvre d'art", "Une gare"),
        ("école", "Devant l’école", "Devant la gare"),
        ("Muenchen", "Flights to München", "Flights to Munster"),
        ("STRASSE", "Die Straße", "Der Weg"),
        ("25000", "It costs 25,000 a year", "It costs 25 a year"),
        ("500 ml", "Bottle 500ml", "Bottle 250ml"),
        ("500ml", "Bottle of 500 ml", "500 bottles, 20 ml"),
        ("c#", "Written in C#10", "Written in C"),
        ("checkin", "Online check-in opens", "Online shop"),
        ("check-in", "Online checkin opens", "Online shop"),
        ("note book", "A notebook", "A pencil"),
        ("usa", "Made in the U.S.A.", "Made in Spain"),
        ("coffee", "I ☕️coffee", "I like tea"),
        ("file", "A ﬁle", "A pile"),
        pytest.param("f" * 70, "Sum " + "F" * 70, "Sum " + "f" * 69 + "e", id="checksum"),
    ],
)
def test_finds(library, index, query, first, other):
    hits = library.search(query, index([other, first]))
    assert hits.ids[0] == "1"
    assert hits[0].marks
    assert {match.reason for match in hits[0].matches} <= {"same", "compound"}


def test_the_language_is_recognised_as_a_collection_grows(library, index):
    name = index([])
    assert library.search("Garten", name, facets=["brand"]).facets == {"brand": {}}
    library.upsert_documents([{"id": "first", "text": "OK"}], name)
    assert library.describe_collection(name).language == "en"
    for number, text in enumerate(GERMAN):
        library.upsert_documents([{"id": number, "text": text}], name)
    assert library.describe_collection(name).language == "de"
    assert library.search("die Freunde", name).ids == ["0"]
    assert library.search("Pumpen", name)[0].matches[0][1::2] == ("Luftpumpen", "compound")


def test_a_given_language_stays(library, index):
    assert library.describe_collection(index(GERMAN, language="sv-FI")).language == "sv"
    with pytest.raises(InvalidArgumentError, match="'klingon' is no ISO"):
        index([], language="klingon")


def test_names_and_codes_are_not_taken_for_a_language():
    assert languages.recognise(["Lenovo X1 Carbon", "Adidas Samba", "Nikon Z6", "SKU-17"]) == "en"


def test_each_script_of_a_mixed_collection_is_stemmed(library, index):
    name = index([*["The children were playing in the gardens"] * 9, "новые книги", GERMAN[0]])
    assert library.search("книга", name).ids == ["9"]
    assert library.search("Kinder", name).ids[0] == "10"
    assert library.search("play", name).total == 9


def test_vectors_of_another_language_are_not_used(library, index):
    texts = [*GERMAN, "Das Gift ist in der Flasche."]
    assert library.search("gifts presents", index(["A gift"])).ids == ["0"]
    assert library.search("souvenir donation", index(texts)) == []
    assert not library.search("Flasche", "test", context="wine").context_applied


@pytest.mark.parametrize("base", ["a", "東", "ก"])
def test_a_long_run_of_marks_is_not_sorted(library, index, base):
    """Normalising these in one piece would outlast the calls' timeouts by far."""
    marks = base + "\u0315\u0300\u0316" * 100_000
    name = index([{"id": "1", "text": f"{marks} wing", "tag": marks}, {"id": "2", "text": "wing"}])
    assert library.search(f"wing {marks[:19_000]}", name, filters={"tag": marks}).ids == ["1"]
