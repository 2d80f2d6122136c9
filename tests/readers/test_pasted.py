"""Clipboard text, in the shapes that spreadsheets, pandas and people give it."""

import numpy as np
import pandas as pd
import pytest

from polyseme_server.readers.pasted import read_pasted

WORDS = ["good", "ice cream", "fine"]
FRAME = pd.DataFrame({"word": WORDS, "count": [12, 8, 3], "note": [None, "check", "ok"]})
UNNAMED = FRAME.set_axis(["item", "frequency", "remark"], axis="columns")
SHAPES = {
    "typed": "good, ice cream; fine;",
    "typed with quotes": 'good "ice cream"  fine',
    "typed with curly quotes": "“good”, “ice cream”, ‘fine’",
    "wrapped": "good, ice cream,\nfine",
    "wrapped without spaces": "good,ice cream,\nfine,good,\nfine,good",
    "numbered": "1. good\n2. ice cream\n3. fine",
    "Excel's column": "good\r\nice cream\r\nfine\r\n",
    "Excel's column with a heading": "Word\r\ngood\r\nice cream\r\nfine\r\n",
    "Excel's row": "good\tice cream\tfine\r\n",
    "Excel's empty cell": "word\tcount\tnote\r\ngood\t12\t\r\nice cream\t8\tcheck\r\nfine\t\t\r\n",
    "Excel's cell of two lines": 'good\t"a\nb"\r\nice cream\tc\r\nfine\td\r\n',
    "Excel's title": "Menu\t\r\n\t\r\nitem\tprice\r\ngood\t$5\r\nice cream\t$1.50\r\nfine\t$2\r\n",
    "Sheets' unequal columns": "positive\tnegative\ngood\tbad\nice cream\t\nfine\t",
    "Sheets' shorter first column": "Liked\tHated\ngood\tbad\nice cream\tmud\nfine\tfoul\n\tpoor",
    "Sheets' first cell empty": "good\t\nice cream\t8\nfine\t3",
    "Sheets' column of mostly numbers": "item\tn\ngood\t1\nice cream\tmany\nfine\t3",
    "CSV": "good;0,5\nice cream;0,25\nfine;1,5",
    "notebook": "item\tfrequency\n0\tgood\t12\n1\tice cream\t8\n2\tfine\t3\n3 rows × 2 columns",
    "to_clipboard": FRAME.to_csv(sep="\t"),
    "to_clipboard, other names": UNNAMED[["item", "remark"]].to_csv(sep="\t"),
    "to_csv": UNNAMED.to_csv(),
    "print": str(FRAME),
    "print, other names": str(UNNAMED),
    "print, trimmed": str(UNNAMED).strip(),
    "print with dimensions": FRAME.to_string(show_dimensions=True),
    "print of an index": str(UNNAMED.set_index("item")),
    "series": str(UNNAMED["item"]),
    "value_counts": str(UNNAMED["item"].value_counts()),
    "Markdown": "|  | item | n |\n|--:|:--|--:|\n"
    "| 0 | good | 1 |\n| 1 | ice cream | 2 |\n| 2 | fine | 3 |",
    "list": str(WORDS),
    "list over lines": "[\n  'good',\n  'ice cream',\n  'fine',\n]",
    "array": str(np.array(WORDS)),
    "array's repr": repr(np.array(WORDS)),
    "index": repr(pd.Index(WORDS)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_the_words(shape):
    assert read_pasted(SHAPES[shape]).words() == WORDS, SHAPES[shape]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", []),
        ("red green  blue", ["red", "green", "blue"]),
        ("red car\nbig dog", ["red car", "big dog"]),
        ("1. red car\n2. big dog", ["red car", "big dog"]),
        ("the 1061396\nof 593677", ["the", "of"]),
        ("it's, 'tis, o'clock", ["it's", "'tis", "o'clock"]),
        ("a, b,\nc, d,\ne, f", list("abcdef")),
    ],
)
def test_spaces_part_words_only_where_they_make_no_phrase(text, words):
    assert read_pasted(text).words() == words
