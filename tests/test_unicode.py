import sys
import unicodedata

import pytest

from polyseme_server.language.unicode import normalize


@pytest.mark.parametrize("form", ["NFC", "NFKC"])
def test_real_text_is_normalised_as_usual(form):
    text = "Cafe\u0301 ﬁ ﾊﾟ Vie\u0323\u0302t " + "a\u0323\u0301" * 100
    assert normalize(form, text) == unicodedata.normalize(form, text)


def test_no_character_makes_a_long_run_to_sort():
    for character in map(chr, range(sys.maxunicode + 1)):
        if unicodedata.combining(unicodedata.normalize("NFKD", character)[0]):
            assert normalize("NFKD", character * 100).count("\u034f") == 3, hex(ord(character))
