"""Query expansion for SQLite's full-text search. With a server running:

python examples/search/sqlite_fts5.py "doctor" [ADDRESS]
"""

import argparse
import sqlite3
from collections import Counter
from collections.abc import Iterable

from polyseme import Client

RELATED_SHARE = 0.5  # A related word counts for less than the word that the user typed.

NOTES = [
    "The physician saw twelve patients before noon.",
    "An espresso machine needs descaling every month.",
    "JavaScript and PHP power most of our pages.",
    "Inexpensive hotels are close to the station.",
    "The expensive hotels are on the lake.",
]


def create(texts: Iterable[str]) -> sqlite3.Connection:
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE notes USING fts5(text, tokenize = 'porter unicode61')")
    database.executemany("INSERT INTO notes VALUES (?)", [(text,) for text in texts])
    return database


def literal(word: str) -> str:
    """A bound parameter is still read as FTS5 syntax, in which NOT, c++ and a:b are not words."""
    return '"' + word.replace('"', '""') + '"'


def search(database: sqlite3.Connection, client: Client, query: str, k: int = 10) -> list[str]:
    """FTS5 cannot weight a term, so each is looked up alone. A query word counts by its best."""
    lookup = "SELECT rowid, -bm25(notes) FROM notes WHERE notes MATCH ?"
    totals: Counter[int] = Counter()
    for expansion in client.expand(query):
        related = [(word, RELATED_SHARE * weight) for word, weight in expansion.related]
        best: Counter[int] = Counter()
        for word, weight in [(expansion.word, 1.0), *related]:
            for row, score in database.execute(lookup, [literal(word)]):
                best[row] = max(best[row], weight * score)
        totals.update(best)
    fetch = "SELECT text FROM notes WHERE rowid = ?"
    return [database.execute(fetch, [row]).fetchone()[0] for row, _ in totals.most_common(k)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query")
    parser.add_argument("address", nargs="?", default="localhost:50051")
    args = parser.parse_args()
    with Client(args.address) as client:
        print(*search(create(NOTES), client, args.query), sep="\n")
