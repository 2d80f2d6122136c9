"""`polyseme search` and `polyseme expand`."""

import argparse

from polyseme import Client
from polyseme.search_results import Match
from polyseme_server.cli.arguments import text, whole_number
from polyseme_server.cli.output import print_json, print_note, print_table
from polyseme_server.cli.query import add_query_command
from polyseme_server.errors import UserError


def register(commands: argparse._SubParsersAction) -> None:
    add = add_query_command(commands, "search", "the documents that answer a query", _search)
    add("query", nargs="+", type=text, metavar="WORD")
    add("--collection", type=text, metavar="NAME", help="default: the space's only one")
    add("--context", type=text, metavar="TEXT", help="words that select the query's sense")
    add(
        "--filter",
        type=_filter,
        action="append",
        default=[],
        metavar="FIELD=VALUE",
        help="only documents with this value; give it again for another field",
    )
    add("-k", type=whole_number(1), help="how many documents (default: 10)")

    add = add_query_command(commands, "expand", "related words for a query's words", _expand)
    add("query", nargs="+", type=text, metavar="WORD")
    add("--context", type=text, metavar="TEXT", help="more words that select their senses")
    add("-k", type=whole_number(1), help="how many for each word (default: 5)")
    add("--max-rank", type=whole_number(1), metavar="N", help="only among the first N words")


def _filter(given: str) -> tuple[str, str]:
    name, equals, value = text(given).partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected FIELD=VALUE, not {given!r}")
    return name, value


def _search(client: Client, args: argparse.Namespace) -> None:
    filters = dict(args.filter)
    if len(filters) < len(args.filter):
        raise UserError("--filter takes one value for each field")
    hits = client.search(" ".join(args.query), args.collection, args.k, args.context, filters)
    if args.context is not None and not hits.context_applied:
        print_note("the context adds no known word to the query, so it was not applied")
    if args.json:
        print_json(hits)
    elif hits:
        rows = [
            (hit.id, hit.score, ", ".join(map(_reason, hit.matches)), " ".join(hit.snippet.split()))
            for hit in hits
        ]
        print_table(["id", "score", "why", "snippet"], rows)
    else:
        print_note("no document matches")


def _reason(match: Match) -> str:
    return match.word if match.similarity == 1 else f"{match.query_word} → {match.word}"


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
