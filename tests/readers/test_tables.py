import numpy as np
import pytest

from polyseme_server.errors import SourceError
from polyseme_server.readers import open_lines, read_word_list
from polyseme_server.readers.tables import read_table

WORDS, ROWS = ["sea", "naïve"], [[0.25, -2.0], [1.5, 0.125]]


@pytest.mark.parametrize(
    "content",
    [
        "word,x,y\nsea,0.25,-2\nnaïve,1.5,0.125\n",
        "sea,0.25,-2\nnaïve,1.5,0.125",
        "sea, 0.25, -2\nnaïve, 1.5, 0.125\n",
        "sea;0,25;-2\r\nnaïve;1,5;0,125\r\n",
        "sea\t0,25\t-2\nnaïve\t1,5\t0,125\n",
        'sea,"0,25",-2\nnaïve,"1,5","0,125"\n',
        "\ufeffsep=|\r\nWord|d1|d2\r\nsea|0.25|-2\r\nnaïve|1.5|0.125\r\n",
        "Vectors,,\nYear,2024,\n,,\nword,d1,d2\nsea,0.25,-2,\n,,\nnaïve,1.5,0.125,\n",
        ",0,1\nsea,0.25,-2\nnaïve,1.5,0.125\n",
        ",word,0,1\n0,sea,0.25,-2\n1,naïve,1.5,0.125\n",
        '"V1"\t"V2"\n"sea"\t0.25\t-2\n"naïve"\t1.5\t0.125\n',
        "d2,d1,item\n-2,0.25,sea\n0.125,1.5,naïve\n",
        "word,count,note,d1,d2\nsea,90,wet,0.25,-2\nnaïve,4,,1.5,0.125\n",
        'id,text,embedding\nsea,"Salt,\nwater","[0.25, -2]"\nnaïve,,"[1.5, 0.125]"\n',
        "sea\t[ 0.25 -2.  ]\nnaïve\t[1.5 0.125]\n",
        "sea,0.25,-2,size 10\nnaïve,1.5,0.125,size 12\n",
        "id\tprice\tv\nsea\t5\t0.25 -2.0\nnaïve\t6\t1.5 0.125\n",
        "id,price,stock,rating,w2v_0,w2v_1\nsea,1.5,2,3,0.25,-2\nnaïve,2.5,3,4,1.5,0.125\n",
        "word,vector\nsea,0.25 -2.0\nnaïve,1.5 0.125\n",
    ],
)
def test_shapes_of_tables(read, content):
    result = read(content)
    assert (result.words, result.rows.tolist()) == (WORDS, ROWS)


def test_keys_may_be_any_strings(read):
    csv = 'id,x,y\n007,1,2\n1e3,1,2\nnan,1,2\n"a,""b""\nc",1,2\n" the",1,2\n'
    assert read(csv).words == ["007", "1e3", "nan", 'a,"b"\nc', " the"]
    assert read("10,0.5,2\n11,0.5,2\n").words == ["10", "11"]
    assert read('"\t1\t2\n"so"\t1\t2\n"a""b"\t1\t2\n').words == ['"', '"so"', 'a"b']
    assert read('"a\nb"\t1\t2\n"c\td"\t1\t2\ne\t1\t2\n').words == ["a\nb", "c\td", "e"]
    assert read("a,1,2,3\nb,4,5,6\n").words == ["a", "b"]


def test_columns_left_out_are_reported_and_can_be_chosen(read, refusal):
    assert "'count'" in read("word,count,d1,d2\nsea,90,1,2\n").report.warnings[0]
    content = 'sku,title,small,large\np1,Hat,"[1, 2]","[3, 4, 5]"\n'
    assert "--vector-column: 'small', 'large'" in refusal(content)
    result = read(content, key_column="Title", vector_column="large")
    assert (result.words, result.rows.tolist()) == (["Hat"], [[3, 4, 5]])
    assert "'sku', 'title'" in refusal(content, key_column="code")


@pytest.mark.parametrize("row", ["0.5", "0.5,", ",0.5", "0.5,1,2", "NA,1", "nan,1", '"1,234",1'])
def test_a_bad_row_is_named_by_line_and_word(read, refusal, row):
    content = f"word,x,y\nsea,0.25,-2.0\nbay,1.5,2.5\nlake,{row}\n"
    assert "line 4: 'lake'" in refusal(content)
    assert read(content, limit=2).words == ["sea", "bay"]


@pytest.mark.parametrize("row", ["lake,NA,NA", "lake,0.5", "lake,x,0.5", "lake,x,"])
def test_a_bad_first_row_is_not_taken_for_a_header(refusal, row):
    assert "line 1: 'lake'" in refusal(f"{row}\nsea,0.25,-2.0\nbay,1.5,2.5\n")


def test_a_point_among_decimal_commas_is_not_guessed_at(refusal):
    assert "line 2: 'bay' has '1.234'" in refusal("sea;0,5;1,5\nbay;1.234;2,5\n")


@pytest.mark.parametrize("metadata", ["sea\nnaïve\n", "count\tWord\r\n9\tsea\r\n4\tnaïve\r\n"])
def test_the_projectors_pair(read, refusal, save, metadata):
    path = save("0.25\t-2\n1.5\t0.125\n", "tensors.tsv")
    assert "--words" in refusal(path)
    path.with_name("metadata.tsv").write_text(metadata, encoding="utf-8", newline="")
    for source in (path, path.parent):
        result = read(source)
        assert (result.words, result.rows.tolist()) == (WORDS, ROWS)


def test_savetxt_rows_need_a_list_that_fits(read, refusal, save, tmp_path):
    np.savetxt(path := tmp_path / "rows", ROWS)
    assert "--words" in refusal(path)
    assert read(path, words=save("sea\nnaïve")).rows.tolist() == ROWS
    assert "3 words, but the matrix has 2 rows" in refusal(path, words=save("a\nb\nc\n"), limit=1)


def test_a_table_gives_cells_and_the_lines_they_start_on(save):
    path = save('\ufeffsep=;\r\nid;text\r\n;\r\n1;"a;\nb"\r\n2; c, d \r\n')
    with open_lines(path) as lines:
        assert list(read_table(lines).rows) == [
            (2, ["id", "text"]),
            (4, ["1", "a;\nb"]),
            (6, ["2", "c, d"]),
        ]
    unclosed = save('id,text\n1,a\n2,"b\n3,c\n', "docs.csv")
    with pytest.raises(SourceError, match=r"docs\.csv: line 3"), open_lines(unclosed) as lines:
        list(read_table(lines).rows)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "plum\nice cream\nfig\n"),
        ("a.txt", "\ufeff# desserts\r\n plum \r\n\r\nice cream\xa0\r\nfig\r\nplum"),
        ("a.txt", "plum, ice cream, fig"),
        ("a.txt", "plum, ice cream,\nfig\n"),
        ("a.txt", "plum,\nice cream,\nfig\n"),
        ("a.txt", "plum; ice cream\nfig; plum\n"),
        ("a.txt", "- plum\n- ice cream\n- fig\n"),
        ("a.txt", '"plum"\n"ice cream"\n"fig"\n'),
        ("a.txt", "plum\t12\nice cream\t7\nfig\t3\n"),
        ("a.json", '["plum", "ice cream", "fig"]'),
        ("a.csv", "Word\r\nplum\r\nice cream\r\nfig\r\n"),
        ("a.csv", "plum;ice cream;fig\r\n"),
        ("a.csv", "plum;;\nice cream;;\n;;\nfig;;\n"),
        ("a.csv", "1,plum\n2,ice cream\n3,fig\n"),
        ("a.csv", "sep=;\nDesserts;\nnote;word\nred;plum\n;ice cream\ndry, sweet;fig\n"),
    ],
)
def test_shapes_of_word_lists(save, name, content):
    assert read_word_list(save(content, name)) == ["plum", "ice cream", "fig"]


def test_a_plain_list_keeps_odd_words(save):
    words = ["word", ",", '"', "#", "#tag", "1,000", "nan", "-", "a\u2028b", "\x85", "007"]
    assert read_word_list(save("\n".join(words), "a.txt")) == words


@pytest.mark.parametrize(
    ("content", "mention"),
    [
        (b"\n\n", "no words"),
        (b"word,count\n", "no words"),
        (b"plum,red\nfig,green\n", "line 1: several columns"),
        (b"plum\nna\xefve\n", "line 2: not UTF-8"),
    ],
)
def test_refused_word_lists(save, content, mention):
    with pytest.raises(SourceError, match=rf"list\.csv: .*{mention}"):
        read_word_list(save(content, "list.csv"))


@pytest.mark.parametrize("header", ["doc_id,label", "product_id,category"])
def test_an_id_column_is_preferred_to_a_class(read, header):
    rows = "".join(f'{100 + n},kind{n % 2},"[0.5, {n}]"\n' for n in range(9))
    assert read(f"{header},embedding\n{rows}").words == [str(100 + n) for n in range(9)]


def test_a_guessed_key_that_mostly_repeats_is_refused(read, refusal):
    table = "sku,label,embedding\n" + "".join(f's{n},k{n % 2},"[0.5, {n}]"\n' for n in range(9))
    assert "--key-column" in refusal(table)
    assert read(table, key_column="label").words == ["k0", "k1"]


def test_a_json_word_list_may_hold_whole_numbers(save):
    assert read_word_list(save("[101, 102]")) == ["101", "102"]


def test_arrays_as_pandas_prints_them_over_many_lines(read):
    rows = np.random.default_rng(7).integers(-99, 99, size=(3, 900)) / 64
    result = read(",id,v\n" + "".join(f'{n},k{n},"{row}"\n' for n, row in enumerate(rows)))
    assert result.words == ["k0", "k1", "k2"] and np.array_equal(result.rows, rows)


def test_a_choice_that_could_be_wrong_is_left_to_an_option(read, refusal):
    content = "id,q1,q2,d1,d2\nsea,7,8,0.25,-2\nnaïve,5,6,1.5,0.125\n"
    assert "--vector-column: 'q[0-9]*', 'd[0-9]*'" in refusal(content)
    for columns in ("d[0-9]*", "D*", "d1, d2"):
        result = read(content, vector_column=columns)
        assert (result.rows.tolist(), result.fields[0]) == (ROWS, {"q1": 7, "q2": 8})
    assert "no lists of numbers" in refusal(content, vector_column="d1")
    content = ",sku,d1,d2\n0,501,0.25,-2\n1,502,1.5,0.125\n"
    assert "--key-column: '', 'sku'" in refusal(content)
    assert read(content, key_column="sku").words == ["501", "502"]
    assert read(content, key_column="").words == ["0", "1"]
