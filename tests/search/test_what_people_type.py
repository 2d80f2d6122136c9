"""Phrases, exclusions, codes, names in programs and stop words. The cases are model-written."""

import pytest

import polyseme
from polyseme import InvalidArgumentError
from polyseme_server.documents.text.operators import read_operators


@pytest.fixture
def find(library, index):
    """The texts that a query finds, best first. Ties go to the earlier text."""

    def found(query, texts, **options):
        hits = library.search(query, index(texts), k=50, **options)
        return [texts[int(id_)] for id_ in hits.ids]

    return found


@pytest.mark.parametrize(
    ("query", "phrases", "excluded"),
    [
        ('"new york" pizza -"deep dish" -pineapple', ['"new york"'], ['"deep dish"', "pineapple"]),
        (
            "“a b” „c d“ « e f » »g h« 「東京」",
            ["“a b”", "„c d“", "« e f »", "»g h«", "「東京」"],
            [],
        ),
        ("他说“北京大学”很好 -手机", ["“北京大学”"], ["手机"]),
        ('"stray and "a pair"', ['"a pair"'], []),
        ("jobs -C++ -.NET -e-mail -蛇", [], ["C++", ".NET", "e-mail", "蛇"]),
        *(
            (plain, [], [])
            for plain in [
                *('"new york', 'york"', '5" x 7"', '5 " x 7 "', '3/4" pipe', '-"open', "it's Al's"),
                *("-5", "-.5", "-20°C", "e-mail", "--flag", "a - b", "-", "ls -l", "a -so- b"),
                "Home » Shoes » Boots",
            ]
        ),
    ],
)
def test_what_is_an_operator(query, phrases, excluded):
    read = read_operators(query)
    assert [read.text[start:end] for start, end in read.phrases] == phrases
    assert list(read.excluded) == excluded
    assert excluded or read.text == query


@pytest.mark.parametrize(
    ("query", "wanted", "others"),
    [
        (
            '"new york"',
            ["in New\nYork.", "a pro-New York-based plan"],
            ["york is new", "new to york"],
        ),
        ('"bank of america"', ["Bank of America"], ["bank in America", "bank America"]),
        ('"the who" tour', ["The Who on tour", "The Who"], ["who leads the tour"]),
        ('"munchen hbf"', ["München Hbf"], ["Hbf München"]),
        ('"iphone case"', ["iPhone case"], ["case for an iPhone"]),
        ('"email checkin"', [], ["e-mail check-in"]),
        ('"doctor"', ["a doctor"], ["a physician"]),
        ('"keybaord"', [], ["a keyboard"]),
        ('"note book"', ["a note book"], ["a notebook"]),
        ("“北京大学”", ["他在北京大学读书"], ["北京的大学", "在北京，大学很多"]),
        ('"กาแฟร้อน"', ["ร้านนี้ขายกาแฟร้อนทุกเช้า"], ["อากาศร้อนดื่มกาแฟ"]),
        ("python -snake", ["python code"], ["python snakes", "a snake"]),
        ('python -"ball python"', ["a python ate a ball"], ["a ball python"]),
        ("doctor -physician", ["a doctor"], ["a physician"]),
        ("keybaord -keyboard", [], ["a keyboard"]),
        ("send -email", ["send mail"], ["send e-mail", "send email"]),
        ("send -e-mail", ["send mail"], ["send e-mail", "send email"]),
        ("code -java", ["JavaScript code"], ["Java code"]),
        ("code -c++", ["C code"], ["C++17 code"]),
        ("苹果 -手机", ["苹果很甜"], ["苹果手机"]),
        ("-snake", ["python code", "a cat"], ["a snake"]),
        ('who was it that said "york new"?', ["new york"], ["a cat"]),
        ('who was it that said "new york"?', ["new york"], ["york is new, he said"]),
        ('cat ""', ["a cat"], ["a hat rack"]),
    ],
)
def test_operators_decide_what_is_a_hit(find, query, wanted, others):
    assert sorted(find(query, others + wanted)) == sorted(wanted)


def test_a_phrase_stays_in_one_item_of_one_field(library, index):
    records = [
        {"id": "items", "tags": ["brand new", "york ham"]},
        {"id": "fields", "tags": "new", "text": "york"},
        {"id": "item", "tags": ["city", "new york"]},
    ]
    name = index(records, text_fields={"tags": 1, "text": 1})
    assert library.search('"new york"', name).ids == ["item"]
    assert library.search('-"new york"', name).ids == ["items", "fields"]


def test_the_snippet_shows_the_phrase(library, index):
    (hit,) = library.search(
        '"bank of america"', index([f"America's bank. {'On. ' * 99}Bank of America"])
    )
    assert [hit.snippet[start:end] for start, end in hit.marks] == ["Bank of America"]


def test_only_plain_words_are_completed(find):
    texts = ["new york", "new yorker", "new york snake"]
    assert len(find('"new yo', texts, prefix=True)) == 3
    assert find('"new yo"', texts, prefix=True) == []
    assert find('"new york" -sna', texts, prefix=True) == ["new york", "new york snake"]


def test_operators_can_be_turned_off(find):
    texts = ["python snake", "york is new"]
    assert sorted(find('"new york" -snake', texts, operators=False)) == texts


def test_an_encoder_finds_no_text_that_it_cannot_read_or_that_is_excluded(space, tiny_models):
    texts = ["Кошка спит", "Завтра будет дождь", "วันนี้ฝนตก", "the river bank", "a steep bank"]
    with polyseme.open(space) as client:
        client.create_collection("mixed", encoder=str(tiny_models / "bert-mean"))
        client.upsert_documents([{"id": n, "text": text} for n, text in enumerate(texts)])
        assert client.search("купить автомобиль") == client.search("รถยนต์") == []
        assert client.search("дождь").ids == ["1"]
        assert sorted(client.search("the river bank").ids) == ["3", "4"]
        assert client.search("the river bank -steep").ids == ["3"]


def test_a_phrase_has_a_limit(find):
    with pytest.raises(InvalidArgumentError, match="quotes or excludes 300 words"):
        find(f'"{"on " * 300}"', ["on"])


@pytest.mark.parametrize(
    ("query", "first", "other"),
    [
        ("0a1b2c3d4e", "node/n-0a1b2c3d4e", "node/n-0a1b2c3d4f"),
        ("e29b", "550e8400-e29b-41d4-a716-446655440000", "e 30 b"),
        ("550e8400-e29b-41d4-a716-446655440000", "id 550e8400-e29b-41d4-a716-446655440000", "e 29"),
        ("KT550214", "71-KT550214", "71-KT550215"),
        ("vitamin A", "vitamin A is in carrots", "vitamin C"),
        ("vitamin a", "Vitamin-A drops", "a vitamin"),
        ("vitamin a deficiency", "on vitamin A deficiency", "vitamin D deficiency"),
        ("hepatitis B", "hepatitis B vaccine", "hepatitis A"),
        ("world war I", "the end of World War I", "World War II"),
        ("A minor", "sonata in A minor", "D minor"),
        ("not working", "printer is not working", "printer is working"),
        ("not working", "the printer isn't working", "printer working"),
        ("doesn't work", "it does not work", "it works"),
        (
            "my new office printer is not working",
            "office printer not working",
            "office printer working",
        ),
        ("sign out", "how to sign out", "sign in"),
        ("turn off wifi", "turn off the wifi", "turn on wifi"),
        ("flights to paris", "cheap flights to Paris", "flights from Paris"),
        ("to be or not to be", "He said: to be or not to be, that is it", "not to be, or to be"),
        ("get user name", "getUserName", "user name"),
        ("get user name", "get_user_name", "user name"),
        ("getUserName", "get_user_name", "getUserId"),
        ("get_user_name", "call getUserName()", "get user"),
        ("getUserName", "getUserNameById", "setUserName"),
        ("userName", "getUserName", "getUserId"),
        ("http server", "class HTTPServer", "a server"),
        ("java", "a long book about Java", "JavaScript"),
        ("½ inch", "bolt 1/2 inch", "bolt 12 inch"),
        ("1/2 inch", "a bolt of ½ inch", "bolt 1-2 inch"),
        ("2 inch", "a bolt of 2 inch", "bolt 1/2 inch"),
        ("1½", "pipe 1 1/2", "pipe 11/2"),
        ('3/4" pipe', "pipe, ¾in", 'pipe 3" 4"'),
        ("iphone 8", "case for iPhone 7/8", "iPhone 11"),
        (".NET", "jobs for .NET developers", "a net"),
        (".net", "written in ASP.NET", "a net"),
        ("C#", "C# in depth", "C++"),
        ("v1.2.3", "version 1.2.3", "v1.2.4"),
        ("1.2.3", "v1.2.3", "1.2"),
        ("/usr/local/bin", "in /usr/local/bin/tool", "/usr/bin"),
        ("ada@example.com", "write to ada@example.com", "bob@example.com"),
        ("-5", "it was -5 outside", "it was 6"),
    ],
)
def test_comes_first(library, index, query, first, other):
    hits = library.search(query, index([other, first]))
    assert hits.ids[0] == "1"
    assert hits[0].marks


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("KT550", "71-KT550214"),
        ("KT-550", "71KT550214"),
        ("71-KT55", "71-KT550214"),
        ("0a1b2", "node/n-0a1b2c3d4e"),
        ("41d4-a7", "550e8400-e29b-41d4-a716-446655440000"),
        ("getUs", "getUserName"),
        ("Serv", "HTTPServer"),
    ],
)
def test_a_prefix_may_start_inside(find, query, text):
    assert find(query, ["71-KT660214", text], prefix=True) == [text]
