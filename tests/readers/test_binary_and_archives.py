import bz2
import gzip
import io
import lzma
import os
import threading
import zipfile

import numpy as np
import pytest

from polyseme_server.readers import limits

ROWS = np.random.default_rng(2).normal(size=(3, 12)).astype("<f4")
TEXT = b"sea 1 2\nlake 3 4\n"


def binary(tokens, rows=ROWS, end=b"\n", count=None):
    header = b"%d %d\n" % (count or len(tokens), rows.shape[1])
    return header + b"".join(t + b" " + row.tobytes() + end for t, row in zip(tokens, rows))


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


PACKERS = [gzip.compress, bz2.compress, lzma.compress, lambda content: zipped({"v": content})]


@pytest.mark.parametrize("end", [b"\n", b""])
def test_a_file_of_several_batches(read, end):
    rows = np.random.default_rng(3).normal(size=(30_000, 80)).astype("<f4")
    words = [f"é{i}" for i in range(len(rows))]
    result = read(binary([word.encode() for word in words], rows, end))
    assert result.words == words and np.array_equal(result.rows, rows)
    assert result.largest_batch < rows.nbytes / 2 and result.report.warnings == []


def test_what_gensim_writes_even_with_spaces_in_words(read, tmp_path):
    keyed = pytest.importorskip("gensim.models").KeyedVectors(12)
    keyed.add_vectors(["new york city", "route 66", "big cat"], ROWS)
    keyed.save_word2vec_format(tmp_path / "lying.txt", binary=True)
    result = read(tmp_path / "lying.txt")
    assert result.words == keyed.index_to_key and np.array_equal(result.rows, ROWS)


def test_a_last_vector_may_end_in_bytes_that_look_like_white_space(read):
    rows = np.frombuffer(b"\0\0\x80?\n\n\n ", "<f4").reshape(2, 1)
    assert np.array_equal(read(binary([b"a", b"b"], rows, b"")).rows, rows)


def test_broken_utf8_is_replaced_and_counted(read):
    result = read(binary([b"sea", "川辺".encode()[:-1], b"\xff"]))
    assert result.words == ["sea", "川\ufffd", "\ufffd"] and result.report.replaced_utf8 == 2


def test_whole_rows_under_another_count_give_a_warning(read):
    warnings = read(binary([b"a", b"b"], count=7)).report.warnings
    assert warnings == ["the header says 7 words, but the file has 2"]


def test_faults_are_named_by_row_and_word(read, refusal):
    content = binary([b"sea", b"lake", b"pond"])
    assert "row 3: the file is cut short in the vector of 'pond'" in refusal(content[:-9])
    assert read(content[:-9], limit=2).words == ["sea", "lake"]
    assert "row 2: 'lake'" in refusal(content.replace(ROWS[1, 4].tobytes(), b"\0\0\xc0\x7f"))
    assert "row 2" in refusal(content.replace(ROWS[1, 4].tobytes(), b""))


@pytest.mark.parametrize("end", [b"\n", b""])
@pytest.mark.parametrize("stated", [b"10", b"11", b"13"])
def test_a_wrong_width_in_the_header_is_refused(refusal, end, stated):
    rows = np.random.default_rng(4).normal(size=(500, 12)).astype("<f4")
    content = binary([b"w%d" % i for i in range(500)], rows, end).replace(b"12", stated, 1)
    assert "row" in refusal(content, limit=100)


@pytest.mark.parametrize("pack", PACKERS)
def test_archives_are_told_by_content(read, refusal, pack):
    assert read(pack(TEXT)).words == ["sea", "lake"]
    assert np.array_equal(read(pack(binary([b"a", b"b", b"c"]))).rows, ROWS)
    assert "cut short" in refusal(pack(TEXT)[:-12])


def test_choosing_in_a_zip(read, refusal):
    clutter = {"README.txt": "Hello", "__MACOSX/._a.txt": "x", "in/": ""}
    assert read(zipped({"in/a.txt.gz": gzip.compress(TEXT), **clutter})).words == ["sea", "lake"]
    both = zipped({"in/a.txt": TEXT, "in/b.txt": "pond 1 2 3\n", **clutter})
    assert "--member: 'in/a.txt', 'in/b.txt'" in refusal(both)
    assert read(both, member="b.txt").words == ["pond"]
    assert "'c.txt'" in refusal(both, member="c.txt")
    assert "not a zip" in refusal(TEXT, member="a.txt")


def test_an_archive_that_expands_past_the_limit_is_refused(refusal):
    blanks = b"\n" * (limits.EXPANSION_ALLOWANCE // 8)
    endless = gzip.compress(TEXT) + gzip.compress(blanks) * 1000
    for content in (endless, gzip.compress(endless), zipped({"v": TEXT + blanks * 9})):
        assert "expands past" in refusal(content)


def test_a_pipe(read, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[gzip.compress(TEXT)], daemon=True)
    writer.start()
    assert read(pipe).words == ["sea", "lake"]


def test_missing_files_and_stray_options(refusal, tmp_path):
    assert "absent.bin: No such file" in refusal(tmp_path / "absent.bin")
    assert "folder" in refusal(tmp_path)
    assert "--tensor does not apply" in refusal(TEXT, tensor="x")


@pytest.mark.parametrize("end", [b"\n", b""])
@pytest.mark.parametrize("position", range(4))
@pytest.mark.parametrize("word", [" ", "  ", "\n", "\n\n", "\r\n", " \n", "\n ", "\t", " a", "a "])
def test_a_word_of_white_space_shifts_nothing(read, word, position, end):
    words = ["sea", "lake", "pond"]
    words.insert(position, word)
    for rows in (np.arange(12).reshape(4, 3) / 2, np.random.default_rng(8).normal(size=(4, 12))):
        result = read(binary([word.encode() for word in words], rows.astype("<f4"), end))
        assert result.words == words and np.array_equal(result.rows, rows.astype("<f4"))
