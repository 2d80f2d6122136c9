"""Made-up spaces of products, and every call that can be made to them, for every_call.py."""

import itertools
import json
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import polyseme
from polyseme import Client

# Given a client, it draws new arguments and does any set-up, and gives the call to be timed.
Preparer = Callable[[Client], Callable[[], Any]]

_SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
_SIZES = ["XS", "S", "M", "L", "XL"]
_TOPICS, _HIDDEN_WIDTH, _SENSES = 500, 48, 128
_COMMON_WORDS = 2000


class Shape(NamedTuple):
    name: str
    size: int
    width: int


SHAPES = {
    shape.name: shape
    for shape in (
        Shape("small", 2000, 64),
        Shape("large", 200_000, 128),
        Shape("wide", 30_000, 768),
        Shape("widest", 20_000, 1536),
        Shape("million", 1_000_000, 128),
    )
}


def word(rank: int) -> str:
    return "".join(_SYLLABLES[rank // 70**place % 70] for place in range(4))


class Workload:
    """A space has a tenth as many documents as entries, with the same kinds of fields."""

    def __init__(self, shape: Shape, path: Path) -> None:
        self._shape, self._path = shape, path
        self._document_count = shape.size // 10
        model = np.random.default_rng(0)
        self._topics = model.standard_normal((_TOPICS, _HIDDEN_WIDTH), np.float32)
        self._mixing = model.standard_normal((_HIDDEN_WIDTH, shape.width), np.float32)
        self._mixing /= np.sqrt(np.arange(1, _HIDDEN_WIDTH + 1))[:, None]
        self._common = list(map(word, range(_COMMON_WORDS)))
        self._odds = list(itertools.accumulate(1 / (rank + 3) for rank in range(_COMMON_WORDS)))
        self._numbers = itertools.count()
        self._seed(1)

    def build(self) -> Path:
        self._seed(2)  # so that no query is in the space
        keys, fields = list(map(word, range(self._shape.size))), self._path.with_suffix(".jsonl")
        _write_lines(fields, ({"key": key} | self._fields() for key in keys))
        source = keys, self._vectors(len(keys))
        with polyseme.build(
            source, self._path, keys="words", senses=_SENSES, fields=fields
        ) as space:
            space.create_collection("shop", language="en")
            space.upsert_documents(map(self._document, range(self._document_count)))
            space.create_collection("own", vector_dimensions=self._shape.width)
            documents = list(map(self._document, range(self._document_count // 4)))
            space.upsert_documents(
                documents, collection="own", vectors=self._vectors(len(documents))
            )
            space.compact()
        return self._path

    def new_entries(self, count: int) -> tuple[list[str], np.ndarray, list[dict[str, Any]]]:
        """Every other one replaces an entry."""
        keys = self._words(count // 2) + [self._name() for _ in range(count - count // 2)]
        return keys, self._vectors(count), [self._fields() for _ in keys]

    def calls(self) -> dict[str, Preparer]:
        """Reads come first, so that they meet no writes."""
        return self._neighbor_calls() | self._word_calls() | self._document_reads() | self._writes()

    def _neighbor_calls(self) -> dict[str, Preparer]:
        draw, width = self._draw, self._shape.width

        def near(options: Callable[[], dict[str, Any]]) -> Preparer:
            return lambda c: partial(c.neighbors, vector=self._vectors(1)[0], **options())

        def passing(filters: Callable[[], dict[str, Any]]) -> Preparer:
            return near(lambda: {"filters": filters()})

        return {
            "describe": lambda c: c.describe,
            "neighbors of a vector": near(dict),
            "neighbors, k = 1,000": near(lambda: {"k": 1000}),
            "neighbors, with fields": near(lambda: {"with_fields": True}),
            "neighbors, exact": near(lambda: {"exact": True}),
            "neighbors, 50 dimensions": near(lambda: {"dimensions": draw.sample(range(width), 50)}),
            "neighbors, among 1,000 keys": near(lambda: {"allow": self._words(1000)}),
            "neighbors, offset 100": near(lambda: {"offset": 100}),
            "neighbors, by brand": near(lambda: {"group_by": "brand"}),
            "neighbors, 3% pass": passing(self._three_percent),
            "neighbors, 90% pass": passing(lambda: {"$not": self._slice(0.1)}),
            "neighbors, $contains": passing(lambda: {"title": {"$contains": self._text(1)}}),
            "neighbors, $elemMatch": passing(self._variant),
            "neighbors of a word": lambda c: partial(c.neighbors, *self._words(1)),
            "neighbors in a context": lambda c: partial(c.neighbors, **self._in_context()),
            "neighbors, cosmul": lambda c: partial(c.neighbors, self._words(2), cosmul=True),
            "a batch of 100 vectors": lambda c: partial(c.neighbors_batch, self._vectors(100)),
            "a batch of 100, 3% pass": lambda c: partial(
                c.neighbors_batch, self._vectors(100), filters=self._three_percent()
            ),
            "a stream of 100 vectors": lambda c: partial(c.neighbors_stream, self._vectors(100)),
        }

    def _word_calls(self) -> dict[str, Preparer]:
        words, text, draw = self._words, self._text, self._draw
        return {
            "vectors, 1": lambda c: partial(c.vectors, words(1)),
            "vectors, 100": lambda c: partial(c.vectors, words(100)),
            "words, 1,000": lambda c: partial(c.words, draw.randrange(1000), 1000),
            "words by prefix": lambda c: partial(c.words, prefix=words(1)[0][:4]),
            "distances to 1,000": lambda c: partial(c.distances, *words(1), words(1000)),
            "neighbor_rank": lambda c: partial(c.neighbor_rank, *words(2)),
            "odd_one_out": lambda c: partial(c.odd_one_out, words(10)),
            "word_movers_distance": lambda c: partial(c.word_movers_distance, words(20), words(20)),
            "similarity, 100": lambda c: partial(c.similarity, [*zip(words(100), words(100))]),
            "substitutes": lambda c: partial(c.substitutes, *self._in_context().values()),
            "substitutes, 10": lambda c: partial(
                c.substitutes_batch, [tuple(self._in_context().values()) for _ in range(10)]
            ),
            "contextualize": lambda c: partial(c.contextualize, **self._in_context()),
            "discriminate": lambda c: partial(
                c.discriminate, *words(1), text(20), {"a": words(3), "b": words(3)}
            ),
            "top words of a dimension": lambda c: partial(c.top_words, draw.randrange(64)),
            "top words of a sense": lambda c: partial(c.top_words, sense=draw.randrange(_SENSES)),
            "top words, 3% pass": lambda c: partial(c.top_words, 0, filters=self._three_percent()),
            "interchangeable, 60": lambda c: partial(c.interchangeable, words(60)),
            "apply_relative": lambda c: partial(c.apply_relative, *words(1), words(9), *words(1)),
            "list_subsets": lambda c: c.list_subsets,
            "list_spaces": lambda c: c.list_spaces,
            "fields, 1,000": lambda c: partial(c.fields, words(1000)),
            "count, 3% pass": lambda c: partial(c.count, self._three_percent()),
            "scan, 100 pass": lambda c: partial(c.scan, self._slice(100 / self._shape.size)),
            "expand": lambda c: partial(c.expand, text(3)),
        }

    def _document_reads(self) -> dict[str, Preparer]:
        text, ids, shop = self._text, self._ids, {"collection": "shop"}

        def search(options: Callable[[], dict[str, Any]]) -> Preparer:
            return lambda c: partial(c.search, text(3), **shop | options())

        return {
            "embed, 100": lambda c: partial(c.embed, [text(20) for _ in range(100)]),
            "search": search(dict),
            "search, 3% pass": search(lambda: {"filters": self._three_percent()}),
            "search, $contains": search(lambda: {"filters": {"title": {"$contains": text(1)}}}),
            "search, $elemMatch": search(lambda: {"filters": self._variant()}),
            "search, facets": search(lambda: {"facets": ["brand"]}),
            "search, by brand": search(lambda: {"group_by": "brand"}),
            "search, 3 passages": search(lambda: {"passages": 3}),
            "search, own vector": search(
                lambda: {"collection": "own", "vector": self._vectors(1)[0]}
            ),
            "describe_collection": lambda c: partial(c.describe_collection, **shop),
            "get_documents, 50": lambda c: partial(c.get_documents, ids(50), **shop),
            "document_vectors, 50": lambda c: partial(
                c.document_vectors, [*map(str, range(50))], collection="own"
            ),
            "count_documents": lambda c: partial(c.count_documents, self._three_percent(), **shop),
            "scan_documents, 100 pass": lambda c: partial(
                c.scan_documents, self._slice(100 / self._document_count), **shop
            ),
        }

    def _writes(self) -> dict[str, Preparer]:
        words, ids, shop = self._words, self._ids, {"collection": "shop"}

        def upsert_and_search(client: Client) -> Callable[[], Any]:
            keys, vectors, fields = self.new_entries(1)
            return lambda: (client.upsert(keys, vectors, fields), client.neighbors(*keys))

        def delete(client: Client, by_filter: bool) -> Callable[[], Any]:
            keys = [self._name() for _ in range(10)]
            client.upsert(keys, self._vectors(10), [{"brand": keys[0]}] * 10)
            client.count()
            return partial(
                client.delete, **{"filters": {"brand": keys[0]}} if by_filter else {"keys": keys}
            )

        def delete_document(client: Client) -> Callable[[], Any]:
            client.upsert_documents([self._document(name := self._name())], **shop)
            return partial(client.delete_documents, [name], **shop)

        def create_and_delete(kind: str, *arguments: Any) -> Preparer:
            return lambda client: (
                lambda: (
                    getattr(client, f"create_{kind}")("spare", *arguments),
                    getattr(client, f"delete_{kind}")("spare"),
                )
            )

        def compact(client: Client) -> Callable[[], Any]:
            client.upsert(*self.new_entries(1))
            return client.compact

        writes: dict[str, Preparer] = {
            "upsert, 1": lambda c: partial(c.upsert, *self.new_entries(1)),
            "upsert 1, and its neighbors": upsert_and_search,
            "upsert, 100": lambda c: partial(c.upsert, *self.new_entries(100)),
            "update_fields, 1": lambda c: partial(c.update_fields, words(1), {"sale": True}),
            "update_fields, 100": lambda c: partial(c.update_fields, words(100), {"sale": True}),
            "delete, 10": partial(delete, by_filter=False),
            "delete by filter, 10": partial(delete, by_filter=True),
            "upsert_documents, 1": lambda c: partial(
                c.upsert_documents, [self._document(*ids(1))], **shop
            ),
            "upsert_documents, 50": lambda c: partial(
                c.upsert_documents, list(map(self._document, ids(50))), **shop
            ),
            "update_documents, 1": lambda c: partial(
                c.update_documents, [{"id": ids(1)[0], "sale": self._name()}], **shop
            ),
            "delete_documents, 1": delete_document,
            "create and delete a collection": create_and_delete("collection"),
            "create and delete a space": create_and_delete("space", 64),
        }
        if self._shape.name == "small":  # These index the whole space, and take as long as a build.
            writes["create and delete a subset"] = create_and_delete("subset", range(20))
            writes["compact"] = compact
        return writes

    def commands(self, address: str) -> dict[str, list[Any]]:
        """By name, the arguments. A command mostly waits for Python to start."""
        one, other, third = self._words(3)
        keys, vectors, fields = self.new_entries(100)
        lines = zip(keys, vectors.tolist(), fields)
        file = self._path.parent.with_name("entries.jsonl")
        _write_lines(file, (dict(zip(("key", "vector", "fields"), line)) for line in lines))
        asked: list[list[Any]] = [
            ["info"],
            ["neighbors", one],
            ["substitutes", one, f"{other} {one} {third}"],
            ["senses", one],
            ["top-words", "--dimension", 0],
            ["relation", "interchangeable", one, other, third],
            ["expand", one, other],
            ["search", one, other, "--collection", "shop"],
            ["fields", one],
            ["count", "--filter", "share<0.03"],
            ["scan", "--filter", f"share<{100 / self._shape.size:f}"],
            ["upsert", file],
            ["update", one, "--set", "sale=false"],
            ["delete", third],
        ]
        return {each[0]: [*each, "--server", address, "--space", "items"] for each in asked} | {
            "neighbors, with no server": ["neighbors", one, "--space", self._path],
            "verify": ["verify", self._path],
        }

    def _seed(self, seed: int) -> None:
        self._draw, self._random = random.Random(seed), np.random.default_rng(seed)

    def _vectors(self, count: int) -> np.ndarray:
        """As in a real model, topics overlap, and a few directions hold most of the spread."""
        hidden = self._topics[self._random.integers(_TOPICS, size=count)]
        hidden += self._random.standard_normal(hidden.shape, np.float32)
        noise = self._random.standard_normal((count, self._shape.width), np.float32)
        return hidden @ self._mixing + noise

    def _fields(self) -> dict[str, Any]:
        draw = self._draw
        return {
            "brand": f"brand {draw.randrange(500)}",
            "share": round(draw.random(), 6),
            "title": self._text(4).title(),
            "variants": [{"size": s, "price": draw.randrange(100)} for s in draw.sample(_SIZES, 2)],
        }

    def _document(self, id_: int | str) -> dict[str, Any]:
        return {"id": str(id_), "text": self._text(60)} | self._fields()

    def _name(self) -> str:
        return f"new{next(self._numbers)}"

    def _words(self, count: int) -> list[str]:
        return list(map(word, self._draw.sample(range(self._shape.size), count)))

    def _ids(self, count: int) -> list[str]:
        return list(map(str, self._draw.sample(range(self._document_count), count)))

    def _text(self, length: int) -> str:
        """By Zipf's law."""
        return " ".join(self._draw.choices(self._common, cum_weights=self._odds, k=length))

    def _in_context(self) -> dict[str, str]:
        (own,) = self._words(1)
        return {"word": own, "context": f"{self._text(10)} {own} {self._text(10)}"}

    def _slice(self, share: float) -> dict[str, Any]:
        """A filter that passes this share. Each is new, since some answers are remembered."""
        start = self._draw.uniform(0, 1 - share)
        return {"share": {"$gte": start, "$lt": start + share}}

    def _three_percent(self) -> dict[str, Any]:
        return self._slice(0.03)

    def _variant(self) -> dict[str, Any]:
        wanted = {"size": self._draw.choice(_SIZES), "price": {"$lt": self._draw.uniform(5, 10)}}
        return {"variants": {"$elemMatch": wanted}}


def _write_lines(path: Path, records: Any) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
