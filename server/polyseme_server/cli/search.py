"""`polyseme search` and `polyseme expand`."""

import argparse

from polyseme import Client
from polyseme.search_results import Hit
from polyseme_server.cli.arguments import text, whole_number
from polyseme_server.cli.output import print_json, print_note, print_table, printable
from polyseme_server.cli.query import add_filter_option, add_query_command


def register(commands: argparse._SubParsersAction) -> None:
    add = add_query_command(commands, "search", "the documents that answer a query", _search)
    meaning = "put quotes around a query with operators: 'python -snake'. None: list the documents"
    add("query", nargs="*", type=text, metavar="WORD", help=meaning)
    add("--collection", type=text, metavar="NAME", help="default: the space's only one")
    add("--context", type=text, metavar="TEXT", help="words that select the query's sense")
    add_filter_option(add)
    add("-k", type=whole_number(1), help="how many documents (default: 10)")
    add("--offset", type=whole_number(0), default=0, metavar="N", help="skip this many")
    add("--prefix", action="store_true", help="complete the last word")
    add("--sort", type=text, metavar="FIELD", help="order by this field; --sort=-FIELD reverses it")
    add("--facet", type=text, action="append", default=[], metavar="FIELD", help="count its values")
    add("--like", type=text, metavar="ID", help="in place of words, a document to resemble")
    add("--group-by", type=text, metavar="FIELD", help="one hit for each of its values")
    add("--passages", type=whole_number(0), metavar="N", help="show so many of each document's")
    add("--snippet-length", type=whole_number(1), metavar="N", help="in characters (default: 240)")
    add("--vector", type=_vector, metavar="X,Y,...", help="the query's; write --vector=-1,2")
    switch = {"action": argparse.BooleanOptionalAction}
    add("--operators", **switch, default=True, help='read "a phrase" and -word (default: yes)')
    add("--rerank", **switch, help="use the collection's re-ranker (default: if it has one)")

    add = add_query_command(commands, "expand", "related words for a query's words", _expand)
    add("query", nargs="+", type=text, metavar="WORD")
    add("--context", type=text, metavar="TEXT", help="more words that select their senses")
    add("-k", type=whole_number(1), help="how many for each word (default: 5)")
    add("--max-rank", type=whole_number(1), metavar="N", help="only among the first N words")


def _vector(given: str) -> list[float]:
    try:
        return [float(value) for value in given.strip().strip("[]").replace(",", " ").split()]
    except ValueError:
        raise argparse.ArgumentTypeError("expected numbers with commas between them") from None


def _search(client: Client, args: argparse.Namespace) -> None:
    hits = client.search(
        " ".join(args.query),
        args.collection,
        args.k,
        args.context,
        {"$and": args.filter} if args.filter else None,
        offset=args.offset,
        prefix=args.prefix,
        sort=args.sort,
        facets=args.facet,
        like=args.like,
        group_by=args.group_by,
        passages=args.passages,
        snippet_length=args.snippet_length,
        operators=args.operators,
        vector=args.vector,
        rerank=args.rerank,
    )
    if args.context is not None and not hits.context_applied:
        print_note("the context adds no known word to the query, so it was not applied")
    if args.json:
        with_facets = {"hits": hits, "total": hits.total, "facets": hits.facets}
        print_json(with_facets if args.facet else hits)
        return
    if args.passages:
        for hit in hits:
            for passage in hit.passages:
                place = f"{hit.id}, {passage.field} {passage.start}-{passage.end}"
                print(printable(f"{place} ({passage.score:.3f})"))
                for line in passage.text.splitlines():  # A table or a program keeps its shape.
                    print(printable(f"    {line.expandtabs(4)}".rstrip()))
    elif hits:
        rows = [(hit.id, hit.score, _reasons(hit), " ".join(hit.snippet.split())) for hit in hits]
        print_table(["id", "score", "why", "snippet"], rows)
    if hits.total > len(hits):
        print_note(f"{hits.total:,} documents match")
    elif not hits:
        print_note("no document matches")
    for name, counts in hits.facets.items():
        print_table([name, "documents"], [(str(value), n) for value, n in counts.items()])


def _reasons(hit: Hit) -> str:
    reasons = [m.word if m.similarity == 1 else f"{m.query_word} → {m.word}" for m in hit.matches]
    if hit.encoder_similarity is not None:
        reasons.append(f"cosine {hit.encoder_similarity:.2f}")
    return ", ".join(reasons)


def _expand(client: Client, args: argparse.Namespace) -> None:
    expansions = client.expand(" ".join(args.query), args.k, args.context, args.max_rank)
    if args.json:
        print_json(expansions)
        return
    rows = [
        (word, ", ".join(f"{r.word} {r.weight:.2f}" for r in related) if known else "(unknown)")
        for word, known, related in expansions
    ]
    print_table(["word", "related"], rows)
