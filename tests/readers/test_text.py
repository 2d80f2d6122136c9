import numpy as np
import pytest

from polyseme_server.readers import limits

BODY = "river 0.25 -2.0\nnaïve 1.5 0.125\n川 -0.75 3.0\n"
WORDS, ROWS = ["river", "naïve", "川"], [[0.25, -2.0], [1.5, 0.125], [-0.75, 3.0]]


@pytest.mark.parametrize("header", ["", "3 2\n"])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n\n" + text.replace("\n", "\n \n"),
        lambda text: text.replace("\n", " \n"),
        lambda text: text.replace(" ", "  "),
        lambda text: text.replace(" ", "\t"),
        lambda text: "  " + text.replace("\n", "\n  "),
        lambda text: "# trained on news\n" + text,
        lambda text: text.rstrip(),
    ],
)
def test_ways_of_saving_change_nothing(read, header, change):
    result = read(change(header + BODY))
    assert (result.words, result.rows.tolist(), result.report.warnings) == (WORDS, ROWS, [])


@pytest.mark.parametrize("position", [0, 3])
@pytest.mark.parametrize("header", ["", "4 2\n"])
@pytest.mark.parametrize(
    "word",
    [
        *(
            "new york",
            "a  b",
            "to infinity",
            "apollo 11",
            "\xa0",
            "\x85",
            "a\u2028",
            "\x0c",
            "a\rb",
        ),
        *('"', '"so"', "#", "#tag", "#a b", ",", "a,b;c", "nan", "inf", "2024", "1.5", "-1", " "),
    ],
)
def test_words_are_kept_exactly(read, word, header, position):
    lines = BODY.split("\n")
    lines.insert(position, f"{word} 9.5 8.5")
    result = read(header + "\n".join(lines))
    assert result.words == [*WORDS[:position], word, *WORDS[position:]]
    assert result.rows[position].tolist() == [9.5, 8.5]


def test_a_tab_ends_a_word_that_ends_in_a_number(read):
    assert read("a\t1 2\nweb 2.0\t3 4\nb\t5 6\n").words == ["a", "web 2.0", "b"]


@pytest.mark.parametrize("style", ["%.4f", "%.5g", "%.9g", "%.17g", "%.18e", "%+.3E"])
def test_values_equal_gensims_to_the_bit(read, save, style):
    models = pytest.importorskip("gensim.models")
    random = np.random.default_rng(1)
    values = random.normal(size=(300, 40)) * 10.0 ** random.integers(-44, 30, size=(300, 1))
    near = values[:100].astype(np.float32)  # Halfway between two float32 values, rounding is hard.
    values[:100] = (near.astype(float) + np.nextafter(near, np.float32(np.inf))) / 2
    lines = (f"w{i} " + " ".join(style % v for v in row) + "\n" for i, row in enumerate(values))
    path = save("300 40\n" + "".join(lines))
    assert (
        read(path).rows.tobytes()
        == models.KeyedVectors.load_word2vec_format(path).vectors.tobytes()
    )


@pytest.mark.parametrize(
    "row",
    [
        *("0.5", "0.5 0.5 0.5", "1 2 3", "0.5 nan", "-inf 0.5", "0.5 1e39", "0.5 1e999", "x 0.5"),
        *("0.5 1_0", "0,5 0,5", "0.5 1e", "0.5 -", "0.5 1.2.3", "0.5 0.5 next 0.5 0.5", ""),
    ],
)
def test_a_bad_row_is_named_by_line_and_word(refusal, row):
    message = refusal(f"{BODY}\nlake {row}\nsea 1.0 2.0\n")
    assert "line 5" in message and "'lake" in message


def test_a_wrong_first_row_is_the_one_blamed(refusal):
    assert "line 1: 'lake' has 1 number, expected 2" in refusal("lake 0.5\n" + BODY)


@pytest.mark.parametrize("count", [2, 400000])
def test_another_count_in_the_header_is_a_warning(read, count):
    result = read(f"{count} 2\n{BODY}")
    assert result.words == WORDS
    assert result.report.warnings == [f"the header says {count} words, but the file has 3"]


def test_a_download_cut_inside_the_last_number_is_refused(refusal):
    assert "line 5: the file is cut short at 'lake'" in refusal(f"9 2\n{BODY}lake 0.5 0.12")


def test_repeats_and_zero_rows_are_counted(read):
    result = read(BODY + "river 7 7\npad 0 -0.0\n")
    assert result.words == [*WORDS, "pad"] and result.rows[0].tolist() == ROWS[0]
    assert (result.report.repeated_words, result.report.zero_rows) == (1, 1)
    assert "'river'" in result.report.warnings[0] and "'pad'" in result.report.warnings[1]


def test_limit_counts_distinct_words_and_stops_there(read):
    result = read("50 2\nriver 0.25 -2\n" + BODY + "broken\n", limit=3)
    assert result.words == WORDS and len(result.report.warnings) == 1


def test_prefix_selects_and_is_stripped(read, refusal):
    text = "/c/de/see 1 2\n/c/en/sea 3 4\n/c/en/lake 5 6\n"
    result = read(text, prefix="/c/en/", limit=1)
    assert (result.words, result.rows.tolist()) == (["sea"], [[3, 4]])
    assert "'/c/fr/'" in refusal(text, prefix="/c/fr/")


def test_nnse_header_lines_are_not_words(read):
    assert read("#singVals\t9\t4\n#target\tc1\tc2\n#tag\t0\t0.5\nsea\t1\t0\n").words == [
        "#tag",
        "sea",
    ]


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 3), ("utf-16", 1), ("utf-16-be", 1)])
def test_another_encoding_is_named(read, refusal, encoding, line):
    content = "2 2\nriver 1 2\nnaïve 3 4\n".encode(encoding)
    message = refusal(content)
    assert f"line {line}" in message and "--encoding" in message
    assert read(content, encoding=encoding).words == ["river", "naïve"]


def test_line_numbers_and_values_hold_across_batches(read, refusal):
    text = "".join(f"w{i} {i}.5" + " 0.0625" * 99 + "\n" for i in range(20_000))
    result = read(text)
    assert result.rows[:, 0].tolist() == [i + 0.5 for i in range(20_000)]
    assert result.largest_batch < result.rows.nbytes / 1.5
    assert "line 20001: 'last'" in refusal(text + "last 1\n")


@pytest.mark.parametrize(
    ("content", "mention"),
    [
        ("", "no vectors"),
        ("\n \n", "no vectors"),
        ("5 2", "no vectors"),
        ("a 1 2\n" * 2 * limits.MAX_REPEATS_PER_WORD, "repeat past the limit"),
        ("<html>\n<p>Moved</p>\n", "line 1"),
        ("version https://git-lfs.github.com/spec/v1\nsize 12\n", "git lfs pull"),
        ("99999999999999 2\n" + BODY, "limit"),
        ("3 2000000000\n" + BODY, "limit"),
        ("3 0\n", "limit"),
        ("w" * (limits.MAX_WORD_BYTES + 1) + " 1 2\n", "limit"),
        ("w" + " 1" * (limits.MAX_DIMENSIONS + 1), "limit"),
        (BODY + "x" * 3 * limits.MAX_LINE_BYTES, "line 4: longer than the limit"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_refusals(refusal, content, mention):
    assert mention in refusal(content)
